// The graph of a seed.
#pragma once

#include "motif.hpp"

namespace opdock::test {

const std::vector<Motif>& all_motifs();

/// The motif that stands alone in the graph of this seed, or nullptr.
const Motif* only_motif_of(std::uint64_t seed);

struct RandomGraph {
  Recipe recipe;
  /// Whether its last step is invalid, in one run or both.
  bool is_invalid = false;
  /// Set if the graph is one motif and nothing else, so that its steps show what became of that.
  const Motif* only_motif = nullptr;
  bool has_turned_knob = false;
};

/// An even seed gives one motif alone, and an odd one several among other ops.
RandomGraph generate(std::uint64_t seed);

}  // namespace opdock::test
