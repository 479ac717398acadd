// conv1d, conv2d, depthwise_conv2d and deconv2d, by name and from both frameworks.
#include <opdock/deconv2d_config.hpp>

#include "support/nd4j_examples.hpp"

namespace opdock::test {
namespace {

Tensor reordered(const Tensor& x, const Shape& order) {
  return op("permute", {{"order", order}}).result({x});
}
Tensor to_nhwc(const Tensor& x) { return reordered(x, {0, 2, 3, 1}); }
Tensor to_filter(const Tensor& weights) { return reordered(weights, {2, 3, 1, 0}); }
Tensor one_row(const std::vector<float>& values) {
  return floats({1, 1, 1, std::ssize(values)}, values);
}

Tensor convolved(const Tensor& x, const Tensor& w, const Properties& properties) {
  return op("convolution", properties).result({x, w});
}

TEST(Nd4jConvolution, EveryLayoutGivesTheOneConvolution) {
  const Tensor x = noise({2, 3, 6, 7}, 1);
  const Tensor w = noise({4, 3, 2, 3}, 2);
  const Tensor bias = noise({4}, 3);
  const Tensor z =
      op("convolution",
         {{"strides", Shape{2, 1}}, {"dilations", Shape{1, 2}}, {"pads", Shape{1, 2, 1, 2}}})
          .result({x, w, bias});
  const auto conv2d = [](const NamedProperty& layout) {
    return op("conv2d", {{"kw", 3}, {"sy", 2}, {"dw", 2}, {"ph", 1}, {"pw", 2}, layout});
  };
  EXPECT_TRUE(conv2d({"dataFormat", "NCHW"}).gives({x, to_filter(w), bias}, z));
  EXPECT_TRUE(conv2d({"weightsFormat", 1}).gives({x, w, bias}, z));
  EXPECT_TRUE(conv2d({"weightsFormat", 2}).gives({x, to_nhwc(w), bias}, z));
  EXPECT_TRUE(conv2d({"dataFormat", "nhwc"}).gives({to_nhwc(x), to_filter(w), bias}, to_nhwc(z)));
  EXPECT_TRUE(conv2d({"isNHWC", true}).gives({to_nhwc(x), to_filter(w), bias}, to_nhwc(z)));
  EXPECT_TRUE(conv2d({"kh", 3}).refuses({x, to_filter(w)}, "the window is [3, 3]"));
  EXPECT_TRUE(op("conv2d").refuses({noise({3, 6, 7}, 1), to_filter(w)}, "must have rank 4"));
}

TEST(Nd4jConvolution, OneAxis) {
  const std::vector<float> x{1, 2, 3, 4, 5};
  const Tensor w = floats({2, 1, 1}, {1, 10});
  EXPECT_TRUE(op("conv1d", {{"k", 2}, {"s", 2}, {"p", 1}})
                  .gives({floats({1, 1, 5}, x), w}, floats({1, 1, 3}, {10, 32, 54})));
  EXPECT_TRUE(op("conv1d", {{"d", 2}, {"p", 3}, {"isSameMode", true}, {"dataFormat", "NHWC"}})
                  .gives({floats({1, 5, 1}, x), w}, floats({1, 5, 1}, {20, 31, 42, 53, 4})));
  EXPECT_TRUE(
      onnx("Conv", 11,
           {{"kernel_shape", Shape{2}},
            {"strides", Shape{2}},
            {"dilations", Shape{2}},
            {"pads", Shape{1, 0}}})
          .gives({floats({1, 1, 5}, x), floats({1, 1, 2}, {1, 10})}, floats({1, 1, 2}, {20, 42})));
}

TEST(Nd4jConvolution, DepthwiseKeepsTheFiltersOfAChannelTogether) {
  const Tensor x = floats({1, 2, 1, 1}, {1, 10});
  const Tensor filter = floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Tensor w = floats({4, 1, 1, 1}, {1, 2, 3, 4});
  const Tensor z = floats({1, 4, 1, 1}, {1, 2, 30, 40});
  EXPECT_TRUE(op("depthwise_conv2d").gives({x, filter}, z));
  EXPECT_TRUE(op("depthwise_conv2d", {{"weightsFormat", "OIYX"}}).gives({x, w}, z));
  EXPECT_TRUE(onnx("Conv", 11, {{"group", 2}}).gives({x, w}, z));
  EXPECT_TRUE(onnx("Conv", 11).refuses({x, w}, "channels"));
  EXPECT_TRUE(
      tensorflow("DepthwiseConv2dNative", {{"strides", Shape{1, 1, 1, 1}}, {"padding", "VALID"}})
          .gives({to_nhwc(x), filter}, to_nhwc(z)));
}

TEST(Nd4jConvolution, OnnxPutsOddPaddingAtEitherEnd) {
  const std::vector<Tensor> inputs{one_row({1, 2}), one_row({1, 10})};
  EXPECT_TRUE(onnx("Conv", 11, {{"auto_pad", "SAME_UPPER"}}).gives(inputs, one_row({21, 2})));
  EXPECT_TRUE(onnx("Conv", 11, {{"auto_pad", "SAME_LOWER"}}).gives(inputs, one_row({10, 21})));
  EXPECT_TRUE(onnx("Conv", 11, {{"auto_pad", "VALID"}}).gives(inputs, one_row({21})));
  EXPECT_TRUE(
      onnx("Conv", 11, {{"pads", Shape{0, 2, 0, 1}}}).gives(inputs, one_row({0, 10, 21, 2})));
}

TEST(Nd4jConvolution, TensorFlowReadsEachAxisInEitherFormat) {
  const Tensor x = noise({1, 2, 5, 5}, 1);
  const Tensor w = noise({3, 2, 2, 2}, 2);
  for (const auto& [dilations, pads] :
       {std::pair(Shape{1, 2}, Shape{0, 1, 1, 1}), std::pair(Shape{2, 1}, Shape{1, 0, 1, 1})}) {
    const Tensor z = convolved(x, w, {{"dilations", dilations}, {"pads", pads}});
    EXPECT_TRUE(tensorflow("Conv2D", {{"dilations", Shape{1, dilations[0], dilations[1], 1}},
                                      {"padding", "SAME"},
                                      {"explicit_paddings", Shape{}},
                                      {"T", 1}})
                    .gives({to_nhwc(x), to_filter(w)}, to_nhwc(z)));
    EXPECT_TRUE(tensorflow("Conv2D", {{"dilations", Shape{1, 1, dilations[0], dilations[1]}},
                                      {"padding", "SAME"},
                                      {"data_format", "NCHW"}})
                    .gives({x, to_filter(w)}, z));
  }
  const auto padded = [](const Shape& pads) {
    return tensorflow(
        "Conv2D",
        {{"strides", Shape{1, 2, 1, 1}}, {"padding", "EXPLICIT"}, {"explicit_paddings", pads}});
  };
  const Tensor z = convolved(x, w, {{"strides", Shape{2, 1}}, {"pads", Shape{1, 3, 2, 0}}});
  EXPECT_TRUE(padded({0, 0, 1, 2, 3, 0, 0, 0}).gives({to_nhwc(x), to_filter(w)}, to_nhwc(z)));
  EXPECT_TRUE(
      padded({0, 0, 0, 0, 0, 0, 0, 1}).refuses({to_nhwc(x), to_filter(w)}, "cannot be padded"));
}

TEST(Deconv2d, ExamplesAlongOneAxis) {
  const std::vector<std::pair<DeConv2DFields, std::vector<float>>> examples{
      {{.sW = 2}, {1, 10, 102, 20, 200}},
      {{.sW = 2, .pW = 1}, {10, 102, 20}},
      {{.sW = 2, .pW = 1, .isSameMode = true}, {1, 10, 102, 20}},
      {{.isSameMode = true}, {12, 120}},
      {{.dW = 2}, {1, 2, 10, 20, 100, 200}},
      {{.sW = 5, .isSameMode = true}, {1, 10, 100, 0, 0, 2, 20, 200, 0, 0}}};
  const Tensor w = floats({1, 3, 1, 1}, {1, 10, 100});
  for (const auto& [fields, z] : examples) {
    DeConv2DConfig config(fields);
    EXPECT_TRUE(op("deconv2d", config.properties()).gives({one_row({1, 2}), w}, one_row(z)));
    config.dataFormat = "nhwc";
    EXPECT_TRUE(op("deconv2d", config.properties())
                    .gives({to_nhwc(one_row({1, 2})), w}, to_nhwc(one_row(z))));
  }
  EXPECT_TRUE(op("deconv2d", {{"pW", 2}}).refuses({one_row({1, 2}), w}, "leaves nothing"));
  EXPECT_TRUE(op("deconv2d", {{"kW", 2}}).refuses({one_row({1, 2}), w}, "the window is"));
  EXPECT_TRUE(op("deconv2d", {{"kH", 0}}).refuses({one_row({1, 2}), w}, "'kH' cannot be 0"));
  EXPECT_TRUE(op("deconv2d", {{"dataFormat", "NCWH"}}).refuses({one_row({1, 2}), w}, "NCWH"));
}

TEST(Deconv2d, WeightsFormatsBiasAndEmptyBatch) {
  const Tensor x = floats({1, 2, 1, 1}, {1, 10});
  const Tensor w = counting({2, 3, 1, 2});
  const Tensor bias = floats({1, 3}, {100, 200, 300});
  const Tensor z = floats({1, 3, 1, 2}, {160, 171, 282, 293, 404, 415});
  EXPECT_TRUE(op("deconv2d").gives({x, to_filter(w), bias}, z));
  EXPECT_TRUE(op("deconv2d", {{"weightsFormat", 1}}).gives({x, w, bias}, z));
  EXPECT_TRUE(op("deconv2d", {{"weightsFormat", 2}}).gives({x, to_nhwc(w), bias}, z));
  EXPECT_TRUE(
      op("deconv2d").gives({filled({0, 2, 1, 1}, 0), to_filter(w)}, filled({0, 3, 1, 2}, 0)));
  EXPECT_TRUE(
      op("deconv2d")
          .gives({x.cast(DType::int32), to_filter(w).cast(DType::int32), bias.cast(DType::int32)},
                 z.cast(DType::int32)));
  EXPECT_ERROR(
      plain_runtime().factory().op("deconv2d").bind({filled({1, 4, 1, 1}, 0), to_filter(w)}),
      "deconv2d");
}

TEST(Deconv2d, ConfigIsValidatedOnConstructionAndBeforeUse) {
  using Integers = std::vector<std::int64_t>;
  EXPECT_EQ(DeConv2DConfig().integer_arguments(), (Integers{-1, -1, 1, 1, 0, 0, 1, 1, 0, 0}));
  DeConv2DConfig config({1, 2, 3, 4, 5, 6, 7, 1LL << 40, true, "NHWC", 2});
  EXPECT_EQ(config.integer_arguments(), (Integers{1, 2, 3, 4, 5, 6, 7, 1LL << 40, 1, 1, 2}));
  EXPECT_EQ(DeConv2DConfig::from_integer_arguments(config.integer_arguments()), config);
  const Properties read =
      plain_runtime().factory().op("deconv2d").set_properties(config.properties()).properties();
  EXPECT_EQ(DeConv2DConfig::from_properties(read), config);
  for (std::size_t index = 0; index < config.properties().size(); ++index) {
    EXPECT_EQ(read[index].name, config.properties()[index].name);
  }

  EXPECT_ERROR(DeConv2DConfig({.kW = 0}), "kW");
  EXPECT_ERROR(DeConv2DConfig({.sH = 0}), "sH");
  EXPECT_ERROR(DeConv2DConfig({.pW = -1}), "pW");
  EXPECT_ERROR(DeConv2DConfig({.dH = 0}), "dH");
  EXPECT_ERROR(DeConv2DConfig({.dataFormat = "NCWH"}), "NCWH");
  EXPECT_ERROR(DeConv2DConfig({.weightsFormat = 3}), "weightsFormat");
  EXPECT_ERROR(DeConv2DConfig::from_properties({{"sW", 1.5}}), "sW");
  EXPECT_ERROR(DeConv2DConfig::from_integer_arguments({1}), "10 or 11");
  config.sW = -1;
  EXPECT_ERROR(config.properties(), "sW");
  EXPECT_ERROR(config.integer_arguments(), "sW");
}

double dot(const Tensor& left, const Tensor& right) {
  const Reals factors = left.to_vector<double>();
  return std::inner_product(factors.begin(), factors.end(), right.data<float>(), 0.0);
}

TEST(Deconv2d, TensorFlowsIsTheAdjointOfItsConvolutionAtTheGivenSizes) {
  const Tensor filter = noise({3, 2, 2, 4}, 1);
  for (const char* padding : {"SAME", "VALID"}) {
    const Properties attributes{{"strides", Shape{1, 2, 3, 1}}, {"padding", padding}};
    const SingleOp backward = tensorflow("Conv2DBackpropInput", attributes);
    for (const std::int32_t size : {5, 6, 7}) {
      const Tensor x = noise({2, size, size, 2}, 2);
      const Tensor forward = tensorflow("Conv2D", attributes).result({x, filter});
      const Tensor incoming = noise(forward.shape(), 3);
      const Tensor z = backward.result({int32s({2, size, size, 2}), filter, incoming});
      ASSERT_EQ(z.shape(), x.shape());
      EXPECT_NEAR(dot(z, x), dot(forward, incoming), 1e-4);
      EXPECT_TRUE(backward.gives({int32s({2, size, size, 2}), filter, incoming}, z));
      EXPECT_TRUE(backward.gives({int32s({size, size}), filter, incoming}, z));
      EXPECT_TRUE(backward.refuses({int32s({2, 20, size, 2}), filter, incoming}, "positions"));
      EXPECT_TRUE(backward.refuses({int32s({2, size, size, 3}), filter, incoming}, "do not fit"));
    }
  }
}

TEST(Deconv2d, OnnxAddsOutputPaddingOutputShapeAndGroups) {
  const auto strided = [](const NamedProperty& attribute) {
    return onnx("ConvTranspose", 11, {{"strides", Shape{1, 2}}, attribute});
  };
  const std::vector<Tensor> inputs{one_row({1, 2}), one_row({1, 10, 100})};
  EXPECT_TRUE(
      strided({"output_padding", Shape{0, 1}}).gives(inputs, one_row({1, 10, 102, 20, 200, 0})));
  EXPECT_TRUE(strided({"output_shape", Shape{1, 4}}).gives(inputs, one_row({10, 102, 20, 200})));
  EXPECT_TRUE(strided({"auto_pad", "SAME_LOWER"}).gives(inputs, one_row({10, 102, 20, 200})));
  EXPECT_TRUE(strided({"pads", Shape{0, 2, 0, 1}}).gives(inputs, one_row({102, 20})));
  EXPECT_TRUE(strided({"group", 2})
                  .gives({floats({1, 2, 1, 1}, {1, 10}), floats({2, 2, 1, 1}, {1, 2, 3, 4})},
                         floats({1, 4, 1, 1}, {1, 2, 30, 40})));
}

TEST(Deconv2d, OnnxSamePaddingGivesStrideTimesTheInput) {
  const auto shape_with = [](std::int64_t stride, std::int64_t extension) {
    return onnx("ConvTranspose", 11,
                {{"auto_pad", "SAME_UPPER"},
                 {"strides", Shape{stride, stride}},
                 {"output_padding", Shape{extension, extension}}})
        .result({noise({1, 2, 3, 3}, 1), noise({2, 1, 3, 3}, 2)})
        .shape();
  };
  EXPECT_EQ(shape_with(2, 0), (Shape{1, 1, 6, 6}));
  EXPECT_EQ(shape_with(2, 1), (Shape{1, 1, 6, 6}));
  EXPECT_EQ(shape_with(1, 0), (Shape{1, 1, 3, 3}));
}

TEST(Col2Im, AddsOverlappingWindowsAndChecksTheirNumber) {
  const Tensor columns = floats({1, 2, 2}, {1, 2, 10, 20});
  EXPECT_TRUE(
      onnx("Col2Im", 18).gives({columns, list({1, 3}), list({1, 2})}, one_row({1, 12, 20})));
  EXPECT_TRUE(onnx("Col2Im", 18).refuses({columns, list({1, 4}), list({1, 2})}, "positions"));
  EXPECT_TRUE(onnx("Col2Im", 18).refuses({columns, list({1, 4}), list({1, 3})}, "channels * 3"));
}

}  // namespace
}  // namespace opdock::test
