// ONNX's two encodings of trees, turned into the tables of decision_forest.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/decision_forest.hpp>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "model_attributes.hpp"
#include "scores.hpp"

namespace opdock::dialects {
namespace {

using Reals = std::span<const double>;

std::int32_t table_index(std::int64_t index) {
  require(index >= 0 && index <= std::numeric_limits<std::int32_t>::max(), "index ", index,
          " of a tree is out of range");
  return static_cast<std::int32_t>(index);
}

/// A list that must have `length` entries.
template <class T>
std::span<const T> column_of(const PropertyReader& properties, const std::string& name,
                             std::int64_t length) {
  require(length_of(properties, name) == length, "'", name, "' must have ", length,
          " entries, but has ", length_of(properties, name));
  return length > 0 ? properties.property<TensorView>(name).values<T>() : std::span<T>();
}

/// From version 3 on, a list of floats may come as a tensor of doubles under a longer name.
std::string list_or_tensor(const PropertyReader& properties, const std::string& name) {
  return length_of(properties, name + "_as_tensor") > 0 ? name + "_as_tensor" : name;
}

struct ForestTables {
  std::vector<TreeNode> nodes;
  std::vector<std::int64_t> roots;
  std::vector<double> values;
  std::vector<std::int64_t> targets;

  /// A node's values must be added one after the other.
  void add_value(TreeNode& node, double value, std::int64_t target = 0) {
    node.first = table_index(std::ssize(values) - node.count);
    ++node.count;
    values.push_back(value);
    targets.push_back(target);
  }

  /// Reads the attributes that both encodings share.
  void add_nodes(const PropertyReader& properties, std::int64_t count) {
    const Dims features = column_of<std::int64_t>(properties, "nodes_featureids", count);
    const char* nan_name = "nodes_missing_value_tracks_true";
    const Dims nan_is_true = column_of<std::int64_t>(
        properties, nan_name, length_of(properties, nan_name) > 0 ? count : 0);
    for (std::int64_t index = 0; index < count; ++index) {
      // The feature of a leaf means nothing, and may be negative.
      nodes.push_back({.feature = features[index] < 0 ? -1 : table_index(features[index]),
                       .nan_is_true = !nan_is_true.empty() && nan_is_true[index] != 0 ? 1 : 0});
    }
  }

  /// The float64 scores [rows, target_count].
  Value score(Value x, std::int64_t target_count, std::string_view aggregate) const {
    Tensor table(DType::int32, {std::ssize(nodes), tree_node_fields});
    std::ranges::copy(nodes, table.data_as<TreeNode>());
    std::int64_t features = 0;
    for (const TreeNode& node : nodes) {
      features =
          std::max(features, node.test == TreeTest::leaf ? 0 : node.feature + std::int64_t{1});
    }
    const bool averages = aggregate == "AVERAGE";
    const Value rows = feature_rows(x);
    const Value reals = is_float(rows.dtype()) ? rows : cast_to(rows, DType::float64);
    const Value scores =
        reals.apply("decision_forest", {{"nodes", table},
                                        {"roots", roots},
                                        {"values", values},
                                        {"targets", targets},
                                        {"feature_count", features},
                                        {"target_count", target_count},
                                        {"aggregate", averages ? "sum" : aggregate}});
    return averages ? scores / static_cast<double>(roots.size()) : scores;
  }
};

TreeTest test_named(std::string_view mode) {
  constexpr std::array<std::string_view, 8> modes{"BRANCH_LEQ",    "BRANCH_LT", "BRANCH_GTE",
                                                  "BRANCH_GT",     "BRANCH_EQ", "BRANCH_NEQ",
                                                  "BRANCH_MEMBER", "LEAF"};
  const auto test = static_cast<TreeTest>(std::ranges::find(modes, mode) - modes.begin());
  require(test <= TreeTest::leaf && test != TreeTest::member, ErrorCode::invalid_model, "'", mode,
          "' is not a node mode");
  return test;
}

/// Finds nodes by tree id and node id.
class NodeIndex {
 public:
  NodeIndex(Dims trees, Dims ids) {
    entries_.reserve(trees.size());
    for (std::int64_t index = 0; index < std::ssize(trees); ++index) {
      entries_.push_back({{trees[index], ids[index]}, table_index(index)});
    }
    if (!std::ranges::is_sorted(entries_, {}, &Entry::name)) {
      std::ranges::stable_sort(entries_, {}, &Entry::name);
    }
    const auto twin = std::ranges::adjacent_find(entries_, {}, &Entry::name);
    if (twin != entries_.end()) {
      fail("tree ", twin->name.first, " has two nodes with id ", twin->name.second);
    }
  }

