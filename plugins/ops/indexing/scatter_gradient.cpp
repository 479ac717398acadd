#include "scatter_gradient.hpp"

#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/reduction_gradients.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

/// A node's scatter and the gather that matches it, applied to other tensors.
struct ScatterPlaces {
  Value read(Value from) const { return node.add(gather, {from, node.input(1)}, properties); }
  Value write(Value into, Value updates, const char* reduction = "none") const {
    Properties all = properties;
    all.push_back({"reduction", reduction});
    return node.add(scatter, {into, node.input(1), updates}, all);
  }

  const Backward& node;
  const char* scatter;
  const char* gather;
  Properties properties;
};

/// Of several updates to one place, only the last counts.
Values replacement_gradient(const ScatterPlaces& places) {
  const Value gradient = places.node.grad(0);
  const Value updates = places.node.input(2);
  const Value numbers = reshape_like(arange(updates.apply("size_of")), updates);
  const Value survivors = places.write(broadcast_like(numbers.like(0), gradient), numbers);
  return {places.write(gradient, zero_gradient_like(updates)), Value(),
          kept_where(compare(places.read(survivors), "equal", numbers), places.read(gradient))};
}

/// Each element of x forms a group with its updates. The members are both, in one list.
Values combination_gradient(const ScatterPlaces& places, bool multiplies) {
  const Backward& node = places.node;
  const Value x = widened(node.input(0));
  const Value updates = widened(node.input(2));
  const auto listed = [&](Value own, Value added) {
    const Properties flat{{"shape", Shape{-1}}};
    return concat({own.apply("reshape", flat), added.apply("reshape", flat)});
  };
  const auto separated = [&](Value members) {
    const Value sizes = node.graph().integers({element_count(x.known_shape()), -1});
    const Values parts = node.graph().add("split", {members, sizes}, {}, 2);
    return Values{reshape_like(parts[0], x), reshape_like(parts[1], updates)};
  };
  const Grouping groups{[&](std::string_view kind, Value members) {
                          const Values parts = separated(members);
                          return places.write(parts[0], parts[1], kind == "sum" ? "add" : "mul");
                        },
                        [&](Value results) { return listed(results, places.read(results)); }};
  const Value members = listed(x, updates);
  const Value gradient = widened(node.grad(0));
  const Value result = multiplies
                           ? product_gradient(groups, members, gradient)
                           : extremum_gradient(groups, members, widened(node.output(0)), gradient);
  const Values parts = separated(cast_to(result, node.grad(0).dtype()));
  return {parts[0], Value(), parts[1]};
}

Values scatter_gradient(const ScatterPlaces& places) {
  const auto reduction = places.node.property<std::string_view>("reduction");
  if (reduction == "add") {
    return {places.node.grad(0), Value(), places.read(places.node.grad(0))};
  }
  return reduction == "none" ? replacement_gradient(places)
                             : combination_gradient(places, reduction == "mul");
}

}  // namespace

Values scatter_nd_gradient(const Backward& node) {
  return scatter_gradient({node, "scatter_nd", "gather_nd", {}});
}

Values scatter_elements_gradient(const Backward& node) {
  return scatter_gradient({node,
                           "scatter_elements",
                           "gather_elements",
                           {{"axis", node.property<std::int64_t>("axis")}}});
}

}  // namespace opdock::ops
