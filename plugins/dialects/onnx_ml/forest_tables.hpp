// The form in which the op decision_forest holds its trees.
#pragma once

#include <cstdint>

namespace opdock::dialects {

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

}  // namespace opdock::dialects
