// Counting what a file makes an importer repeat. A few nested functions can stand for more nodes
// than any machine holds.
#pragma once

#include <cstdint>
#include <opdock/limits.hpp>
#include <opdock/tensor.hpp>

namespace opdock::importing {

/// An amount of repeated work. Large nodes count as several, so that the limit bounds the time and
/// the memory whatever the nodes hold.
struct Repetition {
  std::uint64_t nodes = 0;
  /// Inputs, attributes and other entries of lists.
  std::uint64_t entries = 0;
  std::uint64_t outputs = 0;
  /// Of names and of attributes' values.
  std::uint64_t bytes = 0;

  static constexpr std::uint64_t bytes_in_node = 1024;

  std::uint64_t in_nodes() const {
    return nodes + (entries / 16) + (outputs / 4) + (bytes / bytes_in_node);
  }
};

class Expansion {
 public:
  /// Fails once the total is beyond the expansion limit, or would be beyond the memory limit.
  void add(const Repetition& work) {
    if (const std::uint64_t nodes = work.in_nodes(); nodes > 0) {
      total_ += nodes;
      check_limit(Limit::expansion, total_, "the number of nodes that the model expands to");
      check_limit(Limit::memory, total_ * Repetition::bytes_in_node, "the expanded model");
    }
  }

  /// For the value of a repeated node's attribute, which the host reads anew for each node.
  void add_attribute(TensorView value) {
    std::uint64_t bytes = value.byte_size();
    for (std::int64_t index = 0; value.dtype() == DType::string && index < value.size(); ++index) {
      bytes += value.string(index).size();
    }
    add({.bytes = bytes});
  }

 private:
  std::uint64_t total_ = 0;
};

}  // namespace opdock::importing
