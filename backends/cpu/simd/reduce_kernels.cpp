// Reductions.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/reduce_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "reduce-inl.hpp"
// clang-format on

}  // namespace

void list_reduce_kernels(Kernels& table) {
  list_reductions(table.float32);
  list_reductions(table.float64);
  list_reductions(table.int32);
  list_reductions(table.int64);
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
