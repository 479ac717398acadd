// The cell of lstm_steps, gru_steps or recurrent_steps, as the kernels take it.
#pragma once

#include <opdock/graph.hpp>
#include <optional>
#include <vector>

#include "simd/cells.hpp"

namespace opdock::cpu {

/// Some gates whose recurrent products are computed together.
struct CellPhase {
  Index first_gate;
  Index gates;
  void (*finish)(const CellStep&);
};

struct Cell {
  Index gates() const { return phases.back().first_gate + phases.back().gates; }

  /// Two for a GRU that resets before its product, and else one.
  std::vector<CellPhase> phases;
  std::size_t states;
  std::size_t bias_input;
  bool reverse;
  CellOptions options;
};

/// Nothing if the kernels lack one of its activations.
std::optional<Cell> cell_of(Node node, const Kernels& kernels);

}  // namespace opdock::cpu
