// Numbers from properties and scalars, applied to integer tensors without rounding.
#pragma once

#include <opdock/graph.hpp>
#include <string_view>

namespace opdock::dialects {

/// Holds every int64, uint64 and double.
using Exact = long double;

Exact exact_value(TensorView scalar);
/// A float property of an op that has the annotation `exact_integers`.
Exact exact_property(const PropertyReader& properties, std::string_view name);

/// A constant in the dtype of x. Fails if that is an integer dtype which cannot hold the number.
Value exact_like(Value x, Exact number);

/// The bool tensor `x comparison number`, where `comparison` is equal, not_equal, less, less_equal,
/// greater or greater_equal. For a float x the number is first rounded to its dtype.
Value compare_exactly(Value x, std::string_view comparison, Exact number);

}  // namespace opdock::dialects
