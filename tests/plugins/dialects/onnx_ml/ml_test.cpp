#include <cmath>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

using Doubles = std::vector<double>;

using Names = std::vector<std::string>;

/// One tree that asks whether feature 0 is at most 0. `changes` add to its attributes or replace
/// them.
Properties stump(const std::string& prefix, const Properties& changes) {
  Properties attributes{{"nodes_treeids", Shape{0, 0, 0}},
                        {"nodes_nodeids", Shape{0, 1, 2}},
                        {"nodes_featureids", Shape{0, 0, 0}},
                        {"nodes_modes", Names{"BRANCH_LEQ", "LEAF", "LEAF"}},
                        {"nodes_values", Doubles{0, 0, 0}},
                        {"nodes_truenodeids", Shape{1, 0, 0}},
                        {"nodes_falsenodeids", Shape{2, 0, 0}},
                        {prefix + "treeids", Shape{0, 0}},
                        {prefix + "nodeids", Shape{1, 2}},
                        {prefix + "ids", Shape{0, 0}},
                        {prefix + "weights", Doubles{0.25, 0.75}}};
  for (const NamedProperty& change : changes) {
    std::erase_if(attributes, [&](const NamedProperty& old) { return old.name == change.name; });
    attributes.push_back(change);
  }
  return attributes;
}

SingleOp regression_stump(Properties changes) {
  changes.insert(changes.begin(), {"n_targets", 1});
  return op("onnx.TreeEnsembleRegressor", stump("target_", changes));
}

Tensor one_feature(const std::vector<float>& values) {
  return floats({std::ssize(values), 1}, values);
}

TEST(Trees, FollowEachNodeMode) {
  const Tensor x = one_feature({-1, 0, 1, not_a_number});
  constexpr float yes = 0.25;
  constexpr float no = 0.75;
  const std::vector<std::pair<std::string, std::vector<float>>> modes{
      {"BRANCH_LEQ", {yes, yes, no, no}}, {"BRANCH_LT", {yes, no, no, no}},
      {"BRANCH_GTE", {no, yes, yes, no}}, {"BRANCH_GT", {no, no, yes, no}},
      {"BRANCH_EQ", {no, yes, no, no}},   {"BRANCH_NEQ", {yes, no, yes, yes}}};
  for (const auto& [mode, expected] : modes) {
    EXPECT_TRUE(regression_stump({{"nodes_modes", Names{mode, "LEAF", "LEAF"}}})
                    .gives({x}, one_feature(expected)))
        << mode;
  }
  EXPECT_TRUE(regression_stump({{"nodes_missing_value_tracks_true", Shape{1, 0, 0}}})
                  .gives({x}, one_feature({yes, yes, no, yes})));
  EXPECT_TRUE(regression_stump({}).gives({one_feature({})}, one_feature({})));
}

TEST(Trees, ATargetThatNoLeafNamesHasItsBaseValue) {
  EXPECT_TRUE(regression_stump(
                  {{"n_targets", 2}, {"aggregate_function", "MIN"}, {"base_values", Doubles{1, 2}}})
                  .gives({one_feature({1})}, floats({1, 2}, {1.75, 2})));
}

TEST(Trees, RefuseDamagedTables) {
  const Tensor x = one_feature({1});
  EXPECT_TRUE(regression_stump({{"nodes_falsenodeids", Shape{0, 0, 0}}}).refuses({x}, "cycle"));
  EXPECT_TRUE(
      regression_stump({{"nodes_falsenodeids", Shape{7, 0, 0}}}).refuses({x}, "has no node 7"));
  EXPECT_TRUE(
      regression_stump({{"nodes_featureids", Shape{1, 0, 0}}}).refuses({x}, "read 2 features"));
  EXPECT_TRUE(regression_stump({{"nodes_featureids", Shape{-1, 0, 0}}}).refuses({x}, "feature -1"));
  EXPECT_TRUE(
      regression_stump({{"target_ids", Shape{0, 1}}}).refuses({x}, "class 1 is out of range"));
  EXPECT_TRUE(regression_stump({{"nodes_values", Doubles{0}}}).refuses({x}, "must have 3 entries"));
}

