#include "core/core_fixture.hpp"

namespace opdock::test {
namespace {

TEST(Decompositions, ReplaceAnOpThatHasNoInference) {
  const Model model = chain_model(mock_runtime(), {"mock.quadruple"});
  EXPECT_TRUE(gives(model, {1, 2}, {4, 8}));
  EXPECT_THAT(steps_of(model, row({1}), &StepTiming::op),
              testing::ElementsAre("mock.scale", "mock.scale"));
}

TEST(Decompositions, ReplaceAnOpThatNoBackendClaims) {
  const Model model = chain_model(mock_runtime(), {"mock.cube"});
  EXPECT_TRUE(gives(model, {2, 3}, {8, 27}));
  EXPECT_THAT(steps_of(model, row({1}), &StepTiming::op),
              testing::ElementsAre("mock.mul", "mock.mul"));
}

TEST(Decompositions, UseASizeThatIsDeclared) {
  const Model model = chain_model(mock_runtime(), {"mock.times_length"}, Type(DType::float32, {3}));
  EXPECT_TRUE(gives(model, {1, 2, 3}, {3, 6, 9}));
  EXPECT_THAT(steps_of(model, row({1, 2, 3}), &StepTiming::op), testing::ElementsAre("mock.scale"));
}

TEST(Decompositions, WaitForASizeThatIsFed) {
  const Model model = chain_model(mock_runtime(), {"mock.scale", "mock.times_length", "mock.cube"});
  EXPECT_TRUE(gives(model, {1}, {8}));
  EXPECT_TRUE(gives(model, {1, 0}, {64, 0}));
  EXPECT_TRUE(gives(model, {1}, {8}));
}

TEST(Decompositions, WaitForASizeThatDependsOnTheData) {
  const Model model =
      chain_model(mock_runtime(), {"mock.positives", "mock.times_length", "mock.quadruple"});
  EXPECT_TRUE(gives(model, {1, 0, 2}, {8, 16}));
  EXPECT_TRUE(gives(model, {1, 0, 0}, {4}));
}

TEST(Decompositions, ThatNeverEndAreAnError) {
  EXPECT_ERROR(run_unary(chain_model(mock_runtime(), {"mock.endless"}), row({1})), "mock.endless");
}

}  // namespace
}  // namespace opdock::test
