// A value that a `where` makes 0 in places. As a gradient, it says that those elements do not
// count, so what they would be multiplied by does not matter, even if that is infinite or NaN.
#pragma once

#include <opdock/compose/masks.hpp>
#include <opdock/graph.hpp>
#include <optional>

namespace opdock {

inline bool is_scalar_zero(Value value) {
  return value.is_constant() && value.constant().size() == 1 &&
         is_float(value.constant().dtype()) && value.constant().scalar<double>() == 0;
}

struct MaskedZero {
  /// x, with 0 in the same places.
  Value applied_to(Value x) const {
    return where_it_holds ? zeroed_where(condition, x) : kept_where(condition, x);
  }
  bool same_places(const MaskedZero& other) const {
    return condition == other.condition && where_it_holds == other.where_it_holds;
  }

  Value condition;
  /// Whether the zeros are where the condition holds, or where it fails.
  bool where_it_holds;
  /// What the value is elsewhere.
  Value rest;
};

inline std::optional<MaskedZero> masked_zero(Value value) {
  const Node node = value.producer();
  for (const std::size_t side : {1, 2}) {
    if (node.is("where") && is_scalar_zero(node.input(side))) {
      return MaskedZero{node.input(0), side == 1, node.input(3 - side)};
    }
  }
  return std::nullopt;
}

/// The value before the casts and identities that end it.
inline Value before_casts(Value value) {
  while (value.producer().is("cast") || value.producer().is("identity")) {
    value = value.producer().input(0);
  }
  return value;
}

}  // namespace opdock
