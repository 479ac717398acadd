#include "window.hpp"

namespace opdock::gpu {
namespace {

constexpr std::string_view window_functions = R"(
#define ALONG(axis, flat, sizes) \
  (axis == 0 ? (flat) / (sizes[1] * sizes[2]) \
             : axis == 1 ? (flat) / sizes[2] % sizes[1] : (flat) % sizes[2])
#define START(axis, position) (ALONG(axis, position, s.grid) * s.strides[axis] - s.pads[axis])
#define JOIN(d, h, w) \
  ((u32)(d) < (u32)s.image[0] && (u32)(h) < (u32)s.image[1] && (u32)(w) < (u32)s.image[2] \
       ? ((d) * s.image[1] + (h)) * s.image[2] + (w) : -1)
#define TAP(axis, position, tap) \
  (START(axis, position) + ALONG(axis, tap, s.window) * s.dilations[axis])
#define PIXEL(position, tap) \
  JOIN(TAP(0, position, tap), TAP(1, position, tap), TAP(2, position, tap))
#define FOR_EACH_TAP(position) { \
  const int start0 = START(0, position); \
  const int start1 = START(1, position); \
  const int start2 = START(2, position); \
  int tap = 0; \
  for (int tap0 = 0; tap0 < s.window[0]; ++tap0) \
  for (int tap1 = 0; tap1 < s.window[1]; ++tap1) \
  for (int tap2 = 0; tap2 < s.window[2]; ++tap2, ++tap) { \
    const int pixel = JOIN(start0 + tap0 * s.dilations[0], start1 + tap1 * s.dilations[1], \
                          start2 + tap2 * s.dilations[2]);
#define END_TAPS }}
)";

}  // namespace

void declare_window(Launch& launch, const Window& window, const Shape& image) {
  for (std::size_t axis = 0; axis < image.size(); ++axis) {
    checked_size(add_dims(multiply_dims(window.output[axis], window.strides[axis]),
                          multiply_dims(window.size[axis], window.dilations[axis])));
    checked_size(add_dims(image[axis], window.pad_begin[axis]));
  }
  launch.uses(window_functions)
      .number("pixels", element_count(image))
      .number("positions", element_count(window.output))
      .number("taps", element_count(window.size))
      .numbers("image", as_three_axes(image, 1))
      .numbers("grid", as_three_axes(window.output, 1))
      .numbers("window", as_three_axes(window.size, 1))
      .numbers("strides", as_three_axes(window.strides, 1))
      .numbers("dilations", as_three_axes(window.dilations, 1))
      .numbers("pads", as_three_axes(window.pad_begin, 0));
}

}  // namespace opdock::gpu
