// Random forests, whose scores must be the portable kernel's to the bit.
#include <opdock/shapes/decision_forest.hpp>
#include <random>

#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct RandomForest {
  Value operator()(TestGraph& s) const;

  std::int64_t rows;
  std::int64_t trees;
  int depth;
  std::int64_t targets = 1;
  /// The most weights in a leaf. If they equal `targets`, every leaf has one for each.
  std::int64_t weights = 1;
  std::string aggregate = "sum";
  /// Whether a node can have several parents.
  bool shares_nodes = false;
  DType dtype = DType::float32;
};

class ForestGrower {
 public:
  static constexpr std::int64_t features = 7;

  explicit ForestGrower(const RandomForest& options) : options_(options) {}

  /// Few enough for ties, with numbers that float32 rounds up, down, to zero and to infinity.
  double number() {
    using Limits = std::numeric_limits<double>;
    const std::array special{0.0,
                             -0.0,
                             0.1,
                             double{0.1F},
                             0.7,
                             -0.1,
                             1e300,
                             -1e300,
                             1e-60,
                             -1e-60,
                             1.0,
                             std::nextafter(1.0F, 2.0F) * 1.0,
                             Limits::quiet_NaN(),
                             Limits::infinity(),
                             -Limits::infinity(),
                             -Limits::quiet_NaN()};
    return below(2) == 0 ? special[below(std::ssize(special))] : below(9) - 4.0;
  }

  Properties grow() {
    std::vector<std::int64_t> roots(options_.trees);
    std::ranges::generate(roots, [&] { return add_tree(options_.depth); });
    const Tensor table(DType::int32, {std::ssize(nodes_), tree_node_fields});
    std::ranges::copy(nodes_, table.data_as<TreeNode>());
    return {{"nodes", table},
            {"roots", roots},
            {"values", values_},
            {"targets", targets_},
            {"feature_count", features},
            {"target_count", options_.targets},
            {"aggregate", options_.aggregate}};
  }

 private:
  std::int32_t below(std::int64_t limit) { return static_cast<std::int32_t>(random_() % limit); }

  std::int32_t add_node(TreeNode node, std::int64_t count) {
    node.first = static_cast<std::int32_t>(values_.size());
    node.count = static_cast<std::int32_t>(count);
    for (std::int64_t entry = 0; entry < count; ++entry) {
      values_.push_back(node.test == TreeTest::leaf ? (below(21) - 10) / 7.0 : number());
      targets_.push_back(options_.weights == options_.targets ? entry : below(options_.targets));
    }
    nodes_.push_back(node);
    return static_cast<std::int32_t>(nodes_.size() - 1);
  }

  std::int32_t add_tree(int depth) {
    if (options_.shares_nodes && !nodes_.empty() && below(4) == 0) {
      return below(std::ssize(nodes_));
    }
    if (depth == 0 || below(7) == 0) {
      const bool is_full = options_.weights == options_.targets;
      return add_node({}, is_full ? options_.weights : below(options_.weights + 1));
    }
    TreeNode node{.test = static_cast<TreeTest>(below(7)),
                  .feature = below(features),
                  .if_true = add_tree(depth - 1),
                  .if_false = add_tree(depth - 1)};
    // Some are the ends of chains, as a categorical split is.
    for (;; node.test = below(4) == 0 ? TreeTest::not_equal : TreeTest::equal) {
      node.nan_is_true = below(2);
      node.if_false = add_node(node, node.test == TreeTest::member ? below(6) : 1);
      if (below(3) != 0) {
        return node.if_false;
      }
    }
  }

  const RandomForest& options_;
  std::mt19937 random_{7};
  std::vector<TreeNode> nodes_;
  std::vector<double> values_;
  std::vector<std::int64_t> targets_;
};

Value RandomForest::operator()(TestGraph& s) const {
  ForestGrower grower(*this);
  const Tensor x(DType::float64, {rows, ForestGrower::features + 1});
  std::ranges::generate(x.values<double>(), [&] { return grower.number(); });
  return s.feed(x.cast(dtype)).apply("decision_forest", grower.grow());
}

TEST_P(Cpu, ScoresForestsExactly) {
  std::vector<RandomForest> table{{1, 37, 6},
                                  {1500, 40, 7},
                                  {0, 3, 2},
                                  {35, 0, 2},
                                  {35, 20, 0},
                                  {47, 17, 5, 5, 1},
                                  {47, 17, 5, 7, 7},
                                  {47, 17, 5, 3, 2},
                                  {47, 17, 5, 90, 3},
                                  {47, 2, 5, 4, 2, "min"},
                                  {47, 2, 5, 4, 2, "max"},
                                  {47, 3, 5, 1, 1, "max"},
                                  {100, 33, 6, 1, 1, "sum", true}};
  for (RandomForest& row : table) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      SCOPED_TRACE(message("row ", &row - table.data(), " in ", dtype));
      row.dtype = dtype;
      const TestCase::Outcome outcome = test_case(row).run(Declared::all_but_batch);
      const Tensor expected = TestCase(plain_runtime(), row).run().outputs.at("output0");
      const Tensor actual = outcome.outputs.at("output0");
      EXPECT_EQ(outcome.steps.count("cpu:decision_forest"), 1);
      ASSERT_EQ(actual.shape(), expected.shape());
      EXPECT_TRUE(std::ranges::equal(std::span(actual.bytes(), actual.byte_size()),
                                     std::span(expected.bytes(), expected.byte_size())));
    }
  }
}

TEST_P(Cpu, LeavesForestsOfIntegersToThePortableKernel) {
  expect_each<RandomForest>({{.rows = 20, .trees = 3, .depth = 3, .dtype = DType::int32}},
                            "decision_forest");
}

}  // namespace
}  // namespace opdock::test
