// The starter mappings and drawings of opdock inspect.
#include "program.hpp"

namespace opdock::test {
namespace {

class StarterMapping : public Program {
 protected:
  /// Saves the printed mappings of a model in ./mappings, with each `to` filled in.
  static void fill_in(const std::string& model, const std::string& op) {
    const std::string text = printed({"inspect", fixture(model)});
    std::string yaml = text.substr(text.find("\n- op: ") + 1);
    EXPECT_EQ(json({"inspect", fixture(model)})["starter_mappings"], yaml);
    const std::string blank = "FILL_IN";
    for (auto at = yaml.find(blank); at != std::string::npos; at = yaml.find(blank)) {
      yaml.replace(at, blank.size(), op);
    }
    std::filesystem::create_directory("mappings");
    write_file("mappings/starter.yaml", yaml);
  }

  static Tensor y_of(const std::string& model) {
    write_npz("x.npz", {{"x", floats({1, 3}, {-2, 0, 4})}});
    return results({"run", fixture(model), "--input", "x.npz", "--mapping-dir", "mappings"})
        .at("y");
  }
};

TEST_F(StarterMapping, RunsOnceItsTargetIsFilledIn) {
  fill_in("unsupported.onnx", "neg");
  EXPECT_TRUE(matches(y_of("unsupported.onnx"), floats({1, 3}, {2, 0, -4})));
  fill_in("leaky.onnx", "leakyrelu");
  EXPECT_TRUE(matches(y_of("leaky.onnx"), floats({1, 3}, {-1, 0, 4})));
}

TEST_F(StarterMapping, KeepsAwkwardNamesAsText) {
  fill_in("awkward_op.onnx", "neg");
  std::string yaml = read_file("mappings/starter.yaml");
  const std::string key = "attributes:";
  write_file("mappings/starter.yaml", yaml.replace(yaml.find(key), key.size(), "ignore:"));
  EXPECT_TRUE(matches(y_of("awkward_op.onnx"), floats({1, 3}, {2, 0, -4})));
}

using Drawing = Program;

TEST_F(Drawing, ShowsStepsWithTheirBackends) {
  printed(
      {"inspect", fixture("shifted_relu.onnx"), "--backend", "reference", "--draw", "graph.dot"});
  EXPECT_THAT(read_file("graph.dot"),
              testing::AllOf(HasSubstr(R"(step1 [label="relu\nrelu on reference")"),
                             HasSubstr("step0 -> step1;")));
}

TEST_F(Drawing, LeavesAnExistingFileAloneWhenItFails) {
  write_file("graph.svg", "before");
  EXPECT_THAT(refusal({"inspect", fixture("unsupported.onnx"), "--draw", "graph.svg"}),
              HasSubstr("unsupported"));
  const Outcome without_dot =
      spawn("/usr/bin/env", {"PATH=absent", OPDOCK_PROGRAM, "inspect", fixture("shifted_relu.onnx"),
                             "--draw", "graph.svg"});
  EXPECT_EQ(without_dot.status, 1);
  EXPECT_THAT(without_dot.err, HasSubstr("needs Graphviz"));
  EXPECT_EQ(read_file("graph.svg"), "before");
  refusal({"inspect", fixture("shifted_relu.onnx"), "--draw", "graph.png"}, 2);
}

using Graphviz = Program;

TEST_F(Graphviz, DrawsAnyNameAsText) {
  if (spawn("/usr/bin/env", {"dot", "-V"}).status != 0) {
    GTEST_SKIP() << "Graphviz is not installed";
  }
  printed({"inspect", fixture("markup.onnx"), "--draw", "a b.svg"});
  EXPECT_THAT(read_file("a b.svg"), HasSubstr(R"(>&lt;a&gt;&amp;lt;\N&quot;];\</text>)"));
  printed({"inspect", fixture("odd_bytes.onnx"), "--draw", "odd.svg"});
  EXPECT_THAT(read_file("odd.svg"), HasSubstr(">\uFFFD&quot;\\\uFFFD\uFFFD[0m</text>"));
}

}  // namespace
}  // namespace opdock::test
