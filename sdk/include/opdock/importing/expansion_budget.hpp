// Enforces the expansion limit while an importer inlines functions or copies subgraphs. A few
// nested functions in a tiny file can expand to more nodes than any machine holds.
#pragma once

#include <cstdint>
#include <opdock/limits.hpp>
#include <opdock/tensor.hpp>

namespace opdock::importing {

/// The size of something that is copied. A large node counts as several, so that the limit bounds
/// time and memory whatever the nodes hold.
struct ExpansionCost {
  std::uint64_t nodes = 0;
  /// Inputs, attributes and other entries of lists.
  std::uint64_t entries = 0;
  std::uint64_t outputs = 0;
  /// The length of names and of attributes' values.
  std::uint64_t bytes = 0;

  static constexpr std::uint64_t bytes_in_node = 1024;

  /// The whole cost, as a number of ordinary nodes.
  std::uint64_t in_nodes() const {
    return nodes + (entries / 16) + (outputs / 4) + (bytes / bytes_in_node);
  }
};

/// The running total of one import. Charge it before each copy: `budget.charge({.nodes = 1})`.
class ExpansionBudget {
 public:
  /// Fails once the total is beyond the expansion limit, or would be beyond the memory limit.
  void charge(const ExpansionCost& cost) {
    if (const std::uint64_t nodes = cost.in_nodes(); nodes > 0) {
      total_ += nodes;
      check_limit(Limit::expansion, total_, "the number of nodes that the model expands to");
      check_limit(Limit::memory, total_ * ExpansionCost::bytes_in_node, "the expanded model");
    }
  }

  /// Charges for an attribute of a copied node, since the host reads its value again for each copy.
  void charge_attribute(TensorView value) {
    std::uint64_t bytes = value.byte_size();
    for (std::int64_t index = 0; value.dtype() == DType::string && index < value.size(); ++index) {
      bytes += value.string(index).size();
    }
    charge({.bytes = bytes});
  }

 private:
  std::uint64_t total_ = 0;
};

}  // namespace opdock::importing
