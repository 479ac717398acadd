// The kernel of resize, once its taps are known.
#pragma once

#include <opdock/kernel.hpp>
#include <opdock/shapes/resize_taps.hpp>
#include <vector>

namespace opdock::ops {

/// Fills output 0, which is not empty, from input 0. Taps of width 1 pick the nearest pixel.
RunFunction resampling(std::vector<AxisTaps> taps, DType dtype, Dims input, Dims output);

}  // namespace opdock::ops
