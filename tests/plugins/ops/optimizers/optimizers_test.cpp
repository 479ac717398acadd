#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Adam, CorrectsItsBiasAfterStepZero) {
  EXPECT_TRUE(op("adam_update")
                  .gives_all({Tensor::of(0.5F), int64_scalar(1), vec({1, 1}), vec({10, -10}),
                              vec({0, 0}), vec({0, 0})},
                             {vec({0.5, 1.5}), vec({1, -1}), vec({0.1, 0.1})}));
}

TEST(Momentum, DampsTheGradientAfterStepZero) {
  for (const auto& [step, velocity] : {std::pair{0, 3.0F}, std::pair{1, 1.5F}}) {
    EXPECT_TRUE(op("momentum_update", {{"alpha", 0.5}, {"beta", 0.25}})
                    .gives_all({Tensor::of(1.0F), int64_scalar(step), vec({0}), vec({2}), vec({2})},
                               {vec({-velocity}), vec({velocity})}));
  }
}

}  // namespace
}  // namespace opdock::test
