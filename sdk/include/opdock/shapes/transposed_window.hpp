// The geometry of transposed convolution and col2im: the output size, and the padding cut from it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/shapes/window.hpp>
#include <utility>

namespace opdock {

/// A transposed convolution, described by the convolution whose input gradient it is. `image` is
/// its spatial output size, and `window.output` its spatial input size, the grid. Ignore
/// `window.pad_end`: the image may end before or after the last window.
struct TransposedWindow {
  Window window;
  Shape image;
};

/// The properties of a transposed convolution, from which its geometry follows for any input size.
class TransposedWindowSettings {
 public:
  /// Reads those of WindowSettings, `output_padding` and `output_shape`. `window` is the
  /// kernel size.
  TransposedWindowSettings(const PropertyReader& properties, Shape window)
      : sliding_(WindowSettings::read(properties)),
        window_(std::move(window)),
        output_padding_(properties.property_or<Shape>("output_padding", {})),
        output_shape_(properties.property_or<Shape>("output_shape", {})) {}

  /// For a node whose input `sizes` gives the output size. Fails unless a convolution of `image`
  /// has the size `grid`.
  TransposedWindow over_image(const Shape& grid, const Shape& image) const {
    const Window window = resolve_window(sliding_, image, window_);
    const Shape expected = grid.size() == 1 ? Shape{element_count(window.output)} : window.output;
    require(std::ranges::equal(grid, expected, may_equal), "an image of size ", image, " has ",
            window.output, " positions for the window, but the input has ", grid);
    return {window, image};
  }

  /// For any other node. The output is what the windows cover, less the padding. If `output_shape`
  /// or SAME padding fixes its size, the padding follows from that, and a shortfall is at the end.
  TransposedWindow from_grid(const Shape& grid) const {
    const std::size_t rank = grid.size();
    const Shape open = Shape::filled(rank, unknown_dim);
    TransposedWindow geometry{resolve_window(sliding_, open, window_), open};
    Window& window = geometry.window;
    window.output = grid;
    const Shape extension = detail::checked_list("output_padding", output_padding_, rank, 0);
    const Shape& given = output_shape_;
    require(given.empty() || given.size() == rank || given.size() == rank + 2,
            "output_shape must have ", rank, " entries, but has ", given.size());
    const bool is_upper = sliding_.padding == Padding::same_upper;
    const bool is_sized = !given.empty() || is_upper || sliding_.padding == Padding::same_lower;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      std::int64_t& size = geometry.image[axis];
      if (is_sized) {
        size = given.empty() ? multiply_dims(grid[axis], window.strides[axis])
                             : given[given.size() - rank + axis];
      }
      if (!is_known(grid[axis])) {
        continue;
      }
      const std::int64_t uncut = uncut_size(window, axis, extension[axis]);
      if (is_sized) {
        const std::int64_t total = std::max(uncut, size) - size;
        window.pad_begin[axis] = is_upper ? total / 2 : total - (total / 2);
      } else {
        const std::int64_t total = add_dims(window.pad_begin[axis], window.pad_end[axis]);
        require(uncut > total, "padding of ", total, " leaves nothing of the ", uncut,
                " cells of spatial axis ", axis);
        size = uncut - total;
      }
    }
    return geometry;
  }

 private:
  /// The size of the image before its padding is cut off.
  static std::int64_t uncut_size(const Window& window, std::size_t axis, std::int64_t extension) {
    const std::int64_t stride = window.strides[axis];
    const std::int64_t beyond = add_dims(window_span(window, axis), extension);
    return add_dims(multiply_dims(window.output[axis], stride), beyond) - stride;
  }

  WindowSettings sliding_;
  Shape window_;
  Shape output_padding_;
  Shape output_shape_;
};

}  // namespace opdock
