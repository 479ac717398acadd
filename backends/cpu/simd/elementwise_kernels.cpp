// Elementwise functions.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/elementwise_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "math-inl.hpp"
#include "elementwise-inl.hpp"
// clang-format on

}  // namespace

void list_elementwise_kernels(Kernels& table) {
  list_activations<Unary::silu, Unary::hardswish, Unary::gelu, Unary::gelu_tanh>(table);
  list_element_kernels(table.float32);
  list_element_kernels(table.float64);
  list_element_kernels(table.int32);
  list_element_kernels(table.int64);
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
