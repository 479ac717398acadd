// A convolution that is fused with the depthwise one after it, and depthwise rows.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct MobileBlock {
  Value operator()(TestGraph& s) const {
    const Value x = s.hostile_input(input);
    Shape filters{channels, input[1]};
    filters.append(expansion_window);
    Value y = s.add("convolution", {x, s.weight(filters), s.weight({channels})}, expansion);
    y = y.apply(activation);
    Properties properties = depthwise;
    properties.push_back({"groups", channels});
    const Value taps = s.weight({channels, 1, window[0], window[1]});
    return s.add("convolution", {shares ? s.share(y) : y, taps}, properties).apply(activation);
  }

  Shape input;
  std::int64_t channels;
  Shape window;
  Properties depthwise = {{"padding", "same_upper"}};
  const char* activation = "relu";
  Shape expansion_window{1, 1};
  Properties expansion = {};
  bool shares = false;
};

const std::vector<MobileBlock> mobile_blocks{
    {{2, 3, 14, 14}, 70, {3, 3}},
    {{1, 2, 45, 31}, 17, {5, 5}, {{"pads", Shape{2, 2, 2, 2}}, {"strides", Shape{2, 2}}}, "silu"},
    {{1, 4, 40, 9},
     96,
     {3, 3},
     {{"pads", Shape{0, 0, 1, 1}}, {"strides", Shape{2, 2}}},
     "hardswish"},
    {{1, 2, 7, 5}, 8, {7, 7}},
    {{1, 2, 60, 16}, 5, {2, 7}, {{"strides", Shape{5, 2}}, {"dilations", Shape{3, 1}}}},
    {{1, 2, 3, 3}, 5, {3, 3}, {{"pads", Shape{9, 12, 9, 12}}}},
    {{1, 2, 4, 230}, 5, {3, 3}},
    {{2, 3, 21, 19},
     32,
     {3, 3},
     {},
     "silu",
     {3, 3},
     {{"pads", Shape{1, 1, 1, 1}}, {"strides", Shape{2, 2}}}}};

TEST_P(Cpu, ExpandsRowsForADepthwiseConvolution) {
  for (MobileBlock block : mobile_blocks) {
    SCOPED_TRACE(message(block.input, block.window));
    if (GetParam().instructions == "baseline") {
      block.activation = "leakyrelu";  // With one lane, the backend leaves the others.
    }
    EXPECT_TRUE(test_case(block).runs("cpu:expanded_depthwise"));
    block.shares = true;
    EXPECT_TRUE(test_case(block).runs("cpu:depthwise"));
  }
}

TEST_P(Cpu, LeavesOtherDepthwiseWindowsApart) {
  expect_each<MobileBlock>({{{1, 2, 9, 9}, 5, {3, 4}},
                            {{1, 2, 9, 9}, 5, {3, 3}, {{"dilations", Shape{1, 2}}}},
                            {{1, 2, 9, 9}, 5, {3, 3}, {{"strides", Shape{1, 3}}}}},
                           "cpu:depthwise");
}

}  // namespace
}  // namespace opdock::test
