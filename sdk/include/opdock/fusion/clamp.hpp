// ReLU and clip fusion: finds the activation after a value, for a kernel to apply in its epilogue.
//
//   const FusedClamp clamp = find_clamp(node.output());
//   kernel.run = [clamp](const Call& call) { ... y[i] = clamp(sum); };
//   graph.claim("convolution", kernel, node.inputs(), node, {clamp.result});
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/graph.hpp>

namespace opdock {

/// A ReLU, ReLU6 or clip. The default bounds change nothing.
struct FusedClamp {
  /// Applies it. NaN stays NaN, and `high` wins if the bounds cross.
  float operator()(float x) const { return std::min(std::max(x, low), high); }

  /// The output of the last fused node, which the kernel replaces. It is valid only during
  /// `compile`.
  Value result;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

namespace detail {

/// The bound, if the only reader of `value` is this op with a scalar constant. Otherwise NaN.
inline float clamp_bound(Value value, const char* op) {
  const Node user = value.only_user();
  const Value bound = user.is(op) ? other_operand(user, value) : Value();
  const bool is_scalar = bound.is_constant() && bound.constant().size() == 1 &&
                         bound.rank() <= value.type().shape.size();
  return is_scalar ? bound.constant().scalar<float>() : std::numeric_limits<float>::quiet_NaN();
}

}  // namespace detail

/// Finds a `relu` or a `maximum` with a scalar constant after a float32 value, and then a `minimum`
/// with one, which is how a clip or a ReLU6 reaches a backend. Each is fused only if nothing else
/// reads or fetches its input. With neither, `result` is `value` itself. It never defers.
inline FusedClamp find_clamp(Value value) {
  FusedClamp clamp{value};
  if (value.type().dtype != DType::float32) {
    return clamp;
  }
  const auto fuse = [&](float bound, float& field) {
    if (!std::isnan(bound)) {
      field = bound;
      clamp.result = clamp.result.only_user().output();
    }
  };
  const Node user = value.only_user();
  fuse(user.is("relu") ? user.property<float>("cutoff") : detail::clamp_bound(value, "maximum"),
       clamp.low);
  fuse(detail::clamp_bound(clamp.result, "minimum"), clamp.high);
  return clamp;
}

}  // namespace opdock
