// Walks decision trees. The tables are checked once, when the node is made, and trusted in a run.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/small_buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/decision_forest.hpp>
#include <opdock/shapes/sizes.hpp>
#include <span>
#include <vector>

namespace opdock::dialects {
namespace {

bool passes_tree_test(const Forest& forest, const TreeNode& node, double x) {
  const std::span<const double> values = forest.values_of(node);
  switch (node.test) {
    case TreeTest::less_equal:
      return x <= values[0];
    case TreeTest::less:
      return x < values[0];
    case TreeTest::greater_equal:
      return x >= values[0];
    case TreeTest::greater:
      return x > values[0];
    case TreeTest::equal:
      return x == values[0];
    case TreeTest::not_equal:
      return x != values[0];
    default:
      return std::ranges::find(values, x) != values.end();
  }
}

const TreeNode& leaf_for(const Forest& forest, std::int64_t root, const double* row) {
  const TreeNode* node = &forest.nodes[root];
  while (node->test != TreeTest::leaf) {
    const double x = row[node->feature];
    const bool holds =
        passes_tree_test(forest, *node, x) || (node->nan_is_true != 0 && std::isnan(x));
    node = &forest.nodes[holds ? node->if_true : node->if_false];
  }
  return *node;
}

void check_tree_index(const char* what, std::int64_t index, std::int64_t count) {
  require(index >= 0 && index < count, what, " ", index, " is out of range for ", count);
}

void check_tree_node(const Forest& forest, const TreeNode& node, std::int64_t features) {
  require(node.test >= TreeTest::less_equal && node.test <= TreeTest::leaf,
          ErrorCode::invalid_model, static_cast<int>(node.test), " is not a node mode");
  const std::int64_t end = std::int64_t{node.first} + node.count;
  require(node.first >= 0 && node.count >= (node.test < TreeTest::member ? 1 : 0) &&
              end <= std::ssize(forest.values),
          ErrorCode::invalid_model, "a tree node's values are out of range");
  if (node.test == TreeTest::leaf) {
    for (const std::int64_t target : forest.targets.subspan(node.first, node.count)) {
      check_tree_index("target or class", target, forest.target_count);
    }
    return;
  }
  check_tree_index("feature", node.feature, features);
  check_tree_index("tree node", node.if_true, std::ssize(forest.nodes));
  check_tree_index("tree node", node.if_false, std::ssize(forest.nodes));
}

/// Peels off the nodes that no other leads to; those of a cycle would remain.
void check_acyclic(std::span<const TreeNode> nodes) {
  std::vector<std::int64_t> parents(nodes.size());
  for (const TreeNode& node : nodes) {
    if (node.test != TreeTest::leaf) {
      ++parents[node.if_true];
      ++parents[node.if_false];
    }
  }
  std::vector<std::size_t> peeled;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (parents[index] == 0) {
      peeled.push_back(index);
    }
  }
  for (std::size_t next = 0; next < peeled.size(); ++next) {
    const TreeNode& node = nodes[peeled[next]];
    for (const std::int32_t child : {node.if_true, node.if_false}) {
      if (node.test != TreeTest::leaf && --parents[child] == 0) {
        peeled.push_back(child);
      }
    }
  }
  require(peeled.size() == nodes.size(), ErrorCode::invalid_model,
          "the nodes of a tree form a cycle");
}

void validate_forest(const PropertyReader& properties) {
  const Forest forest(properties);
  require(forest.targets.size() == forest.values.size(), "'targets' and 'values' differ in length");
  const auto features = properties.property<std::int64_t>("feature_count");
  for (const TreeNode& node : forest.nodes) {
    check_tree_node(forest, node, features);
  }
  for (const std::int64_t root : forest.roots) {
    check_tree_index("root", root, std::ssize(forest.nodes));
  }
  check_acyclic(forest.nodes);
}

void infer_forest(const Inference& node) {
  require_dtype(node.dtype(0), is_number);
  const auto targets = node.property<std::int64_t>("target_count");
  node.set_output(0, DType::float64, {unknown_dim, targets});
  const Shape x = node.shape(0);
  const auto features = node.property<std::int64_t>("feature_count");
  require(x.size() == 2 && (!is_known(x[1]) || x[1] >= features), "the trees read ", features,
          " features, but the input has shape ", x);
  node.set_output(0, DType::float64, {x[0], targets});
}

/// Each tree takes a whole block of rows in turn, so that it stays in the cache.
template <class Combine>
void score_rows(const Forest& forest, const double* rows, std::int64_t count, std::int64_t features,
                double* scores, const Combine& combine) {
  constexpr std::int64_t long_walk = 1024;
  StopCheck stop;
  for (const std::int64_t root : forest.roots) {
    stop.after(count * long_walk);
    for (std::int64_t row = 0; row < count; ++row) {
      const TreeNode& leaf = leaf_for(forest, root, rows + (row * features));
      for (std::int64_t entry = leaf.first; entry < leaf.first + std::int64_t{leaf.count};
           ++entry) {
        double& score = scores[(row * forest.target_count) + forest.targets[entry]];
        score = combine(score, forest.values[entry]);
      }
    }
  }
}

void score_block(const Forest& forest, std::string_view aggregate, const double* rows,
                 std::int64_t count, std::int64_t features, double* scores) {
  double* end = scores + (count * forest.target_count);
  if (aggregate == "sum") {
    std::fill(scores, end, 0.0);
    score_rows(forest, rows, count, features, scores, std::plus());
    return;
  }
  // NaN marks a target that no leaf has named yet. One that none names scores 0.
  std::fill(scores, end, std::nan(""));
  score_rows(forest, rows, count, features, scores,
             [is_max = aggregate == "max"](double a, double b) {
               return is_max ? std::fmax(a, b) : std::fmin(a, b);
             });
  std::replace_if(scores, end, [](double score) { return std::isnan(score); }, 0.0);
}

void run_forest(const Call& call) {
  constexpr std::int64_t block_rows = 128;
  constexpr std::int64_t usual_depth = 8;
  const Forest forest(call);
  const auto aggregate = call.property<std::string_view>("aggregate");
  const TensorView x = call.input(0);
  const std::int64_t features = x.dim(1);
  const auto score_range = [&](std::int64_t begin, std::int64_t end) {
    const SmallBuffer<double> rows(std::min(block_rows, end - begin) * features);
    for (std::int64_t first = begin; first < end; first += block_rows) {
      const std::int64_t count = std::min(block_rows, end - first);
      convert(x.bytes() + (first * features * size_of(x.dtype())), x.dtype(), rows.data(),
              DType::float64, count * features);
      score_block(forest, aggregate, rows.data(), count, features,
                  call.output(0).data<double>() + (first * forest.target_count));
    }
  };
  call.threads().parallel_for(x.dim(0), grain_for(std::ssize(forest.roots) * usual_depth),
                              score_range);
}

}  // namespace

OPDOCK_REGISTER(decision_forest, registry) {
  registry.op("decision_forest", "For each row of x, the combined weights of the leaves it reaches")
      .internal()
      .required_property("nodes", PropertyKind::tensor)
      .required_property("roots", PropertyKind::integers)
      .required_property("values", PropertyKind::reals)
      .required_property("targets", PropertyKind::integers)
      .required_property("feature_count", PropertyKind::integer)
      .required_property("target_count", PropertyKind::integer)
      .at_least(1)
      .property("aggregate", "sum")
      .one_of({"sum", "min", "max"})
      .validate(validate_forest)
      .infer(infer_forest)
      .kernel(run_forest);
}

}  // namespace opdock::dialects
