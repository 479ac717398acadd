// Matrix products of any batch shape, as calls of the device's one routine.
#pragma once

#include <opdock/shapes/matmul.hpp>

#include "epilogue.hpp"

namespace opdock::gpu {

/// A dense stack of matrices.
struct Factor {
  Factor(Place where, const Shape& shape, bool transposed = false)
      : place(where), stack(MatrixStack::left(shape, transposed)) {}
  Factor(Place where, MatrixStack matrices) : place(where), stack(std::move(matrices)) {}

  Place place;
  MatrixStack stack;
};

/// The batches broadcast.
void multiply(Planner& plan, const Factor& left, const Factor& right, Place result,
              const Finish& finish = {});

}  // namespace opdock::gpu
