// ND4J's property mappings, and the ops that they fill.
#include "support/nd4j_examples.hpp"

namespace opdock::test {
namespace {

TEST(Nd4jMappings, OneHot) {
  const Tensor hot = floats({2, 3}, {1, 0, 0, 0, 0, 1});
  const Tensor depth = Tensor::of(3);
  EXPECT_TRUE(op("onehot", {{"depth", 3}}).gives({list({0, 2})}, hot));
  EXPECT_TRUE(op("onehot", {{"depth", 3}}).gives({int64_scalar(1)}, vec({0, 1, 0})));
  EXPECT_TRUE(op("onehot", {{"depth", 3}}).gives({list({})}, floats({0, 3}, {})));
  EXPECT_TRUE(op("onehot").refuses({list({0})}, "depth"));
  EXPECT_TRUE(onnx("OneHot", 11).gives({list({0, -1}), depth, vec({0, 1})}, hot));
  EXPECT_TRUE(onnx("OneHot", 11).gives({list({-4, 3}), depth, vec({0, 1})}, filled({2, 3}, 0)));
  EXPECT_TRUE(onnx("OneHot", 11)
                  .gives({vec({1.5}), vec({2}), texts({"off", "on"})},
                         Tensor::of<std::string>({1, 2}, {"off", "on"})));
  EXPECT_TRUE(onnx("OneHot", 11).refuses({list({0}), Tensor::of(-1), vec({0, 1})}, "depth"));
  EXPECT_TRUE(tensorflow("OneHot", {{"axis", 0}, {"T", 9}, {"TI", 3}})
                  .gives({int32s({1, -1}), depth, int64_scalar(int64_highest), int64_scalar(7)},
                         integers({3, 2}, {7, 7, int64_highest, 7, 7, 7})));
}

TEST(Nd4jMappings, SequenceMask) {
  EXPECT_TRUE(op("sequence_mask").gives({list({1, 3})}, integers({2, 3}, {1, 0, 0, 1, 1, 1})));
  EXPECT_TRUE(op("sequence_mask").gives({list({})}, integers({0, 0}, {})));
  EXPECT_TRUE(
      op("sequence_mask").gives({vec({1, 3}), Tensor::of(2)}, floats({2, 2}, {1, 0, 1, 1})));
  EXPECT_TRUE(op("sequence_mask", {{"maxLen", 3}, {"dataType", DType::boolean}})
                  .gives({int64_scalar(2)}, bools({true, true, false})));
}

TEST(Nd4jMappings, Split) {
  const Tensor x = vec({1, 2, 3});
  const std::vector<Tensor> parts{vec({1}), vec({2, 3})};
  EXPECT_TRUE(op("splitv").gives_all({x, list({1, -1})}, parts));
  EXPECT_TRUE(tensorflow("SplitV", {{"num_split", 2}})
                  .gives_all({x, list({1, -1}), Tensor::of(-1)}, parts));
  EXPECT_TRUE(tensorflow("SplitV", {{"num_split", 3}})
                  .refuses({x, list({1, 2}), Tensor::of(0)}, "numSplit", 2));
  EXPECT_TRUE(onnx("Split", 11, {{"split", Shape{1, 2}}}).gives_all({x}, parts));
  EXPECT_TRUE(onnx("Split", 13).gives_all({x, list({1, 2})}, parts));
  EXPECT_TRUE(onnx("Split", 18, {{"num_outputs", 2}}).gives_all({x}, {vec({1, 2}), vec({3})}));
}

TEST(Nd4jMappings, ReshapeAndTile) {
  EXPECT_TRUE(tensorflow("Reshape").gives({counting({2, 3}), int32s({3, -1})}, counting({3, 2})));
  EXPECT_TRUE(tensorflow("Reshape").gives({counting({2, 0}), int32s({0, 5})}, counting({0, 5})));
  EXPECT_TRUE(onnx("Reshape", 14).gives({counting({2, 3}), list({0, 1, 3})}, counting({2, 1, 3})));
  EXPECT_TRUE(onnx("Reshape", 14, {{"allowzero", 1}})
                  .gives({counting({2, 0}), list({0, 5})}, counting({0, 5})));
  const Tensor x = vec({1, 2});
  const Tensor twice = vec({1, 2, 1, 2});
  EXPECT_TRUE(op("tile", {{"axis", Shape{2}}}).gives({x}, twice));
  EXPECT_TRUE(tensorflow("Tile").gives({x, int32s({2})}, twice));
  EXPECT_TRUE(onnx("Tile", 6).gives({x, list({2})}, twice));
  EXPECT_TRUE(onnx("Tile", 1).gives({x, Tensor::of(2.0F), Tensor::of(0.0F)}, twice));
}

TEST(Nd4jMappings, PlainOpsAndTheirDifferences) {
  const Tensor x = vec({-2, 0.5});
  EXPECT_TRUE(tensorflow("Relu", {{"T", 1}}).gives({x}, vec({0, 0.5})));
  EXPECT_TRUE(tensorflow("AddV2").gives({x, x}, vec({-4, 1})));
  EXPECT_TRUE(tensorflow("LeakyRelu").gives({x}, vec({-0.4, 0.5})));
  EXPECT_TRUE(tensorflow("Round").gives({x}, vec({-2, 0})));
  EXPECT_TRUE(tensorflow("Transpose").gives({counting({1, 2}), int32s({1, 0})}, counting({2, 1})));
  EXPECT_TRUE(tensorflow("MatMul", {{"transpose_b", true}})
                  .gives({counting({1, 3}), counting({1, 3})}, filled({1, 1}, 5)));
  EXPECT_TRUE(onnx("Sign", 13).gives({vec({-2, not_a_number})}, vec({-1, not_a_number})));
  EXPECT_TRUE(onnx("Elu", 6, {{"alpha", 2.0}}).gives({x}, vec({-1.72933, 0.5})));
}

TEST(Nd4jMappings, OpsKnowTheirForeignNames) {
  const Factory factory = plain_runtime().factory();
  const std::vector<std::array<const char*, 3>> names{
      {"conv1d", "Conv", nullptr},
      {"conv2d", "Conv", "Conv2D"},
      {"depthwise_conv2d", "Conv", "DepthwiseConv2dNative"},
      {"deconv2d", "ConvTranspose", "Conv2DBackpropInput"},
      {"onehot", "OneHot", "OneHot"},
      {"reshape", "Reshape", "Reshape"},
      {"splitv", "Split", "SplitV"},
      {"tile", "Tile", "Tile"},
      {"relu", "Relu", "Relu"},
      {"sequence_mask", nullptr, nullptr}};
  const auto expect_name = [&](const char* name, const char* framework, const char* foreign) {
    if (foreign != nullptr) {
      EXPECT_THAT(factory.op(name).foreign_names(framework), testing::Contains(foreign));
    } else {
      EXPECT_ERROR(factory.op(name).foreign_names(framework), name, framework);
    }
  };
  for (const auto& [name, in_onnx, in_tensorflow] : names) {
    expect_name(name, "onnx", in_onnx);
    expect_name(name, "tensorflow", in_tensorflow);
  }
}

}  // namespace
}  // namespace opdock::test
