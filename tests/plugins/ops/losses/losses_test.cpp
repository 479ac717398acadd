#include "support/nd4j_examples.hpp"

namespace opdock::test {
namespace {

TEST(TensorFlowRanks, ALabelOutOfRangeIsAnError) {
  const SingleOp loss = tensorflow("SparseSoftmaxCrossEntropyWithLogits");
  const Tensor logits = filled({1, 2}, 1000);
  EXPECT_TRUE(loss.gives_all({logits, list({1})}, {vec({0.693147}), floats({1, 2}, {0.5, -0.5})}));
  EXPECT_TRUE(loss.refuses({logits, list({-1})}, "cannot be negative", 2));
  EXPECT_TRUE(loss.refuses({logits, list({2})}, "out of range", 2));
}

INSTANTIATE_TEST_SUITE_P(On, Nd4j, testing::Bool(),
                         [](const auto& tuned) { return tuned.param ? "cpu" : "reference"; });

struct LossExample {
  std::vector<const char*> names;
  Tensor losses;
  Reals labels = {0, 1};
  Extra parameters = {};
};

TEST_P(Nd4j, Losses) {
  const auto row = [](double value) { return Tensor::of(value); };
  const std::vector<LossExample> examples{
      {{"l1"}, row(0.4)},
      {{"l2"}, row(0.08)},
      {{"mean_absolute_error"}, row(0.2)},
      {{"mse", "squared_loss"}, row(0.04)},
      {{"mean_absolute_percentage_error"}, row(40), {0.5, 1}},
      {{"mean_squared_logarithmic_error"}, row(0.022171)},
      {{"xent"}, row(0.446287)},
      {{"mcxent", "negativeloglikelihood"}, row(0.223144)},
      {{"kl_divergence", "reconstruction_crossentropy"}, row(0.223045)},
      {{"poisson", "expll"}, row(1.22314)},
      {{"hinge"}, row(1.4), {-1, 1}},
      {{"squared_hinge"}, row(1.48), {-1, 1}},
      {{"cosine_proximity"}, row(-0.970143)},
      {{"absolute_difference_loss"}, reals({0.2, 0.2})},
      {{"mean_sqerr_loss"}, reals({0.04, 0.04})},
      {{"huber_loss"}, reals({0.02, 0.02})},
      {{"huber_loss"}, reals({0.015, 0.015}), {0, 1}, {0.1}},
      {{"log_loss"}, reals({0.223143, 0.223143})},
      {{"hinge_loss"}, reals({1.2, 0.2})},
      {{"cosine_distance_loss"}, reals({0.2})},
      {{"sigm_cross_entropy_loss"}, reals({0.798139, 0.371101})},
      {{"sigm_cross_entropy_loss"}, reals({0.778139, 0.451101}), {0, 1}, {0.2}},
      {{"softmax_cross_entropy_loss"}, row(0.437488)},
      {{"softmax_cross_entropy_loss"}, row(0.497488), {0, 1}, {0.2}},
      {{"mean_pairwssqerr_loss"}, row(0.08)}};
  for (const LossExample& example : examples) {
    for (const char* name : named(example.names, -1)) {
      SCOPED_TRACE(name);
      for (const DType dtype : float_dtypes) {
        const Op loss =
            factory.loss(name, reals(example.labels).cast(dtype), reals({0.2, 0.8}).cast(dtype),
                         {.mode = 0, .parameters = example.parameters});
        EXPECT_TRUE(agrees(loss.run(), example.losses.cast(dtype)));
      }
      const Tensor none = filled({0, 2}, 1);
      EXPECT_TRUE(matches(factory.loss(name, none, none).run(), Tensor::of(0.0F)));
      EXPECT_EQ(factory.loss(name, filled({}, 1), filled({}, 1)).run().rank(), 0);
      EXPECT_ERROR(factory.loss(name, vec({1, 1}), vec({1})), example.names[0], "one shape");
    }
  }
}

TEST_P(Nd4j, LossModes) {
  const auto reduce = [&](const Tensor& weights, const Property& mode) {
    return factory
        .loss("absolute_difference_loss", reals({0, 0, 0}), reals({1, 2, 3}), {weights, mode})
        .run();
  };
  const Tensor weights = reals({2, 0, 1});
  EXPECT_TRUE(agrees(reduce(weights, "NONE"), reals({2, 0, 3})));
  EXPECT_TRUE(agrees(reduce(weights, 1), Tensor::of(5.0)));
  EXPECT_TRUE(agrees(reduce(weights, "MEAN_BY_WEIGHT"), Tensor::of(1.66667)));
  EXPECT_TRUE(agrees(reduce(weights, {}), Tensor::of(2.5)));
  EXPECT_TRUE(agrees(reduce({}, {}), Tensor::of(2.0)));
  EXPECT_TRUE(agrees(reduce(Tensor::of(3.0), 2), Tensor::of(2.0)));
  EXPECT_TRUE(agrees(reduce(Tensor::of(3.0), 3), Tensor::of(6.0)));
  EXPECT_TRUE(agrees(reduce(reals({1, -1, 0}), 2), Tensor::of(0.0)));
  EXPECT_TRUE(agrees(reduce(reals({0}), 3), Tensor::of(0.0)));
  EXPECT_ERROR(reduce(reals({1, 1}), 1), "do not broadcast");

  const Tensor labels = integers({2, 2}, {0, 0, 0, 0});
  const Tensor predictions = integers({2, 2}, {1, 3, 0, 4});
  EXPECT_TRUE(agrees(factory.loss("mse", labels, predictions, {.mode = 0}).run(), reals({5, 8})));
  EXPECT_TRUE(agrees(factory.loss("mean_pairwssqerr_loss", labels, predictions, {.mode = 3}).run(),
                     Tensor::of(10.0)));
}

TEST_P(Nd4j, LossesStayFiniteAtExtremePredictions) {
  const auto loss = [&](const char* name, const Tensor& predictions) {
    return factory.loss(name, vec({0, 1}), predictions, {.mode = "SUM"}).run().scalar<double>();
  };
  EXPECT_NEAR(loss("xent", vec({1, 0})), 23.02585, 1e-4);
  EXPECT_NEAR(loss("mcxent", vec({1, 0})), 23.02585, 1e-4);
  EXPECT_EQ(loss("cosine_proximity", vec({0, 0})), 0);
  EXPECT_EQ(loss("sigm_cross_entropy_loss", vec({1000, -1000})), 2000);
  EXPECT_EQ(loss("softmax_cross_entropy_loss", vec({1000, -1000})), 2000);
}

}  // namespace
}  // namespace opdock::test
