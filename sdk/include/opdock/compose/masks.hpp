// Choosing between numbers by a condition. Unlike a product with 0 or 1, a choice lets no infinity
// or NaN through from the side that is not chosen.
#pragma once

#include <opdock/graph.hpp>

namespace opdock {

inline Value holds(Value x, const char* comparison, Value y) {
  return x.graph().add(comparison, {x, y});
}
inline Value holds(Value x, const char* comparison, double number) {
  return holds(x, comparison, x.like(number));
}

inline Value both_hold(Value first, Value second) { return holds(first, "logical_and", second); }
inline Value either_holds(Value first, Value second) { return holds(first, "logical_or", second); }

inline Value choice(Value condition, Value x, Value otherwise) {
  return x.graph().add("where", {condition, x, otherwise});
}
inline Value kept_where(Value condition, Value x) { return choice(condition, x, x.like(0)); }
inline Value zeroed_where(Value condition, Value x) { return choice(condition, x.like(0), x); }
inline Value one_where(Value condition, Value x) { return choice(condition, x.like(1), x); }

/// The square root of a sum of squares. relu changes no number here, but makes the gradient 0 and
/// not NaN where all the terms are 0.
inline Value norm_of_squares(Value sum) { return sum.apply("relu").apply("sqrt"); }

}  // namespace opdock
