// The ops of the domain ai.onnx.ml. The expected values are from ONNX Runtime 1.32.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(OnnxMl, Preprocessing) {
  const Tensor x = floats({2, 2}, {3, -4, 0.5, 2});
  EXPECT_TRUE(
      onnx("ai.onnx.ml::Scaler", 1,
           {{"offset", std::vector<double>{1.0, -1.0}}, {"scale", std::vector<double>{2.0, 0.5}}})
          .gives({x}, floats({2, 2}, {4, -1.5, -1, 1.5})));
  EXPECT_TRUE(onnx("ai.onnx.ml::Normalizer", 1, {{"norm", "L2"}})
                  .gives({x}, floats({2, 2}, {0.6, -0.8, 0.24254, 0.97014})));
  EXPECT_TRUE(
      onnx("ai.onnx.ml::Imputer", 1,
           {{"imputed_value_floats", std::vector<double>{7.0, 8.0}}, {"replaced_value_float", 2.0}})
          .gives({x}, floats({2, 2}, {3, -4, 0.5, 8})));
  EXPECT_TRUE(onnx("ai.onnx.ml::FeatureVectorizer", 1, {{"inputdimensions", Shape{2, 1}}})
                  .gives({x, floats({2, 1}, {8, 9})}, floats({2, 3}, {3, -4, 8, 0.5, 2, 9})));
  EXPECT_TRUE(onnx("ai.onnx.ml::OneHotEncoder", 1, {{"cats_int64s", Shape{1, 5}}})
                  .gives({list({5, 7, 1})}, floats({3, 2}, {0, 1, 0, 0, 1, 0})));
  EXPECT_TRUE(onnx("ai.onnx.ml::CategoryMapper", 1,
                   {{"cats_strings", std::vector<std::string>{"a", "b"}},
                    {"cats_int64s", Shape{4, 6}},
                    {"default_int64", -2}})
                  .gives({texts({"b", "z"})}, list({6, -2})));
}

TEST(OnnxMl, LinearModels) {
  const Tensor x = floats({2, 2}, {3, -4, 0.5, 2});
  EXPECT_TRUE(onnx("ai.onnx.ml::LinearRegressor", 1,
                   {{"coefficients", std::vector<double>{1.0, 0.5}},
                    {"intercepts", std::vector<double>{0.25}}})
                  .gives({x}, floats({2, 1}, {1.25, 1.75})));
  EXPECT_TRUE(onnx("ai.onnx.ml::LinearClassifier", 1,
                   {{"coefficients", std::vector<double>{1.0, 0.5, -1.0, 0.25, 0.0, 1.0}},
                    {"intercepts", std::vector<double>{0.0, 1.0, 0.5}},
                    {"classlabels_ints", Shape{4, 5, 6}},
                    {"post_transform", "SOFTMAX"}})
                  .gives_all({x}, {list({4, 6}), floats({2, 3}, {0.97142, 0.017792, 0.010791,
                                                                 0.23122, 0.14024, 0.62853})}));
}

TEST(OnnxMl, SupportVectorMachines) {
  const Tensor x = floats({2, 2}, {1, -0.5, -0.5, 2});
  EXPECT_TRUE(onnx("ai.onnx.ml::SVMRegressor", 1,
                   {{"kernel_type", "RBF"},
                    {"kernel_params", std::vector<double>{0.5, 0.0, 3.0}},
                    {"n_supports", 2},
                    {"support_vectors", std::vector<double>{1.0, 0.0, 0.0, 1.0}},
                    {"coefficients", std::vector<double>{2.0, -1.0}},
                    {"rho", std::vector<double>{0.25}}})
                  .gives({x}, floats({2, 1}, {1.8181, -0.19739})));
  EXPECT_TRUE(onnx("ai.onnx.ml::SVMClassifier", 1,
                   {{"kernel_type", "LINEAR"},
                    {"kernel_params", std::vector<double>{0.5, 0.0, 3.0}},
                    {"classlabels_ints", Shape{4, 5, 6}},
                    {"vectors_per_class", Shape{1, 1, 1}},
                    {"support_vectors", std::vector<double>{1.0, 0.0, 0.0, 1.0, -1.0, -1.0}},
                    {"coefficients", std::vector<double>{1.0, -1.0, -0.5, 0.5, 1.0, -1.0}},
                    {"rho", std::vector<double>{0.25, 0.0, -0.25}},
                    {"prob_a", std::vector<double>{-1.0, -2.0, -1.5}},
                    {"prob_b", std::vector<double>{0.0, 0.5, 0.25}}})
                  .gives_all({x}, {list({4, 5}), floats({2, 3}, {0.64783, 0.11731, 0.23486,
                                                                 0.085854, 0.89262, 0.021523})}));
}

TEST(OnnxMl, TreeEnsembles) {
  const Tensor x = floats({2, 1}, {-1, 2});
  EXPECT_TRUE(onnx("ai.onnx.ml::TreeEnsembleRegressor", 3,
                   {{"nodes_treeids", Shape{0, 0, 0}},
                    {"nodes_nodeids", Shape{0, 1, 2}},
                    {"nodes_featureids", Shape{0, 0, 0}},
                    {"nodes_modes", std::vector<std::string>{"BRANCH_LEQ", "LEAF", "LEAF"}},
                    {"nodes_values", std::vector<double>{0.5, 0.0, 0.0}},
                    {"nodes_truenodeids", Shape{1, 0, 0}},
                    {"nodes_falsenodeids", Shape{2, 0, 0}},
                    {"n_targets", 1},
                    {"target_treeids", Shape{0, 0}},
                    {"target_nodeids", Shape{1, 2}},
                    {"target_ids", Shape{0, 0}},
                    {"target_weights", std::vector<double>{0.25, 0.75}},
                    {"base_values", std::vector<double>{10.0}}})
                  .gives({x}, floats({2, 1}, {10.25, 10.75})));
  EXPECT_TRUE(onnx("ai.onnx.ml::TreeEnsembleClassifier", 3,
                   {{"nodes_treeids", Shape{0, 0, 0}},
                    {"nodes_nodeids", Shape{0, 1, 2}},
                    {"nodes_featureids", Shape{0, 0, 0}},
                    {"nodes_modes", std::vector<std::string>{"BRANCH_LEQ", "LEAF", "LEAF"}},
                    {"nodes_values", std::vector<double>{0.5, 0.0, 0.0}},
                    {"nodes_truenodeids", Shape{1, 0, 0}},
                    {"nodes_falsenodeids", Shape{2, 0, 0}},
                    {"classlabels_int64s", Shape{4, 5, 6}},
                    {"class_treeids", Shape{0, 0}},
                    {"class_nodeids", Shape{1, 2}},
                    {"class_ids", Shape{2, 0}},
                    {"class_weights", std::vector<double>{0.25, 0.75}}})
                  .gives_all({x}, {list({6, 4}), floats({2, 3}, {0, 0, 0.25, 0.75, 0, 0})}));
}

TEST(OnnxMl, ZipMapGivesTheScoresInPlaceOfMaps) {
  EXPECT_TRUE(onnx("ai.onnx.ml::ZipMap", 1, {{"classlabels_int64s", Shape{4, 5}}})
                  .gives({counting({3, 2})}, counting({3, 2})));
}

}  // namespace
}  // namespace opdock::test
