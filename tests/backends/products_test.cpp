// Linear layers, general products and attention.
#include <optional>

#include "cpu_fixture.hpp"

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

/// A float32 product goes to OpenBLAS if its right operand is large, and a float64 one always.
TEST_P(Cpu, MultipliesTensorsThatVary) {
  const std::vector<std::pair<Shape, Shape>> shapes{
      {{5, 7}, {7, 9}},          {{1, 7}, {7, 1}},
      {{7, 1}, {1, 7}},          {{40}, {40}},
      {{40}, {2, 40, 50}},       {{2, 5, 1100}, {1100}},
      {{1, 40}, {40, 50}},       {{3, 1}, {1, 1100}},
      {{2, 1, 3, 4}, {3, 4, 5}}, {{3, 9, 40}, {1, 40, 41}},
      {{70, 90}, {90, 100}},     {{33, 300}, {300, 221}},
      {{300, 3}, {1, 3, 5}},     {{0, 3}, {3, 5}},
      {{4, 0}, {0, 5}},          {{0, 2, 3}, {3, 5}}};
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

struct Attention {
  Value operator()(TestGraph& s) const {
    return s.add(
        "attention",
        {s.input(queries), s.input(keys), s.input(values), mask ? s.input(*mask, -3, 3) : Value()},
        {{"scale", 0.7}});
  }

  Shape queries;
  Shape keys;
  Shape values;
  std::optional<Shape> mask = {};
};

TEST_P(Cpu, Attends) {
  expect_each<Attention>({{{1, 1}, {1, 1}, {1, 1}},
                          {{5, 3}, {7, 3}, {7, 2}},
                          {{2, 3, 1, 8}, {2, 3, 33, 8}, {2, 3, 33, 17}},
                          {{2, 3, 5, 4}, {2, 1, 6, 4}, {6, 1}},
                          {{5, 4}, {6, 4}, {3, 6, 2}},
                          {{1, 101, 9}, {1, 70, 9}, {1, 70, 67}, Shape{101, 70}},
                          {{2, 520}, {3, 520}, {3, 4}},
                          {{2, 4}, {1100, 4}, {1100, 3}},
                          {{1, 4}, {1, 4}, {6, 3}, Shape{5, 6}},
                          {{5, 0}, {6, 0}, {6, 3}, Shape{6}},
                          {{5, 4}, {0, 4}, {0, 3}},
                          {{0, 4}, {6, 4}, {6, 3}},
                          {{5, 4}, {6, 4}, {6, 0}},
                          {{0, 5, 4}, {0, 6, 4}, {0, 6, 3}}},
                         "cpu:attention");
}

TEST_P(Cpu, AttendsUnderEachFormOfMask) {
  std::vector<Attention> table;
  for (const Shape& mask : {Shape{}, Shape{19}, Shape{5, 1}, Shape{5, 19}, Shape{3, 1, 19},
                            Shape{2, 1, 1, 19}, Shape{2, 3, 5, 19}, Shape{4, 1, 1, 5, 1}}) {
    table.push_back({{2, 3, 5, 4}, {2, 3, 19, 4}, {2, 3, 19, 6}, mask});
  }
  expect_each(table, "cpu:attention");
}

TEST_P(Cpu, AttendsUnderInfiniteMasks) {
  constexpr float hidden = -std::numeric_limits<float>::infinity();
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const Tensor mask = floats({4, 2}, {0, hidden, hidden, hidden, lowest, 0, lowest, lowest});
  EXPECT_TRUE(test_case([&](TestGraph& s) {
                return s.add("attention",
                             {s.input({4, 3}), s.input({2, 3}), s.input({2, 5}), s.feed(mask)});
              }).becomes({"cpu:attention"}));
}

TEST_P(Cpu, AttendsThroughEveryPermutation) {
  Shape order{0, 1, 2, 3};
  do {
    const auto body = [&](TestGraph& s) {
      const auto operand = [&] { return permuted(s.input({3, 3, 3, 3}), order); };
      return permuted(s.add("attention", {operand(), operand(), operand(), s.input({3, 1, 1, 3})}),
                      order);
    };
    EXPECT_TRUE(test_case(body).runs("permute", order.back() == 3 ? 0 : 2)) << list_text(order);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_P(Cpu, GivesEachReaderOfAttentionItsOwnLayout) {
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value heads = s.fetch(Attention{{2, 3, 5, 4}, {2, 3, 6, 4}, {2, 3, 6, 7}}(s));
                s.fetch(permuted(heads, {1, 2, 0, 3}));
                return permuted(heads, {0, 2, 1, 3});
              }).runs("cpu:attention"));
}

}  // namespace
}  // namespace opdock::test
