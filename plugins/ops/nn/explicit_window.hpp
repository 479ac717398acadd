// A window that is placed already, for the nodes that a gradient rule adds.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../common/window.hpp"

namespace opdock::ops {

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
  return start + window_detail::reach(window, axis) - size;
}

}  // namespace opdock::ops
