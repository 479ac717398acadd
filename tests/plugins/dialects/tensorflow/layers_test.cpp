// TensorFlow's windows, normalisations, cells and image ops.
#include <cmath>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

/// An image of one row and one channel.
Tensor row(const std::vector<float>& cells) { return floats({1, 1, std::ssize(cells), 1}, cells); }

Properties window(const Shape& size, const Shape& strides, const char* padding) {
  return {{"ksize", size}, {"strides", strides}, {"padding", padding}};
}

TEST(Conv2D, PadsEachAxisForItsOwnDilation) {
  const Tensor x = noise({1, 5, 5, 2}, 1);
  const Tensor filter = noise({2, 2, 2, 3}, 2);
  const Shape ones{1, 1, 1, 1};
  const Tensor padded = tensorflow("Pad").result({x, integers({4, 2}, {0, 0, 0, 1, 1, 1, 0, 0})});
  const auto convolution = [&](const char* padding) {
    return tensorflow("Conv2D",
                      {{"strides", ones}, {"dilations", Shape{1, 1, 2, 1}}, {"padding", padding}});
  };
  const Tensor expected = convolution("VALID").result({padded, filter});
  EXPECT_EQ(expected.shape(), (Shape{1, 5, 5, 3}));
  EXPECT_TRUE(convolution("SAME").gives({x, filter}, expected));

  const auto moved = [](const Tensor& tensor, const std::vector<std::int64_t>& order) {
    return tensorflow("Transpose").result({tensor, list(order)});
  };
  const SingleOp swapped = tensorflow("Conv2D", {{"strides", ones},
                                                 {"dilations", Shape{1, 1, 2, 1}},
                                                 {"padding", "SAME"},
                                                 {"data_format", "NCHW"}});
  EXPECT_TRUE(swapped.gives({moved(x, {0, 3, 2, 1}), moved(filter, {1, 0, 2, 3})},
                            moved(expected, {0, 3, 2, 1})));
}

TEST(Conv2D, GroupsTheChannelsThatItsFilterDoesNotSpan) {
  const Model model = tuned_runtime().build([](Graph graph) {
    const Values inputs{graph.add_input("x", Type(DType::float32, {unknown_dim, 1, 1, 2})),
                        graph.constant(floats({1, 1, 1, 2}, {10, 100}))};
    const Properties attributes{{"strides", Shape{1, 1, 1, 1}}, {"padding", "VALID"}};
    graph.add_output(
        "y", graph.add_foreign({"tensorflow", "", "Conv2D", 0, "y"}, inputs, attributes, 1)[0]);
  });
  EXPECT_TRUE(matches(model.run({{"x", floats({1, 1, 1, 2}, {2, 3})}}).at("y"),
                      floats({1, 1, 1, 2}, {20, 300})));
}

TEST(Conv2DBackpropFilter, SumsEachTapOverThePositions) {
  EXPECT_TRUE(
      tensorflow("Conv2DBackpropFilter", {{"strides", Shape{1, 1, 1, 1}}, {"padding", "SAME"}})
          .gives({row({1, 2, 3}), int32s({1, 2, 1, 1}), row({1, 10, 100})},
                 floats({1, 2, 1, 1}, {321, 32})));
}

TEST(AvgPool, LeavesThePaddingOutOfItsDivisor) {
  const Tensor ones = filled({1, 4, 4, 1}, 1);
  EXPECT_TRUE(
      tensorflow("AvgPool", window({1, 3, 3, 1}, {1, 1, 1, 1}, "SAME")).gives({ones}, ones));
}

TEST(MaxPool, PoolsChannelsButNotTheBatch) {
  EXPECT_TRUE(tensorflow("MaxPool", window({1, 1, 1, 2}, {1, 1, 1, 2}, "VALID"))
                  .gives({counting({1, 1, 1, 4})}, floats({1, 1, 1, 2}, {1, 3})));
  EXPECT_TRUE(tensorflow("MaxPool", window({2, 1, 1, 1}, {1, 1, 1, 1}, "VALID"))
                  .refuses({counting({2, 1, 1, 1})}, "for the batch"));
}

TEST(MaxPoolWithArgmax, NamesTheFirstOfEqualCells) {
  EXPECT_TRUE(
      tensorflow("MaxPoolWithArgmax", window({1, 1, 3, 1}, {1, 1, 1, 1}, "SAME"))
          .gives_all({row({-2, -2, -1})}, {row({-2, -1, -1}), integers({1, 1, 3, 1}, {0, 2, 2})}));
}