  std::int32_t position_of(std::int64_t tree, std::int64_t id) {
    const Name name{tree, id};
    // Ids are usually consecutive, and the node is usually in the same tree as the last one.
    std::size_t found = origin_ + static_cast<std::size_t>(id);
    if (found >= entries_.size() || entries_[found].name != name) {
      found = std::ranges::lower_bound(entries_, name, {}, &Entry::name) - entries_.begin();
      require(found < entries_.size() && entries_[found].name == name, "tree ", tree,
              " has no node ", id);
      origin_ = found - static_cast<std::size_t>(id);
    }
    return entries_[found].position;
  }

 private:
  using Name = std::pair<std::int64_t, std::int64_t>;
  struct Entry {
    Name name;
    std::int32_t position;
  };

  std::vector<Entry> entries_;
  std::size_t origin_ = 0;
};

/// The classifier and the regressor list branches and leaves alike, by tree id and node id.
class NumberedTrees {
 public:
  /// The attributes of the leaves' weights begin with `prefix`. Where there is one target, only a
  /// leaf's first weight counts, as in ONNX Runtime: skl2onnx repeats it for each class.
  NumberedTrees(const PropertyReader& properties, const std::string& prefix, std::int64_t targets)
      : count_(length_of(properties, "nodes_treeids")),
        trees_(column_of<std::int64_t>(properties, "nodes_treeids", count_)),
        index_(trees_, column_of<std::int64_t>(properties, "nodes_nodeids", count_)) {
    tables_.add_nodes(properties, count_);
    read_branches(properties);
    read_weights(properties, prefix, targets == 1);
  }

  const ForestTables& tables() const { return tables_; }

 private:
  void read_branches(const PropertyReader& properties) {
    const auto modes = column_of<opdock_string>(properties, "nodes_modes", count_);
    const Dims if_true = column_of<std::int64_t>(properties, "nodes_truenodeids", count_);
    const Dims if_false = column_of<std::int64_t>(properties, "nodes_falsenodeids", count_);
    const Reals thresholds =
        column_of<double>(properties, list_or_tensor(properties, "nodes_values"), count_);
    std::vector<bool> is_child(count_);
    for (std::int64_t index = 0; index < count_; ++index) {
      TreeNode& node = tables_.nodes[index];
      node.test = test_named({modes[index].data, modes[index].size});
      if (node.test != TreeTest::leaf) {
        node.if_true = index_.position_of(trees_[index], if_true[index]);
        node.if_false = index_.position_of(trees_[index], if_false[index]);
        is_child[node.if_true] = true;
        is_child[node.if_false] = true;
        tables_.add_value(node, thresholds[index]);
      }
    }
    std::set<std::int64_t> rooted;
    for (std::int64_t index = 0; index < count_; ++index) {
      if (!is_child[index] && rooted.insert(trees_[index]).second) {
        tables_.roots.push_back(index);
      }
    }
  }

  void read_weights(const PropertyReader& properties, const std::string& prefix, bool only_first) {
    const std::int64_t count = length_of(properties, prefix + "ids");
    const Dims targets = column_of<std::int64_t>(properties, prefix + "ids", count);
    const Dims trees = column_of<std::int64_t>(properties, prefix + "treeids", count);
    const Dims ids = column_of<std::int64_t>(properties, prefix + "nodeids", count);
    const Reals weights =
        column_of<double>(properties, list_or_tensor(properties, prefix + "weights"), count);
    std::vector<std::pair<std::int32_t, std::int64_t>> by_node;
    by_node.reserve(count);
    for (std::int64_t entry = 0; entry < count; ++entry) {
      by_node.emplace_back(index_.position_of(trees[entry], ids[entry]), entry);
    }
    if (!std::ranges::is_sorted(by_node)) {
      std::ranges::sort(by_node);
    }
    for (const auto& [position, entry] : by_node) {
      // Old converters give weights to branches too, where they count for nothing.
      TreeNode& node = tables_.nodes[position];
      if (node.test == TreeTest::leaf && (!only_first || node.count == 0)) {
        tables_.add_value(node, weights[entry], targets[entry]);
      }
    }
  }

