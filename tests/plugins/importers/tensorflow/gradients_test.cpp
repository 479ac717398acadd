// Gradients of imported models, against those that make_cases.py took from TensorFlow.
#include <gmock/gmock.h>

#include <filesystem>
#include <opdock/arrays.hpp>

#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

const std::filesystem::path cases = OPDOCK_TENSORFLOW_CASES;

/// The keys of gradients.npz are x and every weight that the model should list.
void expect_stored_gradients(const std::filesystem::path& file, const char* output) {
  for (const Runtime* runtime : {&plain_runtime(), &tuned_runtime()}) {
    const Model model = runtime->load(file);
    const Tensors expected = read_npz(file.parent_path() / "gradients.npz");
    GradientOptions goal{.of = {output}, .wrt = {"x"}};
    for (const TensorInfo& weight : model.weights()) {
      if (is_float(weight.type.dtype)) {
        goal.wrt.push_back(weight.name);
      }
    }
    ASSERT_EQ(goal.wrt.size(), expected.size()) << testing::PrintToString(goal.wrt);
    const Tensors inputs = read_npz(file.parent_path() / "inputs.npz");
    for (const auto& [name, gradient] : model.gradients(inputs, goal).gradients) {
      EXPECT_TRUE(matches(gradient, expected.at(name))) << name;
    }
  }
}

TEST(TensorFlowGradients, OfAKerasLstmAndASharedLayer) {
  expect_stored_gradients(cases / "gradient_keras/model", "output_0");
}

TEST(TensorFlowGradients, OfVariablesInLoopsAndBranchesWithCustomGradients) {
  expect_stored_gradients(cases / "gradient_module/model", "y");
}

TEST(TensorFlowGradients, OfTheConstantsOfAFrozenGraph) {
  expect_stored_gradients(cases / "gradient_frozen/model.pb", "y");
}

TEST(TensorFlowGradients, AreRefusedByNodeWhereTheFileLacksThem) {
  const Model model = tuned_runtime().load(cases / "gradient_frozen/model.pb");
  const Tensors inputs = read_npz(cases / "gradient_frozen/inputs.npz");
  const std::map<std::string, std::string> causes{
      {"IdentityN", "'IdentityN'.*custom gradient 'CustomGradient.*does not hold it"},
      {"overridden", "'overridden'.*custom gradient 'Identity'"},
      {"prevented", "'prevented'"},
      {"unsupported", "IgammaGradA"}};
  for (const auto& cause : causes) {
    const GradientOptions goal{.of = {cause.first}, .wrt = {"x"}};
    EXPECT_NO_THROW(model.run(inputs, {.fetch = goal.of}));
    EXPECT_THAT(error_of([&] { model.gradients(inputs, goal); }),
                testing::ContainsRegex(cause.second));
  }
}

TEST(TensorFlowWeights, ReplaceAVariableWhereverItIsRead) {
  const Model model = tuned_runtime().load(cases / "gradient_module/model");
  Tensors inputs{{"x", floats({1, 3}, {1, 2, 3})}, {"gain", floats({3}, {0, 0, 0})}};
  EXPECT_TRUE(matches(model.run(inputs).at("y"), floats({3, 1, 3}, std::vector<float>(9))));
}

}  // namespace
}  // namespace opdock::test
