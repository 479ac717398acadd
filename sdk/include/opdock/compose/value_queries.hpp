// What a decomposition or a gradient rule can learn about a value from the graph that computes it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/masks.hpp>
#include <opdock/graph.hpp>
#include <optional>

namespace opdock {

/// The contents of a value. Unless it is constant, the node is compiled for each one that it has.
inline Shape constant_integers(Value list) { return list.constant().to_vector<std::int64_t>(); }

/// Whether it is a constant of at most `max_read` elements, all of which pass the test.
inline bool is_constant_where_all(Value value, bool (*accepts)(double),
                                  std::int64_t max_read = 1 << 16) {
  return value.is_constant() && value.constant().size() <= max_read &&
         std::ranges::all_of(value.constant().to_vector<double>(), accepts);
}

/// Whether it is a float constant whose only element is 0.
inline bool is_scalar_zero(Value value) {
  return value.is_constant() && value.constant().size() == 1 &&
         is_float(value.constant().dtype()) && value.constant().scalar<double>() == 0;
}

/// Looks through the casts and identities that produce a value, and returns their input.
inline Value skip_casts(Value value) {
  while (value.producer().is("cast") || value.producer().is("identity")) {
    value = value.producer().input(0);
  }
  return value;
}

/// A `where` with a constant 0 on one side. In a gradient it marks elements that do not count, even
/// if they are later multiplied by an infinity or NaN.
struct ZeroMask {
  /// x, with zeros in the same places.
  Value applied_to(Value x) const {
    return zero_if_true ? zeroed_where(condition, x) : kept_where(condition, x);
  }
  bool same_places(const ZeroMask& other) const {
    return condition == other.condition && zero_if_true == other.zero_if_true;
  }

  Value condition;
  bool zero_if_true;
  /// The other side of the `where`.
  Value rest;
};

/// The mask that produces this value, if one does.
inline std::optional<ZeroMask> match_zero_mask(Value value) {
  const Node node = value.producer();
  for (const std::size_t side : {1, 2}) {
    if (node.is("where") && is_scalar_zero(node.input(side))) {
      return ZeroMask{node.input(0), side == 1, node.input(3 - side)};
    }
  }
  return std::nullopt;
}

}  // namespace opdock
