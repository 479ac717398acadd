// Comparisons and masking with `where`. Unlike a multiplication by 0 or 1, `where` lets no infinity
// or NaN through from the side that it does not select, which keeps gradients finite.
#pragma once

#include <opdock/graph.hpp>

namespace opdock {

/// The bools of "equal", "not_equal", "less", "less_equal", "greater" or "greater_equal".
inline Value compare(Value x, const char* comparison, Value y) {
  return x.graph().add(comparison, {x, y});
}
inline Value compare(Value x, const char* comparison, double number) {
  return compare(x, comparison, x.like(number));
}

/// Combine two bool tensors, which broadcast.
inline Value logical_and(Value x, Value y) { return x.graph().add("logical_and", {x, y}); }
inline Value logical_or(Value x, Value y) { return x.graph().add("logical_or", {x, y}); }

/// x where the condition is true, else `otherwise`.
inline Value where(Value condition, Value x, Value otherwise) {
  return x.graph().add("where", {condition, x, otherwise});
}
/// x where the condition is true, else 0.
inline Value kept_where(Value condition, Value x) { return where(condition, x, x.like(0)); }
/// 0 where the condition is true, else x.
inline Value zeroed_where(Value condition, Value x) { return where(condition, x.like(0), x); }
/// 1 where the condition is true, else x. It makes a divisor safe.
inline Value one_where(Value condition, Value x) { return where(condition, x.like(1), x); }

}  // namespace opdock
