// Runs a graph spec, and judges one runtime's results by those of the plain reference.
#pragma once

#include <set>

#include "graph_spec.hpp"

namespace opdock::test {

struct RunResult {
  Tensors outputs;
  /// Empty unless the run was refused.
  std::string error;
};

struct Outcome {
  /// Both on one model.
  std::array<RunResult, run_count> runs;
  /// Of the first.
  std::multiset<std::string> steps;
};

Outcome run_spec(const GraphSpec& spec, const Runtime& runtime);

struct Verdict {
  /// Empty if there is none.
  std::string fault;
  /// Some elements differ, but only such as the reference does not reproduce itself when the
  /// inputs and weights move by a few units in the last place.
  bool is_ill_conditioned = false;
};

Verdict judge(const GraphSpec& spec, const Outcome& actual, const Outcome& expected);

}  // namespace opdock::test
