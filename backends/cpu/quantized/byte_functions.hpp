// Elementwise work from int8 to int8 that needs no float tensors. A chain of one input has only 256
// cases, so it is a table, which the portable kernels fill. A sum or product of two is one kernel.
#pragma once

#include <optional>
#include <vector>

#include "layers.hpp"

namespace opdock::cpu::quantized {

/// The values that elementwise ops compute from one int8 tensor and from constant numbers alone.
class ByteFunctions {
 public:
  explicit ByteFunctions(Value source);

  /// Those that are int8 and that something else reads, as they are or through floats.
  Values results() const;
  /// The last int8 value that hides the source and all values before it from the rest of the graph.
  /// That may be the source.
  Value sole_result() const;
  /// Nothing if the result is the source again.
  std::optional<ByteTable> table_of(Value result) const;

 private:
  void add_function(Node node);
  bool is_among_first(std::size_t count, Value value) const;
  bool is_function(Node node) const;
  bool is_read_only_by_first(std::size_t count, Value value) const;

  /// The source, and then producers first.
  Values values_;
  /// What each is for every byte of the source.
  std::vector<Tensor> cases_;
};

/// An `add` or `mul` of two dequantised tensors, perhaps a clamp, and a `quantize`.
struct QuantizedBinary {
  static std::optional<QuantizedBinary> at(Node node, const QuantizedKernels& kernels);
  /// With other values in place of the node's inputs.
  static std::optional<QuantizedBinary> at(Node node, Value left, Value right,
                                           const QuantizedKernels& kernels);

  Value left;
  Value right;
  ByteArithmetic arithmetic;
  Value result;
};

/// Whether the scale is positive, and so moderate that products of dequantised numbers are normal.
inline bool has_ordinary_scale(const QuantParams& params) {
  return params.scale >= 0x1p-50F && params.scale <= 0x1p50F;
}

}  // namespace opdock::cpu::quantized
