// Random models with two tensors to carry, whose results are small integers and therefore exact.
#pragma once

#include <array>
#include <opdock/runtime.hpp>
#include <string>

#include "random_graphs/random.hpp"

namespace opdock::test {

/// The inputs that are carried, and the outputs that they are carried from.
inline const std::array<std::string, 2> carried_inputs{"past0", "past1"};
inline const std::array<std::string, 2> carried_outputs{"next0", "next1"};
inline const std::array<std::string, 4> all_outputs{"next0", "next1", "y0", "y1"};

/// The type of a model's tensors, which differ only in their length along one axis.
struct TensorForm {
  explicit TensorForm(Random& random);

  Shape shape(std::int64_t length) const;
  Tensor sample(Random& random, std::int64_t length) const;
  /// All inputs but the carried ones. Now and then an index is out of range.
  Tensors inputs(Random& random) const;

  DType dtype;
  Shape sizes;
  std::int64_t axis;
};

/// Equal seeds give equal graphs. It describes the nodes in `listing`.
Model random_model(const Runtime& runtime, const TensorForm& form, std::uint64_t seed,
                   std::string& listing);

}  // namespace opdock::test
