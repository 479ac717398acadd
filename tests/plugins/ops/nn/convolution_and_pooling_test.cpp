#include "support/single_op.hpp"

namespace opdock::test {
namespace {

/// One image of one channel, with one spatial axis.
Tensor line_of(const std::vector<float>& values) {
  return floats({1, 1, static_cast<std::int64_t>(values.size())}, values);
}

TEST(Convolution, PlacesItsWindow) {
  const std::vector<Tensor> inputs{line_of({1, 2, 3, 4}), line_of({1, 10})};
  const auto convolves = [&](const Properties& attributes, const std::vector<float>& expected) {
    return onnx("Conv", 11, attributes).gives(inputs, line_of(expected));
  };
  EXPECT_TRUE(convolves({}, {21, 32, 43}));
  EXPECT_TRUE(convolves({{"auto_pad", "VALID"}, {"strides", Shape{2}}}, {21, 43}));
  EXPECT_TRUE(convolves({{"dilations", Shape{2}}}, {31, 42}));
  EXPECT_TRUE(convolves({{"pads", Shape{2, 1}}}, {0, 10, 21, 32, 43, 4}));
  EXPECT_TRUE(convolves({{"auto_pad", "SAME_UPPER"}}, {21, 32, 43, 4}));
  EXPECT_TRUE(convolves({{"auto_pad", "SAME_LOWER"}}, {10, 21, 32, 43}));
  EXPECT_TRUE(convolves({{"auto_pad", "SAME_LOWER"}, {"strides", Shape{3}}}, {10, 43}));
}

TEST(Convolution, KeepsGroupsApartAndAddsTheBias) {
  EXPECT_TRUE(
      onnx("Conv", 11, {{"group", 2}})
          .gives({counting({2, 4, 1, 1}), floats({2, 2, 1, 1}, {1, 2, 3, 4}), vec({100, 200})},
                 floats({2, 2, 1, 1}, {102, 218, 114, 246})));
  EXPECT_TRUE(op("convolution").gives({counting({0, 1, 3}), line_of({1, 1})}, counting({0, 1, 2})));
}

TEST(Convolution, SizesSamePaddingFromTheDilatedWindow) {
  const std::vector<Tensor> inputs{noise({1, 1, 22, 27}, 1), noise({1, 1, 3, 3}, 2)};
  const Tensor expected =
      onnx("Conv", 11, {{"dilations", Shape{2, 2}}, {"pads", Shape{2, 2, 2, 2}}}).result(inputs);
  EXPECT_EQ(expected.shape(), (Shape{1, 1, 22, 27}));
  EXPECT_TRUE(onnx("Conv", 11, {{"dilations", Shape{2, 2}}, {"auto_pad", "SAME_UPPER"}})
                  .gives(inputs, expected));
}

TEST(Convolution, PadsEachAxisByItsOwnSettings) {
  const std::vector<Tensor> inputs{noise({1, 2, 5, 5}, 1), noise({3, 2, 2, 2}, 2)};
  for (const auto& [dilations, pads] :
       {std::pair{Shape{1, 2}, Shape{0, 1, 1, 1}}, std::pair{Shape{2, 1}, Shape{1, 0, 1, 1}}}) {
    EXPECT_TRUE(
        op("convolution", {{"dilations", dilations}, {"padding", "same_upper"}})
            .gives(inputs,
                   op("convolution", {{"dilations", dilations}, {"pads", pads}}).result(inputs)));
  }
}

TEST(Convolution, AgreesWithPoolingInThreeDimensions) {
  const Tensor x = noise({2, 1, 7, 9, 11}, 3);
  Properties settings{{"window", Shape{2, 1, 4}},
                      {"strides", Shape{1, 2, 3}},
                      {"dilations", Shape{3, 1, 2}},
                      {"pads", Shape{1, 0, 2, 0, 0, 3}}};
  const SingleOp convolution = op("convolution", settings);
  settings.insert(settings.end(), {{"kind", "average"}, {"count_padding", true}});
  EXPECT_TRUE(
      convolution.gives({x, filled({1, 1, 2, 1, 4}, 0.125)}, op("pool", settings).result({x})));
}

TEST(Convolution, RefusesWhatDoesNotFit) {
  const Tensor x = counting({1, 2, 4});
  const Tensor w = counting({3, 2, 2});
  EXPECT_TRUE(onnx("Conv", 11, {{"strides", Shape{0}}}).refuses({x, w}, "strides"));
  EXPECT_TRUE(onnx("Conv", 11, {{"pads", Shape{1}}}).refuses({x, w}, "pads must have 2"));
  EXPECT_TRUE(onnx("Conv", 11, {{"kernel_shape", Shape{3}}}).refuses({x, w}, "the window is [3]"));
  EXPECT_TRUE(onnx("Conv", 11, {{"group", 2}}).refuses({x, w}, "has 2 channels"));
  EXPECT_TRUE(onnx("Conv", 11, {{"dilations", Shape{4}}}).refuses({x, w}, "spans 5 cells"));
  EXPECT_TRUE(onnx("Conv", 11, {{"auto_pad", "SAME"}}).refuses({x, w}, "SAME"));
  EXPECT_TRUE(onnx("Conv", 11).refuses({x, w, vec({1, 2})}, "bias"));
}

TEST(Pool, MaximumIgnoresPadding) {
  const Properties padded{{"kernel_shape", Shape{2}}, {"pads", Shape{1, 1}}};
  for (const DType dtype : {DType::float32, DType::float16, DType::int8}) {
    EXPECT_TRUE(
        onnx("MaxPool", 12, padded)
            .gives({line_of({-3, -1, -2}).cast(dtype)}, line_of({-3, -1, -1, -2}).cast(dtype)));
  }
  EXPECT_TRUE(onnx("MaxPool", 12, {{"kernel_shape", Shape{2, 2}}, {"dilations", Shape{2, 1}}})
                  .gives({counting({1, 1, 3, 3})}, floats({1, 1, 1, 2}, {7, 8})));
}

TEST(Pool, CeilModeAddsNoEmptyWindow) {
  const Properties attributes{{"kernel_shape", Shape{3, 3, 3}},
                              {"strides", Shape{3, 3, 3}},
                              {"pads", Shape{1, 1, 1, 1, 1, 1}},
                              {"ceil_mode", 1}};
  for (const char* name : {"MaxPool", "AveragePool"}) {
    EXPECT_TRUE(
        onnx(name, 19, attributes).gives({filled({1, 2, 3, 6, 5}, 1)}, filled({1, 2, 2, 3, 2}, 1)));
  }
}

TEST(Pool, AverageCountsPaddingOnlyIfAsked) {
  const Tensor ones = filled({1, 1, 4, 4}, 1);
  EXPECT_TRUE(onnx("AveragePool", 11, {{"kernel_shape", Shape{3, 3}}, {"auto_pad", "SAME_UPPER"}})
                  .gives({ones}, ones));
  // The last window overhangs the padding by a cell, which does not count.
  EXPECT_TRUE(onnx("AveragePool", 19,
                   {{"kernel_shape", Shape{3}},
                    {"strides", Shape{2}},
                    {"pads", Shape{1, 1}},
                    {"ceil_mode", 1},
                    {"count_include_pad", 1}})
                  .gives({line_of({6, 6, 6, 6})}, line_of({4, 6, 3})));
}

TEST(Reduce, PoolsWholeChannels) {
  const Tensor x = counting({1, 2, 2, 2});
  EXPECT_TRUE(onnx("GlobalAveragePool", 22).gives({x}, floats({1, 2, 1, 1}, {1.5, 5.5})));
  EXPECT_TRUE(onnx("GlobalMaxPool", 22).gives({x}, floats({1, 2, 1, 1}, {3, 7})));
}

TEST(MaxUnpool, UndoesThePoolingOfAnOddSize) {
  const Properties window{{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}};
  const Tensor maxima = floats({1, 2, 1, 1}, {4, 13});
  const Tensor indices = integers({1, 2, 1, 1}, {4, 13});
  EXPECT_TRUE(onnx("MaxPool", 12, window).gives_all({counting({1, 2, 3, 3})}, {maxima, indices}));
  const SingleOp unpool = onnx("MaxUnpool", 11, window);
  EXPECT_TRUE(
      unpool.gives({maxima, indices, list({1, 2, 3, 3})},
                   floats({1, 2, 3, 3}, {0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 13, 0, 0, 0, 0})));
  EXPECT_TRUE(unpool.refuses({maxima, indices}, "out of range"));
}

TEST(LpPool, SumsAnOverhangingWindowAsItIs) {
  EXPECT_TRUE(onnx("LpPool", 18,
                   {{"kernel_shape", Shape{2}}, {"strides", Shape{2}}, {"ceil_mode", 1}, {"p", 1}})
                  .gives({floats({1, 1, 3}, {1, -2, 4})}, floats({1, 1, 2}, {3, 4})));
}

TEST(Pools, RoundUpWithValidPaddingInCeilMode) {
  const Properties window{
      {"kernel_shape", Shape{2}}, {"strides", Shape{2}}, {"auto_pad", "VALID"}, {"ceil_mode", 1}};
  const Tensor x = floats({1, 1, 3}, {3, 4, 7});
  EXPECT_TRUE(onnx("MaxPool", 22, window).gives({x}, floats({1, 1, 2}, {4, 7})));
  EXPECT_TRUE(onnx("AveragePool", 22, window).gives({x}, floats({1, 1, 2}, {3.5, 7})));
  EXPECT_TRUE(onnx("LpPool", 22, window).gives({x}, floats({1, 1, 2}, {5, 7})));
}

TEST(Pools, RefuseAGlobalOneWithoutAnImage) {
  for (const char* name : {"GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"}) {
    EXPECT_TRUE(onnx(name, 22).refuses({counting({2, 2})}, "size..."));
  }
}

TEST(CausalConvolution, RefusesAStateOfAnotherLength) {
  EXPECT_TRUE(onnx("CausalConvWithState", 27)
                  .refuses({filled({1, 1, 4}, 1), filled({1, 1, 3}, 1), {}, filled({1, 1, 1}, 1)},
                           "[1, 1, 1]", 2));
}

TEST(ConvolutionWeightGradient, SumsEachTapOverThePositions) {
  EXPECT_TRUE(op("convolution_weight_gradient", {{"window", Shape{2}}})
                  .gives({floats({1, 1, 3}, {1, 2, 3}), floats({1, 1, 2}, {1, 10})},
                         floats({1, 1, 2}, {21, 32})));
}

TEST(MaxPoolGradient, AddsUpWhereWindowsShareAMaximum) {
  EXPECT_TRUE(op("max_pool_gradient", {{"window", Shape{2}}})
                  .gives({floats({1, 1, 4}, {1, 3, 2, 0}), floats({1, 1, 3}, {1, 10, 100})},
                         floats({1, 1, 4}, {0, 11, 100, 0})));
}

}  // namespace
}  // namespace opdock::test
