// For defining an op with a convolution's or a pool's window: declares, checks and writes the
// window's properties.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/op.hpp>
#include <opdock/shapes/window.hpp>

namespace opdock {

/// The kernel size of a convolution with weights of shape `w`. Fails if the property `window` is
/// set and disagrees.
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

/// Declares `strides`, `dilations`, `pads` and `padding`, which WindowSettings reads.
[[gnu::cold]] inline OpBuilder& with_window_properties(OpBuilder& op) {
  op.property("strides", PropertyKind::integers).at_least(1);
  op.property("dilations", PropertyKind::integers).at_least(1);
  op.property("pads", PropertyKind::integers).at_least(0);
  return op.property("padding", "explicit")
      .one_of({"explicit", "valid", "same_upper", "same_lower"});
}

/// The properties that give another node this window, with its padding spelled out.
inline Properties explicit_properties(const Window& window) {
  Shape pads = window.pad_begin;
  pads.append(window.pad_end);
  return {{"window", window.size},
          {"strides", window.strides},
          {"dilations", window.dilations},
          {"pads", pads}};
}

/// How far the last window reaches beyond the end of an image; negative if it falls short.
inline std::int64_t overhang_of(const Window& window, std::size_t axis, std::int64_t size) {
  const std::int64_t start =
      ((window.output[axis] - 1) * window.strides[axis]) - window.pad_begin[axis];
  return start + window_span(window, axis) - size;
}

}  // namespace opdock
