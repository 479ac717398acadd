// Fused attention.
#include <optional>

#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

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
                          {{7, 520}, {3, 520}, {3, 270}},
                          {{70, 4}, {601, 4}, {601, 3}, Shape{601}},
                          {{9, 4}, {512, 4}, {512, 3}, Shape{9, 512}},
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

TEST_P(Cpu, AttendsWhereWholeBlocksOfKeysAreHidden) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Tensor mask = noise({6, 700}, 1, -40, 40);
  const std::span<float> offsets = mask.values<float>();
  std::ranges::fill(offsets.subspan(0, 650), -infinity);
  std::ranges::fill(offsets.subspan(703, 697 + 700), -infinity);
  offsets[2100 + 5] = std::numeric_limits<float>::quiet_NaN();
  offsets[2800 + 400] = infinity;
  const Tensor values = noise({700, 3}, 2);
  values.data<float>()[1] = infinity;
  for (const bool drops_nans : {false, true}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return s.add("attention",
                               {s.input({6, 3}), s.input({700, 3}), s.feed(values), s.feed(mask)},
                               {{"drop_nans", drops_nans}});
                }).becomes({"cpu:attention"}));
  }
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
