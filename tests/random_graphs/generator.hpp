// The graph of a seed.
#pragma once

#include "pattern.hpp"

namespace opdock::test {

const std::vector<Pattern>& all_patterns();

/// The pattern that stands alone in the graph of this seed, or nullptr.
const Pattern* only_pattern_of(std::uint64_t seed);

struct RandomGraph {
  GraphSpec spec;
  /// Whether its last step is invalid, in one run or both.
  bool is_invalid = false;
  /// Set if the graph is one pattern and nothing else, so that its steps show what became of that.
  const Pattern* only_pattern = nullptr;
  bool is_mutated = false;
};

/// An even seed gives one pattern alone, and an odd one several among other ops.
RandomGraph generate(std::uint64_t seed);

}  // namespace opdock::test
