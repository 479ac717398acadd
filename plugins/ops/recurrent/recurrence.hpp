// One direction of a recurrent layer, as a scan.
#pragma once

#include "cells.hpp"

namespace opdock::ops {

/// The values are as in Step, with an axis of steps before those of `projected` and `mask`.
struct Recurrence {
  Values (*step)(const Step&);
  CellOptions options;
  std::span<const Activation> activations;
  Values states;
  Value projected;
  /// Beyond the end of its sequence, an entry of the batch keeps its states and gives zeros.
  Value mask = {};
  Value weights;
  Value bias;
  Value peepholes = {};
  bool reverse;
};

/// The last states, then all hidden states.
Values scan_steps(const Recurrence& recurrence);

}  // namespace opdock::ops
