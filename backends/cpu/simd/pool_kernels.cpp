// Max and average pooling.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/pool_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "pooling-inl.hpp"
// clang-format on

}  // namespace

void list_pool_kernels(Kernels& table) {
  table.average_pool = pool_band<true>;
  table.max_pool = pool_band<false>;
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
