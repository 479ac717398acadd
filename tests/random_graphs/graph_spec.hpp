// A graph as data, with what it is fed in each of two runs, so that any runtime can build it.
#pragma once

#include <array>
#include <opdock/runtime.hpp>
#include <optional>
#include <string>
#include <vector>

namespace opdock::test {

inline constexpr std::size_t run_count = 2;
/// A tensor in each run.
using Samples = std::array<Tensor, run_count>;

enum class Source : std::uint8_t { computed, constant, input, overridden };

struct ValueSpec {
  Source source = Source::computed;
  Samples samples = {};
  /// Of an input.
  Shape declared = {};
  /// Whether nothing depends on its exact numbers.
  bool is_noise = false;
  bool is_fetched = false;
};

struct StepSpec {
  std::string op;
  std::vector<std::optional<std::size_t>> inputs;
  Properties properties;
  std::vector<std::size_t> outputs;
};

/// The steps from `first` up to `end` form the subgraph of an "if" or a "loop".
struct Region {
  std::string op;
  std::size_t first = 0;
  std::size_t end = 0;
};

struct GraphSpec {
  Model build(const Runtime& runtime) const;
  Tensors inputs(std::size_t run) const;

  std::vector<ValueSpec> values;
  std::vector<StepSpec> steps;
  Region region;
};

std::string to_string(const GraphSpec& spec);

}  // namespace opdock::test
