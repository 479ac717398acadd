// What the ops that run subgraphs share. The last `captures` inputs of such an op are passed on,
// unchanged, as the last inputs of each of its subgraphs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/plugin.hpp>
#include <vector>

namespace opdock::ops {

using TypeList = std::vector<Type>;

/// Declares the properties `body` and `captures`, and any number of outputs.
OpBuilder& with_body(OpBuilder& op);

/// The number of inputs before the captures.
std::size_t own_input_count(const PropertyReader& node, std::size_t input_count);

/// A list with an entry for each of `count` tensors, all 0 if it is not set.
Shape entry_for_each(const PropertyReader& node, const char* name, std::size_t count);

Type sequence_type(DType item_dtype, std::int64_t length);

/// The inputs from `first` on.
std::vector<TensorView> inputs_from(const Call& call, std::size_t first);

/// Whether a condition, which must be a single bool, is true.
bool holds(TensorView condition);

/// Whether the contents of every input are known, as they are just before the kernel runs.
bool has_all_contents(const Inference& node);

/// The types of the inputs from `first` on, to infer a subgraph with. Inferring for each new size
/// costs about as much as compiling. So unless `exact`, sizes are left out just before the kernel
/// runs, which finds them anyway, and when a run with a large subgraph is planned.
TypeList input_types_from(const Inference& node, std::size_t first, bool exact);

/// What holds for a value that has either type.
Type either_type(const Type& first, const Type& second);

/// The types of a body's outputs over all iterations, when `count` outputs become the inputs from
/// `first` on of the next one. Those outputs cover the initial values too.
TypeList infer_iterations(const Inference& node, TypeList inputs, std::size_t first,
                          std::size_t count, std::size_t output_count);

/// How the per-iteration outputs (ONNX's scan outputs) are collected into one.
struct Collection {
  std::int64_t axis = 0;
  bool reversed = false;
  /// Whether it is a sequence of the items, and not their stack.
  bool is_sequence = false;
};

/// The type of `count` collected items. No run shows the sizes of the items of an empty stack, so
/// those that inference cannot find in the end are 0.
Type collected_type(const Inference& node, const Type& item, const Collection& collection,
                    std::int64_t count);

void give_sequence(const Call& call, const std::vector<Tensor>& items, std::size_t output = 0);

/// Runs a body repeatedly, and holds its loop-carried values and its per-iteration outputs.
class Iterations {
 public:
  /// The body takes `arguments`. Its first `carried` results replace those from `first` on, and
  /// `collected` more follow.
  Iterations(const Call& call, std::vector<TensorView> arguments, std::size_t first,
             std::size_t carried, std::size_t collected);

  /// Sets an argument that is not carried. It must live until `run` returns.
  void set_argument(std::size_t index, TensorView value) { arguments_[index] = value; }
  /// Runs this body instead. It may give terms for a float state, which are added in place.
  void use_sparse_body(TensorView body);
  void run();

  TensorView carried(std::size_t index) const { return arguments_[first_ + index]; }
  /// Makes an output of what was collected. An empty stack has been made by inference.
  void give(std::size_t index, std::size_t output, const Collection& collection);

 private:
  void carry(std::size_t index, Tensor result);

  const Call& call_;
  TensorView body_;
  std::vector<TensorView> arguments_;
  std::size_t first_;
  std::vector<Tensor> carried_;
  /// With a sparse body, for each carried value: whether nothing else refers to it.
  std::vector<bool> is_own_;
  std::vector<std::vector<Tensor>> collected_;
};

}  // namespace opdock::ops
