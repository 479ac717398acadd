// Matrix products of any batch shape, as calls of the device's one routine.
#pragma once

#include "common/matrix_product.hpp"
#include "epilogue.hpp"

namespace opdock::gpu {

/// A dense stack of matrices.
struct Factor {
  Factor(Place where, const Shape& shape, bool transposed = false)
      : place(where), stack(ops::MatrixStack::left(shape, transposed)) {}
  Factor(Place where, ops::MatrixStack matrices) : place(where), stack(std::move(matrices)) {}

  Place place;
  ops::MatrixStack stack;
};

/// The batches broadcast.
void multiply(Planner& plan, const Factor& left, const Factor& right, Place result,
              const Finish& finish = {});

}  // namespace opdock::gpu
