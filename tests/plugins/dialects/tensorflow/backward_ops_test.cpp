// The ops of a backward pass that a file spells out.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(TensorFlowBackward, Activations) {
  const Tensor gradient = vec({2, 4});
  const Tensor y = vec({0.5, 2});
  EXPECT_TRUE(tensorflow("TanhGrad").gives({y, gradient}, vec({1.5, -12})));
  EXPECT_TRUE(tensorflow("SigmoidGrad").gives({y, gradient}, vec({0.5, -8})));
  EXPECT_TRUE(tensorflow("SqrtGrad").gives({y, gradient}, vec({2, 1})));
  EXPECT_TRUE(tensorflow("RsqrtGrad").gives({y, gradient}, vec({-0.125, -16})));
  EXPECT_TRUE(tensorflow("ReciprocalGrad").gives({y, gradient}, vec({-0.5, -16})));
  EXPECT_TRUE(tensorflow("InvGrad").gives({y, gradient}, vec({-0.5, -16})));
  const Tensor x = vec({-0.5, 7});
  EXPECT_TRUE(tensorflow("ReluGrad").gives({gradient, x}, vec({0, 4})));
  EXPECT_TRUE(tensorflow("Relu6Grad").gives({gradient, vec({3, 7})}, vec({2, 0})));
  EXPECT_TRUE(tensorflow("LeakyReluGrad").gives({gradient, x}, vec({0.4F, 4})));
  EXPECT_TRUE(tensorflow("SoftplusGrad").gives({gradient, x}, vec({0.755081F, 3.996356F})));
  EXPECT_TRUE(tensorflow("SoftsignGrad").gives({gradient, x}, vec({2 / 2.25F, 0.0625F})));
  EXPECT_TRUE(tensorflow("EluGrad").gives({gradient, x}, vec({1, 4})));
  EXPECT_TRUE(tensorflow("SeluGrad").gives({gradient, x}, vec({2.516199F, 4.202804F})));
  EXPECT_TRUE(tensorflow("ReluGrad").refuses({gradient, vec({1})}, "shape"));
}

TEST(TensorFlowBackward, Shapes) {
  EXPECT_TRUE(tensorflow("BiasAddGrad").gives({counting({2, 3})}, vec({3, 5, 7})));
  const SingleOp axes = tensorflow("BroadcastGradientArgs");
  EXPECT_TRUE(
      axes.gives_all({int32s({2, 1, 1}), int32s({1, 4})}, {int32s({1, 2}), int32s({0, 1})}));
  EXPECT_TRUE(axes.gives_all({int32s({2, 1}), int32s({2, 1})}, {int32s({}), int32s({})}));
  EXPECT_TRUE(tensorflow("ConcatOffset")
                  .gives_all({Tensor::of(std::int32_t{1}), int32s({2, 3}), int32s({2, 5})},
                             {int32s({0, 0}), int32s({0, 3})}));
}

TEST(TensorFlowBackward, Pools) {
  const Properties window{
      {"ksize", Shape{1, 1, 2, 1}}, {"strides", Shape{1, 1, 1, 1}}, {"padding", "VALID"}};
  const Tensor gradient = floats({1, 1, 2, 1}, {2, 4});
  EXPECT_TRUE(tensorflow("MaxPoolGrad", window)
                  .gives({floats({1, 1, 3, 1}, {1, 5, 3}), filled({1, 1, 2, 1}, 5), gradient},
                         floats({1, 1, 3, 1}, {0, 6, 0})));
  EXPECT_TRUE(tensorflow("AvgPoolGrad", window)
                  .gives({int32s({1, 1, 3, 1}), gradient}, floats({1, 1, 3, 1}, {1, 3, 2})));
}

TEST(TensorFlowBackward, BatchNorm) {
  const Shape shape{2, 1, 1, 1};
  const std::vector<Tensor> inputs{floats(shape, {1, 3}), floats(shape, {0, 4}), vec({3}), vec({2}),
                                   vec({15})};
  for (const char* name : {"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}) {
    EXPECT_TRUE(tensorflow(name, {{"epsilon", 1.0}})
                    .gives_all(inputs, {floats(shape, {-0.5625, 0.5625}), vec({1}), vec({4})}));
    EXPECT_TRUE(tensorflow(name, {{"epsilon", 1.0}, {"is_training", false}})
                    .gives(inputs, floats(shape, {0.75, 2.25})));
  }
}

TEST(TensorFlowBackward, AStacksHandleIsOnlyItsSize) {
  EXPECT_TRUE(tensorflow("StackV2", {{"elem_type", tensorflow_float}, {"stack_name", "kept"}})
                  .gives({Tensor::of(7)}, Tensor::of(7)));
}

}  // namespace
}  // namespace opdock::test
