// The forms of direct convolution: regions without padding, narrow groups, and very few outputs.
#include "backends/cpu/cpu_fixture.hpp"
#include "long_filter.hpp"

namespace opdock::test {
namespace {

TEST_P(Cpu, SkipsTheTapsThatFallInThePadding) {
  const auto dilated = [](std::int64_t by) {
    return Properties{{"dilations", Shape{by, by}}, {"pads", Shape{by, by, by, by}}};
  };
  const std::vector<LongFilter> filters{
      {{2, 5, 16, 14}, {3, 3}, dilated(6)},
      {{1, 40, 16, 16}, {3, 3}, dilated(12)},
      {{1, 600, 6, 5}, {3, 3}, dilated(9)},
      {{3, 7, 1, 1}, {3, 3}, dilated(1)},
      {{2, 7, 1, 40}, {5, 3}, {{"pads", Shape{2, 1, 2, 1}}, {"strides", Shape{1, 2}}}},
      {{2, 7, 9, 8}, {1, 1}, {{"pads", Shape{7, 9, 8, 0}}}},
      {{1, 3, 4, 9, 2}, {3, 2, 3}, {{"dilations", Shape{5, 1, 3}}, {"padding", "same_lower"}}}};
  expect_each(filters, "cpu:convolution");
  EXPECT_TRUE(test_case([&](TestGraph& s) {
                return (filters.front()(s) + s.input({2, 35, 16, 14})).apply("tanh");
              }).runs("cpu:tanh", 0));
}

TEST_P(Cpu, ConvolvesInNarrowGroups) {
  for (const std::int64_t size : {2, 3, 4, 8}) {
    for (const char* op : {"convolution", "transposed_convolution"}) {
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    const Values inputs{s.hostile_input({2, 5 * size, 7, 9}),
                                        s.weight({5 * size, size, 3, 2}), s.weight({5 * size})};
                    return s
                        .add(op, inputs,
                             {{"groups", 5}, {"strides", Shape{1, 2}}, {"pads", Shape{1, 0, 1, 1}}})
                        .apply("leakyrelu");
                  }).runs(message("cpu:", op)))
          << op << " in groups of " << size;
    }
  }
}

TEST_P(Cpu, ConvolvesToVeryFewChannels) {
  std::vector<LongFilter> filters;
  for (std::int64_t outputs = 1; outputs <= 5; ++outputs) {
    filters.push_back({{2, 19, 13, 21}, {3, 3}, {{"padding", "same_upper"}}, outputs});
    filters.push_back({{1, 32, 4000}, {3}, {{"pads", Shape{1, 2}}}, outputs});
    filters.push_back({{1, 32, 250}, {7}, {{"dilations", Shape{2}}}, outputs});
  }
  expect_each(filters, "cpu:convolution");
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value y = s.add("transposed_convolution",
                                      {s.hostile_input({2, 24, 9, 5}), s.weight({24, 3, 4, 4})},
                                      {{"strides", Shape{2, 2}}});
                return (y + s.input({2, 3, 20, 12})).apply("relu").apply("sigmoid");
              }).runs("cpu:sigmoid", 0));
}

}  // namespace
}  // namespace opdock::test
