// Finds the layers in which tokens meet only through masked attention, and what the rest of the
// graph reads of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/graph.hpp>
#include <optional>
#include <vector>

#include "size_classes.hpp"

namespace opdock::passes {

/// A node whose outputs have the batch as their first axis, and the tokens along `axis`.
struct TokenNode {
  Node node;
  std::size_t axis;
  /// By input, the axis of its tokens, or no_axis.
  Shape input_axes;
};

/// A node outside of the region that reads only some tokens of it.
struct TokenReader {
  enum class Kind : std::uint8_t {
    selection,  ///< a gather or slice
    keys,       ///< an attention whose mask hides the others
    weighted,   ///< the others are multiplied by 0, or not chosen by a `where`
  };

  Kind kind;
  Node node;
  /// The value of the region that it reads.
  Value read;
  /// For `weighted`: they broadcast to the rank of `read`, with the tokens along `axis`.
  Value weights = {};
  std::size_t axis = 0;
};

struct TokenRegion {
  /// Producers first.
  std::vector<TokenNode> nodes;
  std::vector<TokenReader> readers;
  /// Whether one of its values is an output of the graph.
  bool is_fetched = false;
};

/// The region around the first attention whose mask depends on the contents of an input. Nothing if
/// there is none, or if a node outside of it may read every token. It defers if a rank is not
/// known.
std::optional<TokenRegion> find_token_region(Graph graph, const SizeClasses& classes);

}  // namespace opdock::passes
