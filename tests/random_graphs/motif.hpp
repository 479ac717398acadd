// A motif is the pattern that one rewrite or fusion looks for, with knobs: see draft.hpp.
#pragma once

#include <functional>

#include "parts.hpp"

namespace opdock::test {

/// The runtimes that are compared with the plain reference.
enum class Side : std::uint8_t { optimized_reference, plain_backend, optimized_backend };

/// The rewrite has fired if that side runs these steps so many times in all.
struct Sign {
  Side side;
  std::vector<std::string> steps;
  std::size_t times;
};

inline Sign removes(std::vector<std::string> steps) {
  return {Side::optimized_reference, std::move(steps), 0};
}
inline Sign leaves_one(const char* step) { return {Side::optimized_reference, {step}, 1}; }

struct Motif {
  std::string name;
  /// Appends it to a value, or starts the graph if that is nothing.
  std::function<Term(Draft&, Term)> grow;
  Sign sign;
  /// One with many knobs is drawn more often.
  std::size_t share = 1;
};

std::vector<Motif> pass_motifs();
std::vector<Motif> recovery_motifs();
std::vector<Motif> backend_motifs();
std::vector<Motif> quantized_motifs();

}  // namespace opdock::test
