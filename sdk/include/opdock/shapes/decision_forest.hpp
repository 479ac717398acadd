// The form in which the op decision_forest holds its trees.
#pragma once

#include <cstdint>
#include <opdock/property.hpp>
#include <span>

namespace opdock {

/// The comparisons are numbered as ONNX's TreeEnsemble numbers them.
enum class TreeTest : std::int32_t {
  less_equal,
  less,
  greater_equal,
  greater,
  equal,
  not_equal,
  member,
  leaf,
};

/// One row of the int32 property `nodes`. It owns entries [first, first + count) of `values`:
/// a threshold, the members of a set, or a leaf's weights, whose columns `targets` gives.
struct TreeNode {
  TreeTest test = TreeTest::leaf;
  std::int32_t feature = 0;
  std::int32_t if_true = 0;
  std::int32_t if_false = 0;
  std::int32_t nan_is_true = 0;
  std::int32_t first = 0;
  std::int32_t count = 0;
};

inline constexpr std::int64_t tree_node_fields = sizeof(TreeNode) / sizeof(std::int32_t);

/// A view of a node's properties. By the time that a backend sees them, every index is in range and
/// there is no cycle. A node may have several parents.
struct Forest {
  explicit Forest(const PropertyReader& properties)
      : roots(properties.property<Dims>("roots")),
        values(properties.property<TensorView>("values").values<double>()),
        targets(properties.property<Dims>("targets")),
        target_count(properties.property<std::int64_t>("target_count")) {
    const auto table = properties.property<TensorView>("nodes");
    require(table.dtype() == DType::int32 && table.rank() == 2 && table.dim(1) == tree_node_fields,
            "'nodes' must be int32 with ", tree_node_fields, " columns");
    nodes = {table.data_as<const TreeNode>(), static_cast<std::size_t>(table.dim(0))};
  }

  std::span<const double> values_of(const TreeNode& node) const {
    return values.subspan(node.first, node.count);
  }

  std::span<const TreeNode> nodes;
  Dims roots;
  std::span<const double> values;
  Dims targets;  ///< as long as `values`
  std::int64_t target_count;
};

}  // namespace opdock
