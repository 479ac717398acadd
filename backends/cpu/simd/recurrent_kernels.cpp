// The gates of recurrent cells.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/recurrent_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "math-inl.hpp"
#include "recurrent-inl.hpp"
// clang-format on

}  // namespace

void list_recurrent_kernels(Kernels& table) {
  table.lstm_gates = lstm_gates;
  table.gru_gates = gru_gates;
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