TEST(Dilation2D, IgnoresThePadding) {
  const Shape ones{1, 1, 1, 1};
  EXPECT_TRUE(tensorflow("Dilation2D", {{"strides", ones}, {"rates", ones}, {"padding", "SAME"}})
                  .gives({row({-5, -7}), floats({1, 2, 1}, {1, 4})}, row({-3, -6})));
}

TEST(FusedBatchNorm, TrainsByDefaultAndReportsTheUnbiasedVariance) {
  EXPECT_TRUE(tensorflow("FusedBatchNormV3")
                  .gives_all({row({1, 5}), vec({2}), vec({10}), vec({}), vec({})},
                             {row({8, 12}), vec({3}), vec({8})}));
}

TEST(BiasAdd, RefusesABiasThatOnlyBroadcasts) {
  const Model model = plain_runtime().build([](Graph graph) {
    graph.add_output("y", graph.add("tensorflow.BiasAdd",
                                    {graph.constant(counting({2, 3})), graph.constant(vec({1}))}));
  });
  EXPECT_THAT(error_of([&] { model.run({}); }), testing::HasSubstr("must have shapes"));
}

TEST(BlockLSTM, GivesZerosBeyondItsLength) {
  const Tensor state = filled({1, 1}, 4);
  const Tensor unused = vec({0});
  const auto steps = [](float first) { return floats({2, 1, 1}, {first, 0}); };
  EXPECT_TRUE(tensorflow("BlockLSTMV2")
                  .gives_all({int64_scalar(1), counting({2, 1, 1}), state, state, filled({2, 4}, 0),
                              unused, unused, unused, vec({0, 0, 100, 0})},
                             {steps(0.5F), steps(2.5F)}));
}

TEST(ResizeBilinear, HonoursItsFlags) {
  const std::vector<Tensor> inputs{row({0, 4}), int32s({1, 4})};
  const NamedProperty centres{"half_pixel_centers", true};
  const NamedProperty corners{"align_corners", true};
  EXPECT_TRUE(tensorflow("ResizeBilinear", {centres}).gives(inputs, row({0, 1, 3, 4})));
  EXPECT_TRUE(tensorflow("ResizeBilinear").gives(inputs, row({0, 2, 4, 4})));
  EXPECT_TRUE(tensorflow("ResizeBilinear", {corners}).gives(inputs, row({0, 4.F / 3, 8.F / 3, 4})));
  EXPECT_TRUE(tensorflow("ResizeBilinear", {centres, corners}).refuses(inputs, "combined"));
}

TEST(ResizeNearestNeighbor, RoundsTiesUpBetweenAlignedCorners) {
  EXPECT_TRUE(tensorflow("ResizeNearestNeighbor", {{"align_corners", true}})
                  .gives({row({0, 4}), int32s({1, 3})}, row({0, 4, 4})));
}

TEST(ResizeArea, WeighsCellsByTheirShare) {
  EXPECT_TRUE(tensorflow("ResizeArea").gives({row({0, 3, 6}), int32s({1, 2})}, row({1, 5})));
}

TEST(CropAndResize, ExtrapolatesAndChecksItsImageIndex) {
  const SingleOp crop = tensorflow("CropAndResize", {{"extrapolation_value", -1.0}});
  const Tensor box = floats({1, 4}, {0, 0.5F, 1, 1.5F});
  EXPECT_TRUE(crop.gives({row({0, 4}), box, int32s({0}), int32s({1, 3})}, row({2, 4, -1})));
  EXPECT_TRUE(crop.refuses({row({0, 4}), box, int32s({1}), int32s({1, 3})}, "names image 1"));
}

TEST(NonMaxSuppression, LowersScoresWithASigmaAndElseRemovesBoxes) {
  std::vector<Tensor> inputs{floats({2, 4}, {0, 0, 1, 1, 1, 1, 0, 0}), vec({0.5F, 1}),
                             Tensor::of(std::int32_t{3}), Tensor::of(0.5F), Tensor::of(0.0F)};
  EXPECT_TRUE(tensorflow("NonMaxSuppressionV4", {{"pad_to_max_output_size", true}})
                  .gives_all(inputs, {int32s({1, 0, 0}), Tensor::of(std::int32_t{1})}));
  inputs.push_back(Tensor::of(0.5F));
  EXPECT_TRUE(tensorflow("NonMaxSuppressionV5")
                  .gives_all(inputs, {int32s({1, 0}), vec({1, 0.5F * std::exp(-1.0F)})}));
}

}  // namespace
}  // namespace opdock::test
