// Linear layers and other matmuls.
#include <optional>

#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct Linear {
  Value operator()(TestGraph& s) const {
    const Value y = product(s.input(input), s.weight(weights), {{"transpose_b", transposes}});
    return bias ? s.weight(*bias) + y : y;
  }

  Shape input;
  Shape weights;
  bool transposes = false;
  std::optional<Shape> bias = {};
};

TEST_P(Cpu, MultipliesByEveryShapeOfTile) {
  for (std::int64_t rows = 1; rows <= 7; ++rows) {
    for (const std::int64_t columns : {1, 2, 3, 8, 15, 16, 17, 33, 48, 63, 65}) {
      EXPECT_TRUE(
          test_case(Linear{{rows, 5}, {5, columns}, false, Shape{columns}}).becomes({"cpu:linear"}))
          << rows << " by " << columns;
    }
  }
}

TEST_P(Cpu, MultipliesByConstantWeights) {
  expect_each<Linear>({{{7}, {7, 20}, false, Shape{20}},
                       {{20, 1}, {1, 1}},
                       {{20, 1}, {9, 1}, true},
                       {{2, 3, 37}, {70, 37}, true, Shape{1, 1, 70}},
                       {{3, 1100}, {1100, 21}, false, Shape{21}},
                       {{601, 30}, {30, 70}},
                       {{5, 5}, {5, 5}, false, Shape{5, 1}},
                       {{5, 5}, {5, 5}, false, Shape{1, 1, 5}},
                       {{5, 5}, {5, 5}, false, Shape{}},
                       {{20, 5}, {5, 1}, false, Shape{4}}},
                      "cpu:linear");
  for (const Linear& empty :
       {Linear{{0, 5}, {5, 4}}, Linear{{3, 0}, {0, 4}}, Linear{{3, 5}, {5, 0}}}) {
    EXPECT_TRUE(test_case(empty).agrees());
  }
}

TEST_P(Cpu, RefusesOperandsThatDoNotFit) {
  const TestCase linear = test_case(Linear{{4, 6}, {8, 3}});
  const TestCase general =
      test_case([](TestGraph& s) { return product(s.input({4, 6}), s.input({8, 3})); });
  for (const TestCase& misfit : {linear, general}) {
    EXPECT_NE(error_of([&] { misfit.run(Declared::rank); }).find("inner sizes"), std::string::npos);
  }
}

/// The shapes are those after the flags have swapped their axes.
Body general_product(Shape left, bool transpose_a, Shape right, bool transpose_b) {
  for (const auto& [shape, swaps] :
       {std::pair(&left, transpose_a), std::pair(&right, transpose_b)}) {
    if (swaps && shape->size() > 1) {
      std::swap(shape->back(), (*shape)[shape->size() - 2]);
    }
  }
  return [=](TestGraph& s) {
    return product(s.input(left), s.input(right),
                   {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
  };
}

/// In float32 these reach each method of DynamicGemm, with several blocks and pieces.
TEST_P(Cpu, MultipliesTensorsThatVary) {
  const std::vector<std::pair<Shape, Shape>> shapes{{{5, 7}, {7, 9}},
                                                    {{1, 7}, {7, 1}},
                                                    {{7, 1}, {1, 7}},
                                                    {{40}, {40}},
                                                    {{40}, {2, 40, 50}},
                                                    {{2, 5, 1100}, {1100}},
                                                    {{1, 40}, {40, 50}},
                                                    {{3, 1}, {1, 1100}},
                                                    {{2, 1, 3, 4}, {3, 4, 5}},
                                                    {{3, 9, 40}, {1, 40, 41}},
                                                    {{70, 90}, {90, 100}},
                                                    {{33, 300}, {300, 221}},
                                                    {{1, 130}, {130, 4200}},
                                                    {{9, 70}, {70, 1100}},
                                                    {{1, 6200}, {6200, 3}},
                                                    {{2, 61, 400}, {2, 400, 270}},
                                                    {{120, 400}, {400, 30}},
                                                    {{101, 40}, {40, 3}},
                                                    {{2, 3, 2, 5}, {2, 3, 5, 2}},
                                                    {{2, 3, 1, 2, 5}, {2, 1, 2, 5, 2}},
                                                    {{300, 3}, {1, 3, 5}},
                                                    {{0, 3}, {3, 5}},
                                                    {{4, 0}, {0, 5}},
                                                    {{0, 2, 3}, {3, 5}}};
  for (const auto& [left, right] : shapes) {
    for (const int flags : {0, 1, 2, 3}) {
      const Body body = general_product(left, flags % 2 == 1, right, flags >= 2);
      for (const DType dtype : {DType::float32, DType::float64}) {
        EXPECT_TRUE(test_case(body, dtype).becomes({"cpu:matmul"}))
            << message(dtype, left, right, " with flags ", flags);
      }
    }
  }
}

TEST_P(Cpu, LeavesOtherProductsToTheGeneralKernel) {
  expect_each<Body>(
      {[](TestGraph& s) { return product(s.input({5, 5}), s.overridden({5, 5})); },
       [](TestGraph& s) { return product(s.input({5, 5}), s.weight({2, 5, 5})); },
       [](TestGraph& s) {
         return product(s.input({5, 5}), s.weight({5, 5}), {{"transpose_a", true}});
       },
       [](TestGraph& s) { return product(s.hostile_input({5, 5}), s.input({5, 5})); },
       [](TestGraph& s) { return product(s.hostile_input({5, 40}), s.input({40, 40})); }},
      "cpu:matmul");
}

TEST_P(Cpu, TakesTheLinearLayersOfAFloat16Model) {
  EXPECT_TRUE(test_case(Linear{{5, 5}, {5, 5}}, DType::float16).runs("cpu:linear"));
}

}  // namespace
}  // namespace opdock::test
