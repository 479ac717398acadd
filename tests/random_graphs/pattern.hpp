// A pattern is the subgraph that one rewrite or fusion looks for. builder.hpp can mutate it.
#pragma once

#include <functional>

#include "parts.hpp"

namespace opdock::test {

/// The runtimes that are compared with the plain reference.
enum class Side : std::uint8_t { optimized_reference, plain_backend, optimized_backend };

/// The rewrite has fired if that side runs these steps so many times in all.
struct ExpectedSteps {
  Side side;
  std::vector<std::string> steps;
  std::size_t times;
};

inline ExpectedSteps removes(std::vector<std::string> steps) {
  return {Side::optimized_reference, std::move(steps), 0};
}
inline ExpectedSteps leaves_one(const char* step) { return {Side::optimized_reference, {step}, 1}; }

struct Pattern {
  std::string name;
  /// Appends it to a value, or starts the graph if that is nothing.
  std::function<Term(Builder&, Term)> grow;
  ExpectedSteps expected;
  /// One with many mutation points is drawn more often.
  std::size_t share = 1;
};

std::vector<Pattern> pass_patterns();
std::vector<Pattern> recovery_patterns();
std::vector<Pattern> skipping_patterns();
std::vector<Pattern> backend_patterns();
std::vector<Pattern> quantized_patterns();

}  // namespace opdock::test
