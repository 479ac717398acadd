// --weights and inspect --list-weights.
#include <opdock/weights.hpp>

#include "program.hpp"

namespace opdock::test {
namespace {

using WeightFiles = Program;

TEST_F(WeightFiles, EveryVerbThatTakesAModelLaysThemOverIt) {
  write_weights("good", {{"shift", floats({3}, {1, 1, 1})}});
  write_weights("short", {{"shift", floats({2}, {1, 1})}});
  const Arguments model{fixture("shifted_relu.onnx"), "--input", fixture("x.npy")};
  EXPECT_TRUE(matches(results(with(with({"run"}, model), {"--weights", "good"})).at("y"),
                      floats({2, 3}, {1, 2, 3, 4, 5, 6})));
  for (const Arguments& verb :
       {with({"bench"}, model), with({"compare"}, model),
        with({"grad", "--wrt", "x", "--of", "y"}, model), Arguments{"inspect", model.front()}}) {
    printed(with(verb, {"--weights", "good"}));
    EXPECT_THAT(refusal(with(verb, {"--weights", "short"})),
                testing::ContainsRegex("short does not fit.*shifted_relu.onnx.*'shift'"));
  }
}

TEST_F(WeightFiles, ATensorThatDoesNotFitIsNamed) {
  for (const auto& [name, tensor] : Tensors{{"shift", integers({3}, {1, 2, 3})},
                                            {"shfit", floats({3}, {1, 2, 3})},
                                            {"x", floats({1, 3}, {1, 2, 3})},
                                            {"shifted", floats({1, 3}, {1, 2, 3})}}) {
    write_weights("unfit", {{name, tensor}});
    EXPECT_THAT(refusal({"inspect", fixture("shifted_relu.onnx"), "--weights", "unfit"}),
                testing::ContainsRegex("unfit does not fit.*'" + name + "'"));
  }
}

TEST_F(WeightFiles, InspectListsTheWeights) {
  EXPECT_EQ(printed({"inspect", fixture("dense.onnx"), "--list-weights"}),
            "2 weights\n  dense.weight  float32[3, 2]\n  dense.bias    float32[2]\n");
  EXPECT_EQ(json({"inspect", fixture("mixed_weights.onnx"), "--list-weights"})["weights"].back(),
            Json::parse(R"({"name": "sizes", "dtype": "int64", "shape": [2],
                            "left_out": "not a float"})"));
  // Of a SavedModel, they are the variables.
  const std::string saved = source_folder() / "examples/digits/saved_model";
  EXPECT_EQ(json({"inspect", saved, "--list-weights"})["weights"].size(), 6);
}

}  // namespace
}  // namespace opdock::test