TEST(Trees, OneScoreServesTwoClasses) {
  const Tensor x = one_feature({-1, 1});
  Properties changes{{"classlabels_strings", Names{"no", "yes"}}};
  EXPECT_TRUE(
      op("onnx.TreeEnsembleClassifier", stump("class_", changes))
          .gives_all({x}, {texts({"no", "yes"}), floats({2, 2}, {0.75, 0.25, 0.25, 0.75})}));
  changes.push_back({"class_weights", Doubles{-std::log(4.0), std::log(1.5)}});
  changes.push_back({"post_transform", "LOGISTIC"});
  EXPECT_TRUE(op("onnx.TreeEnsembleClassifier", stump("class_", changes))
                  .gives_all({x}, {texts({"no", "yes"}), floats({2, 2}, {0.8, 0.2, 0.4, 0.6})}));
}

TEST(LinearModels, TransformTheirScores) {
  const auto scores = [](const char* transform) {
    return op(
        "onnx.LinearRegressor",
        {{"targets", 3}, {"coefficients", Doubles{0.5, 0, 0.5}}, {"post_transform", transform}});
  };
  EXPECT_TRUE(scores("SOFTMAX_ZERO").gives({vec({1})}, floats({1, 3}, {0.5, 0, 0.5})));
  EXPECT_TRUE(scores("PROBIT").gives({vec({1.6827})}, floats({1, 3}, {1, -infinite, 1})));
  EXPECT_TRUE(
      op("onnx.LinearClassifier",
         {{"coefficients", Doubles{1, -1}}, {"classlabels_ints", Shape{4, 7}}})
          .gives_all({one_feature({2, -3})}, {list({4, 7}), floats({2, 2}, {2, -2, -3, 3})}));
}

TEST(SupportVectors, ClassesVoteInPairs) {
  // The distances must survive an offset that is large beside them.
  const SingleOp nearest =
      op("onnx.SVMClassifier", {{"classlabels_ints", Shape{5, 6, 7}},
                                {"vectors_per_class", Shape{1, 1, 1}},
                                {"support_vectors", Doubles{10000, 10001, 10002}},
                                {"coefficients", Doubles{1, -1, -1, 1, 1, -1}},
                                {"rho", Doubles{0, 0, 0}},
                                {"kernel_type", "RBF"},
                                {"kernel_params", Doubles{std::log(2.0), 0, 0}}});
  EXPECT_TRUE(
      nearest.gives_all({one_feature({10001, 10002})},
                        {list({6, 7}), floats({2, 3}, {-0.5, 0, 0.5, -0.4375, -0.9375, -0.5})}));
}

TEST(SupportVectors, CouplingRecoversConsistentProbabilities) {
  const Tensor odds = Tensor::of<double>({1, 3}, {0.5 / 0.8, 0.5 / 0.7, 0.3 / 0.5});
  EXPECT_THAT(op("pairwise_coupling", {{"classes", 3}}).result({odds}).to_vector<double>(),
              testing::Pointwise(testing::DoubleNear(0.005), Doubles{0.5, 0.3, 0.2}));
}

TEST(Encoders, MatchNanAndFallBackOnADefault) {
  EXPECT_TRUE(op("onnx.LabelEncoder", {{"keys_floats", Doubles{0, not_a_number}},
                                       {"values_strings", Names{"zero", "nan"}}})
                  .gives({vec({not_a_number, -0.0F, 2})}, texts({"nan", "zero", "_Unused"})));
  const Names categories{"a", "b"};
  EXPECT_TRUE(op("onnx.OneHotEncoder", {{"cats_strings", categories}})
                  .gives({texts({"b", "c"})}, floats({2, 2}, {0, 1, 0, 0})));
  EXPECT_TRUE(op("onnx.OneHotEncoder", {{"cats_strings", categories}, {"zeros", false}})
                  .refuses({texts({"c"})}, "'c' is not a known category"));
}

