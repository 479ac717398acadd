// The geometry of convolution and pooling: kernel size, strides, dilations, padding and output
// size, with SAME and VALID padding and every default resolved. In a kernel:
//
//   const Window window = convolution_window(call, call.input(0).dims(), call.input(1).dims());
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/property.hpp>
#include <opdock/shape.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>

namespace opdock {

/// The SAME modes give ceil(input / stride) outputs. An odd element of padding goes at the end
/// (upper, as in TensorFlow) or at the start (lower).
enum class Padding : std::uint8_t { explicit_pads, valid, same_upper, same_lower };

/// A node's window properties, before the input's size is known.
struct WindowSettings {
  Shape strides;    ///< empty means 1 on every axis
  Shape dilations;  ///< empty means 1 on every axis
  Shape pads;       ///< all starts, then all ends; empty means none
  Padding padding = Padding::explicit_pads;
  /// Keeps a last window that overhangs the explicit padding, or the input if that is valid.
  bool ceil_mode = false;

  /// Reads `strides`, `dilations`, `pads` and `padding`, but not a pool's `ceil_mode`.
  static WindowSettings read(const PropertyReader& properties) {
    WindowSettings settings;
    settings.strides = properties.property_or<Shape>("strides", {});
    settings.dilations = properties.property_or<Shape>("dilations", {});
    settings.pads = properties.property_or<Shape>("pads", {});
    const auto padding = properties.property<std::string_view>("padding");
    if (padding == "valid") {
      settings.padding = Padding::valid;
    } else if (padding == "same_upper") {
      settings.padding = Padding::same_upper;
    } else if (padding == "same_lower") {
      settings.padding = Padding::same_lower;
    }
    return settings;
  }
};

/// A window on an input of a given size. Each list has an entry for each spatial axis, and `size`
/// is the kernel size. A tap is one element of the kernel: tap t of output o reads input
/// o * stride + t * dilation - pad_begin; in ceil mode that can lie beyond `pad_end` too. An output
/// size or a pad that depends on an unknown size is negative.
struct Window {
  Shape size;
  Shape strides;
  Shape dilations;
  Shape pad_begin;
  Shape pad_end;
  Shape output;
};

/// The dilated kernel size: how many input elements lie from the first tap to the last.
inline std::int64_t window_span(const Window& window, std::size_t axis) {
  const std::int64_t size = window.size[axis];
  require(size != 0, "the window is empty: its size is ", window.size);
  return is_known(size) ? add_dims(multiply_dims(size - 1, window.dilations[axis]), 1)
                        : unknown_dim;
}

namespace detail {

/// `least` is both the default and the smallest value allowed.
inline Shape checked_list(const char* name, const Shape& given, std::size_t count,
                          std::int64_t least) {
  if (given.empty()) {
    return Shape::filled(count, least);
  }
  require(given.size() == count, name, " must have ", count, " entries, but has ", given.size());
  for (const std::int64_t value : given) {
    require(value >= least, name, " must be at least ", least, ", but one is ", value);
  }
  return given;
}

inline void resolve_same(Window& window, std::size_t axis, std::int64_t input, Padding padding) {
  const std::int64_t stride = window.strides[axis];
  const std::int64_t span = window_span(window, axis);
  window.pad_begin[axis] = unknown_dim;
  window.pad_end[axis] = unknown_dim;
  if (stride > 1 && !is_known(input)) {
    return;
  }
  window.output[axis] = stride == 1 ? input : divide_rounding_up(input, stride);
  if (!is_known(span)) {
    return;
  }
  const std::int64_t from_last_start = stride == 1 || input % stride == 0 ? stride : input % stride;
  const std::int64_t total = std::max<std::int64_t>(span - from_last_start, 0);
  add_dims(input, total);  // Fails if the padded size overflows.
  window.pad_begin[axis] = padding == Padding::same_upper ? total / 2 : total - (total / 2);
  window.pad_end[axis] = total - window.pad_begin[axis];
}

inline void resolve_explicit(Window& window, std::size_t axis, std::int64_t input, bool ceil_mode) {
  const std::int64_t stride = window.strides[axis];
  const std::int64_t span = window_span(window, axis);
  const std::int64_t total = add_dims(window.pad_begin[axis], window.pad_end[axis]);
  if (!is_known(span)) {
    return;
  }
  if (!is_known(input)) {
    window.output[axis] = stride == 1 && total == span - 1 && !ceil_mode ? input : unknown_dim;
    return;
  }
  const std::int64_t padded = add_dims(input, total);
  const std::int64_t room = (ceil_mode ? add_dims(padded, stride - 1) : padded) - span;
  require(room >= 0, "the window spans ", span, " cells of spatial axis ", axis,
          ", but the padded input has only ", padded);
  std::int64_t output = (room / stride) + 1;
  if (ceil_mode && (output - 1) * stride >= input + window.pad_begin[axis]) {
    --output;  // That window would start after the input, and hold none of it.
  }
  window.output[axis] = output;
}

}  // namespace detail

/// Resolves the padding and output size for an input's spatial sizes, which may be symbolic or
/// unknown. Fails if the settings are invalid or the window does not fit.
inline Window resolve_window(const WindowSettings& settings, Dims input_spatial, Dims window_size) {
  const std::size_t rank = input_spatial.size();
  require(window_size.size() == rank, "the window has ", window_size.size(),
          " axes, but the input has ", rank, " spatial axes");
  const Shape pads = detail::checked_list("pads", settings.pads, 2 * rank, 0);
  const bool is_explicit = settings.padding == Padding::explicit_pads;
  require(is_explicit || pads == Shape::filled(2 * rank, 0),
          "pads cannot be combined with automatic padding");

  Window window{.size = window_size,
                .strides = detail::checked_list("strides", settings.strides, rank, 1),
                .dilations = detail::checked_list("dilations", settings.dilations, rank, 1),
                .pad_begin = pads.slice(0, rank),
                .pad_end = pads.slice(rank, 2 * rank),
                .output = Shape::filled(rank, unknown_dim)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (is_explicit || settings.padding == Padding::valid) {
      detail::resolve_explicit(window, axis, input_spatial[axis], settings.ceil_mode);
    } else {
      detail::resolve_same(window, axis, input_spatial[axis], settings.padding);
    }
  }
  return window;
}

/// The window of a `convolution` on an NCHW input of any spatial rank. `properties` is its Call,
/// its Inference or Node::properties().
inline Window convolution_window(const PropertyReader& properties, Dims input, Dims weights) {
  require(input.size() >= 3 && weights.size() == input.size(), "an input of shape ", Shape(input),
          " does not fit weights of shape ", Shape(weights));
  return resolve_window(WindowSettings::read(properties), input.subspan(2), weights.subspan(2));
}

/// The same for a `pool`, which has the properties `window` and `ceil_mode` too.
inline Window pool_window(const PropertyReader& properties, Dims input) {
  require(input.size() >= 3, "expected an input [batch, channels, size...], but got ",
          Shape(input));
  WindowSettings settings = WindowSettings::read(properties);
  settings.ceil_mode = properties.property<bool>("ceil_mode");
  return resolve_window(settings, input.subspan(2), properties.property<Dims>("window"));
}

/// How many taps lie before `position` along an axis, if tap 0 is at `start`. Positions 0 and the
/// input's size give the range of taps that are not in the padding.
inline std::int64_t taps_before(const Window& window, std::size_t axis, std::int64_t start,
                                std::int64_t position) {
  const std::int64_t distance = std::max<std::int64_t>(position - start, 0);
  return std::min(window.size[axis], divide_rounding_up(distance, window.dilations[axis]));
}

}  // namespace opdock
