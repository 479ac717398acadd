// A recurrent layer as one product over all time steps, followed by a scan for each direction.
#pragma once

#include <opdock/plugin.hpp>
#include <string>
#include <vector>

#include "cells.hpp"

namespace opdock::ops {

struct CellKind {
  std::int64_t gates;
  std::size_t states;
  std::vector<std::string> default_activations;
  Values (*step)(const Step&);
};

/// Gives `op` the properties and outputs that all layers have, and its decomposition. Its inputs
/// are x, w, r, bias, lengths, each initial state, and peepholes.
[[gnu::cold]] OpBuilder& as_layer(OpBuilder& op, const CellKind& cell);

[[gnu::cold]] void define_steps(Registry& registry);

/// Defines the op that tells a layer which steps lie within each sequence.
[[gnu::cold]] void define_step_mask(Registry& registry);

}  // namespace opdock::ops