TEST(Preprocessing, WorksFeatureByFeature) {
  EXPECT_TRUE(op("onnx.Imputer",
                 {{"imputed_value_floats", Doubles{7, 8}}, {"replaced_value_float", std::nan("")}})
                  .gives({vec({1, not_a_number})}, vec({1, 8})));
  EXPECT_TRUE(op("onnx.Scaler", {{"offset", Doubles{1, 2}}, {"scale", Doubles{2}}})
                  .gives({list({3, 3})}, vec({4, 2})));
  EXPECT_TRUE(op("onnx.Normalizer", {{"norm", "L2"}})
                  .gives({floats({2, 2}, {3e30, -4e30, 0, 0})}, floats({2, 2}, {0.6, -0.8, 0, 0})));
  EXPECT_TRUE(
      op("onnx.FeatureVectorizer", {{"inputdimensions", Shape{1, 2}}})
          .gives({floats({1, 2}, {1, 2}), integers({1, 1}, {3})}, floats({1, 3}, {1, 3, 0})));
}

TEST(Trees, CountARepeatedWeightOnlyAmongSeveralTargets) {
  Properties repeats{{"target_treeids", Shape{0, 0, 0}},
                     {"target_nodeids", Shape{1, 1, 2}},
                     {"target_ids", Shape{0, 0, 0}},
                     {"target_weights", Doubles{4, 4, 5}}};
  const Tensor x = one_feature({-1, 1});
  EXPECT_TRUE(regression_stump(repeats).gives({x}, one_feature({4, 5})));
  repeats.push_back({"n_targets", 2});
  EXPECT_TRUE(regression_stump(repeats).gives({x}, floats({2, 2}, {8, 0, 5, 0})));
}

TEST(Regressors, ApplyOnlyProbitToASingleTarget) {
  const Tensor x = one_feature({-1, 1});
  EXPECT_TRUE(
      regression_stump({{"post_transform", "SOFTMAX"}}).gives({x}, one_feature({0.25, 0.75})));
  EXPECT_TRUE(regression_stump({{"post_transform", "PROBIT"}})
                  .gives({x}, one_feature({-0.6746F, 0.6746F})));
  Properties line{{"coefficients", Doubles{1}}, {"post_transform", "LOGISTIC"}};
  EXPECT_TRUE(op("onnx.LinearRegressor", line).gives({x}, x));
  line.push_back({"rho", Doubles{0}});
  EXPECT_TRUE(op("onnx.SVMRegressor", line).gives({x}, x));
}

TEST(Encoders, GiveNanNoCategory) {
  EXPECT_TRUE(op("onnx.OneHotEncoder", {{"cats_int64s", Shape{0, 1}}})
                  .gives({vec({not_a_number, 0})}, floats({2, 2}, {0, 0, 1, 0})));
}

TEST(Preprocessing, RefusesANegativeFeature) {
  EXPECT_TRUE(op("onnx.ArrayFeatureExtractor").refuses({counting({1, 2}), list({-1})}, "negative"));
}

TEST(SupportVectors, FindAnInfiniteRowFarFromAll) {
  EXPECT_TRUE(op("onnx.SVMRegressor", {{"kernel_type", "RBF"},
                                       {"kernel_params", Doubles{1, 0, 0}},
                                       {"n_supports", 1},
                                       {"support_vectors", Doubles{1}},
                                       {"coefficients", Doubles{2}},
                                       {"rho", Doubles{3}}})
                  .gives({one_feature({infinite, 1})}, one_feature({3, 5})));
}

}  // namespace
}  // namespace opdock::test
