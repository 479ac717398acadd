// Finds the entry of the table of elementwise functions for a node, or for several nodes that spell
// one out, as exporters and decompositions do for Mish or a clip.
#pragma once

#include <opdock/graph.hpp>
#include <opdock/pattern.hpp>
#include <span>
#include <vector>

#include "simd/elementwise.hpp"

namespace opdock::cpu {

struct ElementwiseStep {
  Value result() const { return nodes.front().output(); }

  /// The last node first.
  std::vector<Node> nodes;
  /// Null if only the portable kernel computes the node.
  const ElementwiseFunction* function = nullptr;
  /// The function's operands: these values, and then these numbers in its dtype.
  Values inputs;
  std::vector<Tensor> parameters = {};
  /// For a cast by way of float32: the second half.
  const ElementwiseFunction* then = nullptr;
};

ElementwiseStep step_of(Node node, const ElementwiseKernels& kernels);

/// Finds steps of several nodes. It makes its patterns when it first needs them.
class StepMatcher {
 public:
  explicit StepMatcher(const ElementwiseKernels& kernels) : kernels_(kernels) {}
  StepMatcher(const StepMatcher&) = delete;
  StepMatcher& operator=(const StepMatcher&) = delete;

  const ElementwiseKernels& kernels() const { return kernels_; }
  /// The longest step that ends with `last` and has only nodes from `among`.
  ElementwiseStep step_ending_at(Node last, std::span<const Node> among);

 private:
  struct Form {
    std::string_view function;
    std::size_t operands;
    pattern::Pattern pattern;
  };

  void list_forms();

  std::span<const Node> nodes_;
  const ElementwiseKernels& kernels_;
  std::vector<Form> forms_;
  Node last_;
  std::array<Value, max_operands> operands_;
};

}  // namespace opdock::cpu
