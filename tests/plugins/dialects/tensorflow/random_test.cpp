// The seeded numbers here are those of TensorFlow 2.19.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

SingleOp seeded(const char* name) { return tensorflow(name, {{"seed", 1}, {"seed2", 2}}); }

TEST(TensorFlowRandom, SeedsGiveTensorFlowsNumbers) {
  const Tensor five = int32s({5});
  EXPECT_TRUE(
      seeded("RandomUniform").gives({five}, vec({0.40640, 0.85760, 0.05540, 0.08587, 0.41215})));
  EXPECT_TRUE(seeded("RandomStandardNormal")
                  .gives({five}, vec({-1.04678, 0.83970, 1.23584, 2.06379, 0.30374})));
  EXPECT_TRUE(
      seeded("TruncatedNormal").gives({five}, vec({-1.04678, 0.83970, 1.23584, 0.30374, 0.38869})));
  EXPECT_TRUE(seeded("RandomUniformInt")
                  .gives({five, Tensor::of(-5), Tensor::of(99)}, int32s({66, 22, 41, 24, 22})));
  EXPECT_TRUE(seeded("RandomShuffle").gives({counting({6})}, vec({5, 1, 4, 0, 3, 2})));
  EXPECT_TRUE(tensorflow("StatelessRandomUniform")
                  .gives({int32s({3}), int32s({1, 2})}, vec({0.84406, 0.19205, 0.99622})));
}

TEST(TensorFlowRandom, WithoutSeedsRunsDiffer) {
  const SingleOp uniform = tensorflow("RandomUniform");
  EXPECT_FALSE(matches(uniform.result({int32s({32})}), uniform.result({int32s({32})})));
}

TEST(TensorFlowRandom, EachParameterIsTheMeanOfItsColumn) {
  constexpr int count = 4000;
  for (const char* name : {"RandomGamma", "RandomPoissonV2"}) {
    const Tensor draws = seeded(name).result({int32s({count}), vec({0.5, 20})});
    ASSERT_EQ(draws.shape(), (Shape{count, 2}));
    const Tensor means = tensorflow("Mean").result({draws.cast(DType::float32), int32s({0})});
    EXPECT_NEAR(means.data<float>()[0], 0.5, 0.05) << name;
    EXPECT_NEAR(means.data<float>()[1], 20, 0.3) << name;
  }
}

TEST(TensorFlowRandom, RefusesEmptyRangesAndOtherGenerators) {
  EXPECT_TRUE(
      seeded("RandomUniformInt").refuses({int32s({1}), Tensor::of(3), Tensor::of(3)}, "must rise"));
  EXPECT_TRUE(tensorflow("StatelessRandomUniformV2")
                  .refuses({int32s({1}), list({1}), list({0, 0}), Tensor::of(2)}, "algorithm 2"));
}

}  // namespace
}  // namespace opdock::test
