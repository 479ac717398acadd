// Gradients of max, min and prod reductions, whether they group elements by axis, segment or index.
#pragma once

#include <functional>
#include <opdock/compose/masks.hpp>
#include <opdock/graph.hpp>

namespace opdock {

/// Which elements are reduced together, given as two functions that add nodes.
struct Grouping {
  /// Reduces the members of each group by "sum" or "prod".
  std::function<Value(const char* kind, Value members)> reduce;
  /// Gives each member the value of its group, in a shape that broadcasts against the members.
  std::function<Value(Value groups)> expand;
};

/// The gradient of a max or min with the results `extrema`. Members that tie share it equally.
inline Value extremum_gradient(const Grouping& groups, Value members, Value extrema,
                               Value gradient) {
  const Value wins = logical_or(compare(members, "equal", groups.expand(extrema)),
                                compare(members, "not_equal", members));
  const Value winners = groups.reduce("sum", kept_where(wins, gradient.like(1)));
  return kept_where(wins,
                    groups.expand(gradient / one_where(compare(winners, "equal", 0), winners)));
}

/// The gradient of a product: that of the other members, without dividing by a zero. A lone zero
/// among the others stays a variable, which keeps the second derivative right.
inline Value product_gradient(const Grouping& groups, Value members, Value gradient) {
  const auto sum_of_others = [&](Value terms) {
    return groups.expand(groups.reduce("sum", terms)) - terms;
  };
  const Value is_zero = compare(members, "equal", 0);
  const Value factors = one_where(is_zero, members);
  const Value other_zeros = sum_of_others(kept_where(is_zero, members.like(1)));
  const Value lone_zero =
      kept_where(compare(other_zeros, "equal", 1), sum_of_others(kept_where(is_zero, members)));
  return groups.expand(gradient * groups.reduce("prod", factors)) / factors *
         one_where(compare(other_zeros, "equal", 0), lone_zero);
}

}  // namespace opdock
