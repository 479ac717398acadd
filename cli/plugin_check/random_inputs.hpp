// Contents for inputs and values for properties.
#pragma once

#include <cstddef>
#include <opdock/runtime.hpp>
#include <random>
#include <vector>

namespace opdock::cli::checker {

using Random = std::mt19937;

/// Ops differ in the numbers that they are defined for, so there are several ranges to draw from.
inline constexpr std::size_t range_count = 4;
struct Ranges {
  std::size_t floats = 0;
  std::size_t integers = 0;
};

Tensor random_tensor(DType dtype, const Shape& shape, const Ranges& ranges, Random& random);

/// Some of them may be ones that the op refuses. There are none for a subgraph.
std::vector<Property> candidate_values(const PropertySpec& spec);

}  // namespace opdock::cli::checker
