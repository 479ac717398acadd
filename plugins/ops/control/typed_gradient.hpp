// Giving a type to a gradient that comes out of a subgraph or a container.
#pragma once

#include <opdock/graph.hpp>

namespace opdock::ops {

/// The gradient of x, with all that is known of x's type, so that later rules need not defer.
inline Value typed_like(Value gradient, Value x) {
  return is_container(x.dtype()) ? gradient
                                 : x.graph().add("reshape", {gradient, x.apply("shape_of")});
}

}  // namespace opdock::ops
