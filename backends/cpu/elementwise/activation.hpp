// The elementwise functions that a layer applies to a tile while that is in L1.
#pragma once

#include <opdock/graph.hpp>

#include "simd/elementwise.hpp"
#include "simd/kernels.hpp"

namespace opdock::cpu {

class ActivationFunction {
 public:
  /// Takes in the functions of `value` alone that follow it, such as Mish or ELU, and gives the
  /// last value that they cover. `value` is a float32 of known rank.
  Value absorb(Value value, const Kernels& kernels);

  explicit operator bool() const { return stages_.front().function != nullptr; }
  /// In place.
  void apply(const Kernels& kernels, float* values, const Index* offsets, Index rows,
             Index columns) const;

 private:
  struct Stage {
    const ElementwiseFunction* function = nullptr;
    std::array<float, max_operands - 1> parameters = {};
  };

  /// An activation, and perhaps a scale and shift after it.
  std::array<Stage, 2> stages_;
};

}  // namespace opdock::cpu
