// What the ops that assign refuse. The importer's case `assignment_ops` has their values.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(TensorFlowAssignments, RefuseWhatTensorFlowRefuses) {
  const Tensor pair = vec({1, 2});
  const Tensor rate = Tensor::of(0.5F);
  EXPECT_TRUE(tensorflow("AssignAddVariableOp").refuses({pair, rate}, "shape"));
  EXPECT_TRUE(tensorflow("ResourceApplyGradientDescent").refuses({pair, pair, pair}, "shape"));
  EXPECT_TRUE(tensorflow("ResourceApplyGradientDescent").refuses({pair, rate, rate}, "shape"));
  EXPECT_TRUE(tensorflow("ResourceScatterAdd").refuses({pair, int32s({-1}), rate}, "negative"));
  EXPECT_TRUE(tensorflow("ResourceScatterAdd").refuses({pair, int32s({2}), rate}, "range"));
  EXPECT_TRUE(tensorflow("CountUpTo", {{"limit", 3}}).refuses({int64_scalar(3)}, "limit", 2));
}

TEST(TensorFlowAssignments, ASparseOptimizerStepsNoRowTwice) {
  const Tensor rate = Tensor::of(0.5F);
  const SingleOp step = tensorflow("ResourceSparseApplyMomentum");
  EXPECT_TRUE(step.gives_all({vec({1, 2}), vec({0, 2}), rate, vec({4}), int32s({1}), rate},
                             {vec({1, -0.5}), vec({0, 5})}));
  EXPECT_TRUE(step.refuses({vec({1, 2}), vec({0, 2}), rate, vec({4, 4}), int32s({1, 1}), rate},
                           "repeated", 2));
}

TEST(TensorFlowAssignments, IntegersAreDividedExactly) {
  EXPECT_TRUE(tensorflow("ScatterDiv")
                  .gives({int32s({-45, 7}), int32s({0, 0}), int32s({2, 4})}, int32s({-5, 7})));
}

TEST(TensorFlowAssignments, AVariableMustHaveAValue) {
  EXPECT_TRUE(op("tensorflow.Initialized").gives({vec({1, 2})}, vec({1, 2})));
  EXPECT_TRUE(
      op("tensorflow.Initialized").refuses({Tensor::container(DType::optional, {})}, "no value"));
}

}  // namespace
}  // namespace opdock::test
