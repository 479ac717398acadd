// opdock grad
#include "program.hpp"

namespace opdock::test {
namespace {

/// y = relu(x + [-1, -2, -3]), where x is [[0, 1, 2], [3, 4, 5]], is positive in the second row.
class GradVerb : public Program {
 protected:
  static Arguments grad(const Arguments& more) {
    return with({"grad", fixture("shifted_relu.onnx"), "--input", fixture("x.npy")}, more);
  }
};

TEST_F(GradVerb, GivesTheGradientOfTheSumUnderEachName) {
  for (const Arguments& names : {Arguments{"--wrt", "x", "shift", "shifted"},
                                 {"--wrt", "x", "--wrt", "shift", "--wrt", "shifted"}}) {
    const Tensors gradients = results(grad(with({"--of", "y"}, names)));
    EXPECT_EQ(gradients.size(), 3);
    EXPECT_TRUE(matches(gradients.at("x"), floats({2, 3}, {0, 0, 0, 1, 1, 1})));
    EXPECT_TRUE(matches(gradients.at("shifted"), gradients.at("x")));
    EXPECT_TRUE(matches(gradients.at("shift"), floats({3}, {1, 1, 1})));
  }
}

TEST_F(GradVerb, WeighsTheSumByCotangents) {
  EXPECT_TRUE(matches(
      results(grad({"--of", "y", "--wrt", "shift", "--cotangent", fixture("x.npy")})).at("shift"),
      floats({3}, {3, 4, 5})));

  write_npz("doubles.npz", {{"y", floats({2, 3}, {9, 9, 9, 1, 2, 3}).cast(DType::float64)}});
  const Tensors both =
      results(grad({"--of", "y", "--of", "shifted", "--wrt", "shift", "--cotangent", "doubles.npz",
                    "--cotangent", "shifted=" + fixture("x.npy")}));
  EXPECT_TRUE(matches(both.at("shift"), floats({3}, {4, 7, 10})));
}

TEST_F(GradVerb, PrintsAsRunDoes) {
  EXPECT_EQ(printed(grad({"--of", "shifted", "--wrt", "shift"})), "shift: float32[3]\n  2, 2, 2\n");
  EXPECT_EQ(json(grad({"--of", "shifted", "--wrt", "shift"}))["outputs"]["shift"]["values"][0], 2);
}

TEST_F(GradVerb, RefusesByName) {
  write_npz("row.npz", {{"y", floats({3}, {1, 2, 3})}});
  EXPECT_THAT(refusal(grad({"--of", "y", "--wrt", "shfit"})), HasSubstr("did you mean 'shift'"));
  EXPECT_THAT(refusal(grad({"--of", "loss", "--wrt", "x"})), HasSubstr("'loss'"));
  EXPECT_THAT(refusal(grad({"--of", "y", "--wrt", "x", "--cotangent", "row.npz"})),
              HasSubstr("the cotangent of 'y' must be float32[2, 3]"));
  EXPECT_THAT(refusal(grad({"--of", "y"}), 2), HasSubstr("--wrt"));
  EXPECT_THAT(refusal(grad({"--wrt", "x"}), 2), HasSubstr("--of"));
}

}  // namespace
}  // namespace opdock::test
