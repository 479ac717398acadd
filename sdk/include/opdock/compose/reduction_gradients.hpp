// The gradients of the maximum, minimum and product of groups of elements, however they are
// grouped.
#pragma once

#include <functional>
#include <opdock/compose/masks.hpp>
#include <opdock/graph.hpp>

namespace opdock {

struct Membership {
  /// Combines the members of each group by "sum" or "prod".
  std::function<Value(const char* kind, Value members)> combine;
  /// Gives each member the entry of its group, in a shape that broadcasts against the members.
  std::function<Value(Value groups)> spread;
};

/// Members that tie share the gradient equally.
inline Value extremum_gradient(const Membership& groups, Value members, Value extrema,
                               Value gradient) {
  const Value wins = either_holds(holds(members, "equal", groups.spread(extrema)),
                                  holds(members, "not_equal", members));
  const Value winners = groups.combine("sum", kept_where(wins, gradient.like(1)));
  return kept_where(wins, groups.spread(gradient / one_where(holds(winners, "equal", 0), winners)));
}

/// The product of the other members, with zeros set aside so that none is divided by. A lone zero
/// among the others stays a variable, which keeps the second derivative right.
inline Value product_gradient(const Membership& groups, Value members, Value gradient) {
  const auto sum_of_others = [&](Value terms) {
    return groups.spread(groups.combine("sum", terms)) - terms;
  };
  const Value is_zero = holds(members, "equal", 0);
  const Value factors = one_where(is_zero, members);
  const Value other_zeros = sum_of_others(kept_where(is_zero, members.like(1)));
  const Value lone_zero =
      kept_where(holds(other_zeros, "equal", 1), sum_of_others(kept_where(is_zero, members)));
  return groups.spread(gradient * groups.combine("prod", factors)) / factors *
         one_where(holds(other_zeros, "equal", 0), lone_zero);
}

}  // namespace opdock
