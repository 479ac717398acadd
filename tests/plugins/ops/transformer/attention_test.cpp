#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Attention, WeighsValuesByScaledAndMaskedScores) {
  const Tensor q = floats({2, 1, 2}, {2, 0, 0, 0});
  const Tensor k = floats({2, 2}, {1, 0, 0, 1});
  const Tensor v = floats({2, 1}, {10, 20});
  EXPECT_TRUE(
      op("attention", {{"scale", 0.5}}).gives({q, k, v}, floats({2, 1, 1}, {12.6894F, 15})));
  EXPECT_TRUE(op("attention").gives({q, k, v, vec({-infinite, 0})}, filled({2, 1, 1}, 20)));
  EXPECT_TRUE(op("attention").refuses({q, k, counting({3, 1})}, "inner sizes"));
}

Tensor one_head(const std::vector<float>& values) {
  return floats({1, 1, std::ssize(values), 1}, values);
}

Tensor one_sequence(const std::vector<float>& values) {
  return floats({1, std::ssize(values), 1}, values);
}

TEST(LinearAttention, RefusesGatesThatDoNotFitItsRule) {
  const Tensor x = one_sequence({1, 2});
  const SingleOp linear = onnx(
      "LinearAttention", 27, {{"q_num_heads", 1}, {"kv_num_heads", 1}, {"update_rule", "linear"}});
  EXPECT_TRUE(linear.gives_all({x, x, x}, {one_sequence({1, 10}), one_head({5})}));
  EXPECT_TRUE(linear.refuses({x, x, x, {}, x}, "gated rules", 2));
  EXPECT_TRUE(linear.refuses({x, one_sequence({1}), x}, "does not fit", 2));
}

}  // namespace
}  // namespace opdock::test