  std::int64_t count_;
  Dims trees_;
  NodeIndex index_;
  ForestTables tables_;
};

/// TreeEnsemble lists its branches and its leaves apart. Here the leaves follow the branches.
ForestTables indexed_trees(const PropertyReader& properties) {
  const std::int64_t count = length_of(properties, "nodes_modes");
  const std::int64_t leaves = length_of(properties, "leaf_weights");
  const auto column = [&](const char* name) {
    return column_of<std::int64_t>(properties, name, count);
  };
  const auto child = [&](std::int64_t id, std::int64_t is_leaf) {
    require(id >= 0 && id < (is_leaf != 0 ? leaves : count), "there is no ",
            is_leaf != 0 ? "leaf " : "tree node ", id);
    return table_index(is_leaf != 0 ? count + id : id);
  };
  const Dims modes = column("nodes_modes");
  const std::array<Dims, 2> ids{column("nodes_truenodeids"), column("nodes_falsenodeids")};
  const std::array<Dims, 2> are_leaves{column("nodes_trueleafs"), column("nodes_falseleafs")};
  const Reals splits = column_of<double>(properties, "nodes_splits", count);
  const auto members = properties.property_or<std::vector<double>>("membership_values", {});
  auto member = members.begin();

  ForestTables tables;
  tables.add_nodes(properties, count);
  for (std::int64_t index = 0; index < count; ++index) {
    TreeNode& node = tables.nodes[index];
    node.test = static_cast<TreeTest>(table_index(modes[index]));
    require(node.test < TreeTest::leaf, ErrorCode::invalid_model, modes[index],
            " is not a node mode");
    node.if_true = child(ids[0][index], are_leaves[0][index]);
    node.if_false = child(ids[1][index], are_leaves[1][index]);
    if (node.test != TreeTest::member) {
      tables.add_value(node, splits[index]);
      continue;
    }
    require(member != members.end(), "'membership_values' has too few sets");
    for (; member != members.end() && !std::isnan(*member); ++member) {
      tables.add_value(node, *member);
    }
    member += member != members.end() ? 1 : 0;
  }
  const Reals weights = column_of<double>(properties, "leaf_weights", leaves);
  const Dims targets = column_of<std::int64_t>(properties, "leaf_targetids", leaves);
  for (std::int64_t leaf = 0; leaf < leaves; ++leaf) {
    tables.add_value(tables.nodes.emplace_back(), weights[leaf], targets[leaf]);
  }
  for (const std::int64_t root : properties.property<Dims>("tree_roots")) {
    tables.roots.push_back(child(root, 0));
  }
  return tables;
}

Value decompose_tree_ensemble(const Decomposition& node) {
  const Value x = node.input(0);
  const auto targets = node.property<std::int64_t>("n_targets");
  const Value scores =
      indexed_trees(node).score(x, targets, node.property<std::string_view>("aggregate_function"));
  return cast_to(transform_targets(node, scores, targets), require_dtype(x.dtype(), is_float));
}

/// Adds `base_values`, of which there may be fewer than columns, and rounds to float32.
Value with_base_values(const Decomposition& node, Value scores) {
  auto base = node.property_or<std::vector<double>>(list_or_tensor(node, "base_values"), {});
  require(std::ssize(base) <= scores.dim(1), "there are ", base.size(), " base values for ",
          scores.dim(1), " targets or classes");
  if (!base.empty()) {
    Tensor padded = Tensor::zeros(DType::float64, {scores.dim(1)});
    std::ranges::copy(base, padded.data<double>());
    scores = scores + node.graph().constant(padded);
  }
  return cast_to(scores, DType::float32);
}

Value decompose_tree_regressor(const Decomposition& node) {
  const auto targets = node.property<std::int64_t>("n_targets");
  const Value scores =
      NumberedTrees(node, "target_", targets)
          .tables()
          .score(node.input(0), targets, node.property<std::string_view>("aggregate_function"));
  return transform_targets(node, with_base_values(node, scores), targets);
}

Values decompose_tree_classifier(const Decomposition& node) {
  const TensorView labels = class_labels(node, "classlabels_int64s");
  const NumberedTrees trees(node, "class_", labels.size());
  const auto classes = node.property_or<Dims>("class_ids", {});
  // With two labels and weights for only one class, that score speaks for the second label. It is
  // a probability if no weight is negative, and else a margin.
  const bool has_one_score = labels.size() == 2 && !classes.empty() &&
                             std::ranges::count(classes, classes[0]) == std::ssize(classes);
  const bool stands_alone =
      has_one_score && classes[0] == 0 && length_of(node, list_or_tensor(node, "base_values")) < 2;
  const Value scores = with_base_values(
      node, trees.tables().score(node.input(0), stands_alone ? 1 : labels.size(), "SUM"));
  if (!has_one_score) {
    return {best_label(labels, scores), transform_scores(node, scores)};
  }
  const Value score =
      stands_alone
          ? scores
          : node.add("gather", {scores, node.graph().integers({classes[0]})}, {{"axis", 1}});
  const bool is_probability =
      node.property<std::string_view>("post_transform") != "LOGISTIC" &&
      std::ranges::none_of(
          node.property<TensorView>(list_or_tensor(node, "class_weights")).values<double>(),
          [](double weight) { return weight < 0; });
  return {binary_label(labels, score, is_probability ? 0.5 : 0),
          stands_alone ? scores_of_both_classes(node, score, is_probability)
                       : transform_scores(node, scores)};
}

OpBuilder& with_branches(OpBuilder& op) {
  declare(op, PropertyKind::integers,
          {"nodes_featureids", "nodes_truenodeids", "nodes_falsenodeids",
           "nodes_missing_value_tracks_true"});
  return with_post_transform(op).property("nodes_hitrates", PropertyKind::reals);
}

OpBuilder& with_numbered_trees(OpBuilder& op, const std::string& prefix) {
  declare(
      op, PropertyKind::integers,
      {"nodes_treeids", "nodes_nodeids", prefix + "treeids", prefix + "nodeids", prefix + "ids"});
  declare(op, PropertyKind::reals,
          {"nodes_values", "nodes_values_as_tensor", "nodes_hitrates_as_tensor", "base_values",
           "base_values_as_tensor", prefix + "weights", prefix + "weights_as_tensor"});
  return with_branches(op).property("nodes_modes", PropertyKind::strings);
}

OpBuilder& with_targets(OpBuilder& op) {
  // In the order of TreeEnsemble's codes.
  op.property("aggregate_function", "SUM").one_of({"AVERAGE", "SUM", "MIN", "MAX"});
  return op.required_property("n_targets", PropertyKind::integer).at_least(1);
}

}  // namespace

OPDOCK_REGISTER(tree_ensembles, registry) {
  OpBuilder& ensemble =
      ml_op(registry, "TreeEnsemble", "The scores that decision trees give each row");
  declare(ensemble, PropertyKind::integers,
          {"nodes_modes", "nodes_trueleafs", "nodes_falseleafs", "leaf_targetids", "tree_roots"});
  declare(ensemble, PropertyKind::reals, {"nodes_splits", "membership_values", "leaf_weights"});
  with_targets(with_branches(ensemble)).decompose(decompose_tree_ensemble);

  OpBuilder& regressor = ml_op(registry, "TreeEnsembleRegressor",
                               "The values that decision trees predict for each row");
  with_targets(with_numbered_trees(regressor, "target_")).decompose(decompose_tree_regressor);

  OpBuilder& classifier = ml_op(registry, "TreeEnsembleClassifier",
                                "Each row's label and class scores, from decision trees");
  with_numbered_trees(classifier, "class_")
      .property("classlabels_int64s", PropertyKind::integers)
      .property("classlabels_strings", PropertyKind::strings)
      .outputs(1, 2)
      .decompose(decompose_tree_classifier);
}

}  // namespace opdock::dialects
