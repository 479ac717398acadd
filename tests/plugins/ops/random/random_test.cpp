#include <algorithm>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

constexpr std::int64_t draw_count = 40'000;

/// The mean of the elements, each raised to a power.
double moment(const Tensor& tensor, int power) {
  double sum = 0;
  for (const double value : tensor.to_vector<double>()) {
    sum += std::pow(value, power);
  }
  return sum / static_cast<double>(tensor.size());
}

TEST(Random, RepeatsForASeedOnAnyNumberOfThreads) {
  const auto normal = [](double seed) {
    return onnx("RandomNormal", 1, {{"shape", Shape{draw_count}}, {"seed", seed}});
  };
  EXPECT_TRUE(normal(1).gives({}, normal(1).result({})));
  EXPECT_FALSE(matches(normal(2).result({}), normal(1).result({})));
}

TEST(Random, IsNeitherFoldedNorMergedWithoutASeed) {
  const Model model = tuned_runtime().build([](Graph graph) {
    const Value shape = graph.integers({16});
    graph.add_output("difference", shape.apply("random_uniform") - shape.apply("random_uniform"));
  });
  EXPECT_FALSE(matches(model.run({}).at("difference"), model.run({}).at("difference")));
}

TEST(Random, FollowsItsDistribution) {
  const Tensor like = filled({draw_count}, 0.25);
  const Tensor normal =
      onnx("RandomNormalLike", 1, {{"mean", 3.0}, {"scale", 2.0}, {"seed", 0.0}}).result({like});
  EXPECT_NEAR(moment(normal, 1), 3, 0.05);
  EXPECT_NEAR(moment(normal, 2), 13, 0.3);
  const Tensor uniform =
      onnx("RandomUniformLike", 1, {{"low", -3.0}, {"high", 3.0}, {"seed", 0.0}}).result({like});
  EXPECT_NEAR(moment(uniform, 1), 0, 0.05);
  EXPECT_NEAR(moment(uniform, 2), 3, 0.1);
  const Properties range{{"shape", Shape{draw_count}}, {"low", 1.0}, {"high", 4.0}, {"seed", 0.0}};
  EXPECT_NEAR(moment(onnx("RandomUniform", 1, range).result({}), 2), 7, 0.1);
  EXPECT_NEAR(moment(onnx("Bernoulli", 15, {{"seed", 0.0}}).result({like}), 1), 0.25, 0.01);
}

TEST(Random, StaysBelowOneInHalfPrecision) {
  const Tensor drawn =
      op("random_uniform", {{"dtype", DType::bfloat16}, {"seed", 0}}).result({list({draw_count})});
  EXPECT_EQ(std::ranges::max(drawn.to_vector<float>()), 255.0F / 256);
}

TEST(Multinomial, DrawsFromTheSoftmaxOfLargeLogits) {
  const SingleOp draw = onnx("Multinomial", 7, {{"sample_size", draw_count}, {"seed", 0.0}});
  const Tensor classes =
      draw.result({floats({1, 4}, {-infinite, 1000, 1000 + std::log(3.0F), -infinite})});
  EXPECT_EQ(classes.dtype(), DType::int32);
  EXPECT_NEAR(moment(classes, 1), 1.75, 0.01);
  EXPECT_TRUE(draw.refuses({floats({1, 2}, {0, not_a_number})}, "NaN"));
}

}  // namespace
}  // namespace opdock::test
