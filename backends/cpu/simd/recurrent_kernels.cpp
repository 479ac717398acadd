// The gates of recurrent cells, and their gradients.
#include "targets.hpp"
// After the options that targets.hpp sets.
#include "cells.hpp"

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
  table.rnn_gates = rnn_gates;
  table.gru_gates = gru_gates;
  table.gru_reset_gates = gru_reset_gates;
  table.gru_candidate_gate = gru_candidate_gate;
  table.lstm_cell = lstm_cell;
  table.lstm_gradient = lstm_gradient;
  table.gru_gradient = gru_gradient;
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
