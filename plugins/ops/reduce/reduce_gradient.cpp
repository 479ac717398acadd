// The gradient of `reduce`.
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/reduction_gradients.hpp>
#include <string_view>

#include "definitions.hpp"

namespace opdock::ops {

Value reduce_gradient(const Backward& node) {
  const Value x = node.input(0);
  const Shape axes = node.has("axes") ? node.property<Shape>("axes") : axis_range(0, x.rank());
  const auto with_all_axes = [&](Value reduced) {
    return node.property<bool>("keep_dims") ? reduced
                                            : reduced.apply("unsqueeze", {{"axes", axes}});
  };
  const Value gradient = with_all_axes(node.grad(0));
  const auto kind = node.property<std::string_view>("kind");
  if (kind == "sum") {
    return repeated_like(gradient, x);
  }
  if (kind == "mean") {
    double count = 1;
    for (const std::int64_t axis : axes) {
      count *= static_cast<double>(x.dim(axis));
    }
    return repeated_like(cast_to(widened(gradient) / count, x.dtype()), x);
  }
  const Membership lines{[&](const char* combination, Value members) {
                           return members.apply(
                               "reduce",
                               {{"kind", combination}, {"axes", axes}, {"keep_dims", true}});
                         },
                         [](Value reduced) { return reduced; }};
  const Value result = kind == "prod" ? product_gradient(lines, widened(x), widened(gradient))
                                      : extremum_gradient(lines, x, with_all_axes(node.output(0)),
                                                          widened(gradient));
  return cast_to(result, x.dtype());
}

}  // namespace opdock::ops
