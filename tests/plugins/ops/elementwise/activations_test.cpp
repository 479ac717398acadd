#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Activations, ReadTheirProperties) {
  const Tensor x = vec({-2, 0.5, 3});
  EXPECT_TRUE(op("relu", {{"cutoff", 1}}).gives({x}, vec({1, 1, 3})));
  EXPECT_TRUE(onnx("LeakyRelu", 16, {{"alpha", 2.0}}).gives({x}, vec({-4, 0.5, 3})));
  EXPECT_TRUE(
      onnx("HardSigmoid", 6, {{"alpha", 0.5}, {"beta", 0.25}}).gives({x}, vec({0, 0.5, 1})));
  EXPECT_TRUE(onnx("Swish", 24, {{"alpha", 0.0}}).gives({x}, vec({-1, 0.25, 1.5})));
  EXPECT_TRUE(onnx("Gelu", 20, {{"approximate", "tanh"}})
                  .gives({vec({-2.7F, 0.5})}, vec({-0.00888759F, 0.345714F})));
}

TEST(Activations, AreStableOnLargeValues) {
  const Tensor x = vec({-1000, 1000});
  EXPECT_TRUE(op("sigmoid").gives({x}, vec({0, 1})));
  for (const char* name : {"softplus", "gelu", "gelu_tanh", "silu"}) {
    EXPECT_TRUE(op(name).gives({x}, vec({0, 1000}))) << name;
  }
}

TEST(Activations, ClipTakesEitherBound) {
  const Tensor x = vec({-2, 0.5, 7});
  EXPECT_TRUE(onnx("Clip", 6, {{"min", 0.0}, {"max", 6.0}}).gives({x}, vec({0, 0.5, 6})));
  EXPECT_TRUE(onnx("Clip", 6, {{"min", 0.0}}).gives({x}, vec({0, 0.5, 7})));
  EXPECT_TRUE(onnx("Clip", 13).gives({x, Tensor(), Tensor::of(1.0F)}, vec({-2, 0.5, 1})));
  EXPECT_TRUE(onnx("Clip", 13).gives({x, Tensor::of(2.0F), Tensor::of(1.0F)}, vec({1, 1, 1})));
  EXPECT_TRUE(onnx("Clip", 13).gives({x}, x));
}

TEST(Rectifiers, KeepPrecisionAndRange) {
  EXPECT_TRUE(onnx("Selu", 22, {{"alpha", 1e10}, {"gamma", 2.0}})
                  .gives({vec({-1e-10F, 500})}, vec({-2, 1000})));
  EXPECT_TRUE(onnx("Mish", 18).gives({vec({-500, 500})}, vec({0, 500})));
  EXPECT_TRUE(op("celu", {{"alpha", 2.0}}).gives({vec({-2, 3})}, vec({-1.264241F, 3})));
  EXPECT_TRUE(onnx("Celu", 12, {{"alpha", 0.0}}).refuses({vec({1})}, "alpha cannot be 0"));
}

TEST(Rectifiers, SlopesLieAlongChannelsOnlyBeforeOpsetSeven) {
  const std::vector<Tensor> inputs{filled({1, 2, 2}, -1), vec({2, 3})};
  EXPECT_TRUE(onnx("PRelu", 6).gives(inputs, floats({1, 2, 2}, {-2, -2, -3, -3})));
  EXPECT_TRUE(onnx("PRelu", 7).gives(inputs, floats({1, 2, 2}, {-2, -3, -2, -3})));
  EXPECT_TRUE(onnx("PRelu", 16).refuses({vec({1}), counting({2, 1})}, "does not broadcast"));
}

TEST(Rectifiers, ShrinkKeepsIntegersExact) {
  EXPECT_TRUE(onnx("Shrink", 9, {{"lambd", 1.5}, {"bias", 1.0}})
                  .gives({list({int64_highest, 1, -2})}, list({int64_highest - 1, 0, -1})));
}

}  // namespace
}  // namespace opdock::test
