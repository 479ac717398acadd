// Reductions and softmax, as other lowerings use them.
#pragma once

#include "movement.hpp"

namespace opdock::gpu {

/// The number by which kernels know the `kind` of a reduce or the `reduction` of a scatter.
int fold_named(std::string_view name);

/// `reduced` has a 1 for each axis that is combined.
void reduce_axes(Planner& plan, std::string_view kind, const Shape& shape, const Shape& reduced,
                 Place from, Place to);

/// softmax(scale * x + mask). The result may be the memory of x.
struct Softmax {
  Shape shape;
  std::size_t axis;
  bool logarithm = false;
  float scale = 1;
  StridedPlace mask = {};
  bool drops_nans = false;
};

void add_softmax(Planner& plan, const Softmax& softmax, Place from, Place to);

}  // namespace opdock::gpu
