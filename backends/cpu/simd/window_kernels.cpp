// Depthwise convolution and the gradient of max pooling.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/window_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "depthwise-inl.hpp"
#include "window-inl.hpp"
// clang-format on

}  // namespace

void list_window_kernels(Kernels& table) {
  table.depthwise = depthwise_rows;
  table.depthwise_gradient = depthwise_gradient_rows;
  list_depthwise_lines(table);
  table.max_pool_gradient = max_pool_gradient_pixel;
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
