// Matmul of any batch shape, as calls of the device's strided batched GEMM.
#pragma once

#include <opdock/shapes/matmul.hpp>

#include "epilogue.hpp"

namespace opdock::gpu {

/// A dense batch of matrices.
struct GemmOperand {
  GemmOperand(Place where, const Shape& shape, bool transposed = false)
      : place(where), stack(MatrixStack::left(shape, transposed)) {}
  GemmOperand(Place where, MatrixStack matrices) : place(where), stack(std::move(matrices)) {}

  Place place;
  MatrixStack stack;
};

/// Adds result = left right to the plan. The batches broadcast.
void add_gemm(Planner& plan, const GemmOperand& left, const GemmOperand& right, Place result,
              const PendingEpilogue& pending = {});

}  // namespace opdock::gpu
