// Convolutions that take Winograd's algorithm along one axis, and their near misses.
#include <cmath>

#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct LongFilter {
  Value operator()(TestGraph& s) const { return on(s, s.input(input)); }

  Value on(TestGraph& s, Value x) const {
    Shape weights{outputs, input[1]};
    weights.append(size);
    return s.add("convolution", {x, s.weight(weights, -0.1F, 0.1F), s.weight({outputs})},
                 properties);
  }

  Shape input;
  Shape size;
  Properties properties = {};
  std::int64_t outputs = 35;
};

TEST_P(Cpu, ConvolvesLinesWithFiltersOfEveryLength) {
  std::vector<LongFilter> filters;
  for (const std::int64_t taps : {3, 4, 5, 6, 7, 8, 9, 11, 13, 29}) {
    filters.push_back({{1, 33, 120 + taps}, {taps}, {{"pads", Shape{taps / 2, 1}}}});
  }
  expect_each(filters, "cpu:convolution");
}

TEST_P(Cpu, ConvolvesLinesOfDilatedAndTwoDimensionalWindows) {
  const Property same = "same_upper";
  expect_each<LongFilter>(
      {{{2, 32, 101}, {7}, {{"dilations", Shape{3}}, {"padding", same}}, 70},
       {{1, 32, 187}, {3}, {{"dilations", Shape{12}}, {"pads", Shape{30, 2}}}},
       {{2, 32, 90, 1}, {5, 1}},
       {{1, 32, 23, 7}, {7, 2}, {{"padding", same}}},
       {{1, 32, 9, 23}, {5, 5}, {{"strides", Shape{2, 1}}, {"pads", Shape{2, 1, 0, 3}}}},
       {{1, 32, 24, 9}, {3, 3}, {{"strides", Shape{1, 2}}}},
       {{2, 32, 15, 16}, {3, 3}, {{"dilations", Shape{2, 2}}, {"padding", same}}},
       {{1, 32, 70}, {5}},
       {{0, 32, 100}, {5}}},
      "cpu:convolution");
}

TEST_P(Cpu, ConvolvesLongLinesInSlabs) {
  for (const LongFilter& filter :
       {LongFilter{{2, 32, 8500}, {3}, {{"dilations", Shape{5}}, {"pads", Shape{5, 5}}}, 32},
        LongFilter{{3, 32, 150, 110}, {2, 3}, {{"strides", Shape{2, 1}}}, 32}}) {
    const Body body = [&](TestGraph& s) { return filter.on(s, s.hostile_input(filter.input)); };
    EXPECT_TRUE(matches(test_case(body).run().outputs.at("output0"),
                        TestCase(plain_runtime(), body).run().outputs.at("output0")));
  }
}

TEST_P(Cpu, FusesTheEpilogueOfWinogradLines) {
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value y = LongFilter{{1, 32, 111}, {5}, {{"dilations", Shape{2}}}, 67}(s);
                return (y + s.input({1, 67, 103})).apply("relu").apply("tanh");
              }).runs("cpu:tanh", 0));
}

TEST_P(Cpu, KeepsAnOutlierInsideTheWindowsOfALine) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const LongFilter& filter : {LongFilter{{1, 32, 300}, {3}}, LongFilter{{1, 32, 300}, {9}},
                                   LongFilter{{1, 32, 300}, {6}, {{"dilations", Shape{2}}}},
                                   LongFilter{{1, 32, 30, 10}, {5, 2}}}) {
    for (const float outlier : {-9999.0F, 1e12F, 9.97e36F, -infinity, std::nanf("")}) {
      const Tensor signal = noise(filter.input, 1);
      for (std::int64_t step = 0; step < 8; ++step) {
        signal.data<float>()[(step * 300) + (step * 41)] = outlier;
      }
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    return filter.on(s, s.feed(signal)).apply("leakyrelu");
                  }).agrees())
          << outlier << " in a window of " << to_string(filter.size);
    }
  }
}

TEST_P(Cpu, KeepsTheSilenceOfALineExact) {
  const Tensor signal = noise({1, 32, 200}, 1);
  for (std::int64_t channel = 0; channel < 32; ++channel) {
    std::fill_n(signal.data<float>() + (channel * 200) + 61, 30, 0.0F);
  }
  const Tensor result = test_case([&](TestGraph& s) {
                          return s.add("convolution", {s.feed(signal), s.weight({32, 32, 7})});
                        })
                            .run()
                            .outputs.at("output0");
  for (std::int64_t index = 0; index < result.size(); ++index) {
    EXPECT_EQ(result.data<float>()[index] == 0, index % 194 >= 61 && index % 194 < 85) << index;
  }
}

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
