// Convolutions that take Winograd's algorithm along one axis, and their near misses.
#include <cmath>

#include "backends/cpu/cpu_fixture.hpp"
#include "long_filter.hpp"

namespace opdock::test {
namespace {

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

}  // namespace
}  // namespace opdock::test
