// The properties of a sliding window.
#pragma once

#include <algorithm>
#include <opdock/op.hpp>

namespace opdock::ops {

/// The spatial sizes of a convolution's weights, which the `window` property may repeat.
inline Shape filter_size(const PropertyReader& properties, const Shape& w) {
  Shape size = w.slice(2, w.size());
  auto declared = properties.property_or<Shape>("window", {});
  if (declared.empty()) {
    return size;
  }
  require(std::ranges::equal(size, declared, may_equal), "the window is ", declared,
          ", but the weights have shape ", w);
  return declared;
}

/// Declares those that WindowSettings reads.
[[gnu::cold]] inline OpBuilder& with_window_properties(OpBuilder& op) {
  op.property("strides", PropertyKind::integers).at_least(1);
  op.property("dilations", PropertyKind::integers).at_least(1);
  op.property("pads", PropertyKind::integers).at_least(0);
  return op.property("padding", "explicit")
      .one_of({"explicit", "valid", "same_upper", "same_lower"});
}

}  // namespace opdock::ops
