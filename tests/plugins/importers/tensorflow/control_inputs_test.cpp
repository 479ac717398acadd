// What a control input does beside placing a node in a branch or loop.
#include "tensorflow_fixture.hpp"

namespace opdock::test {
namespace {

/// The node `ok`, which says whether a tensor is above 0. `output` follows a node's name.
std::string positive_test(const char* tensor, const char* output = "") {
  return constant("zero", "dtype: DT_FLOAT float_val: 0") +
         constant("text", "dtype: DT_STRING string_val: 'not positive'") +
         node("ok", "Greater", {tensor, message("zero", output)});
}

std::string asserting_function() {
  const std::string nodes = positive_test("a", ":output:0") +
                            node("check", "Assert", {"ok:z:0", "text:output:0"}) +
                            node("negated", "Neg", {"a"});
  return "library {" + function("checked", nodes, "negated:y:0") + "}";
}

TEST_F(TensorFlowGraph, AnAssertionFailsTheTensorsThatWaitForIt) {
  const std::string check = positive_test("x") + node("check", "Assert", {"ok", "text"});
  const std::string guard =
      positive_test("x") + node("split", "Switch", {"ok", "ok"}) +
      node("passed", "Identity", {"split:1"}) + node("pivot", "Identity", {"split"}) +
      node("words", "Const", {"^pivot"},
           attribute("value", "tensor {dtype: DT_STRING string_val: 'not positive'}")) +
      node("check", "Assert", {"split", "words"}) +
      node("failed", "Identity", {"split", "^check"}) + node("join", "Merge", {"failed", "passed"});
  const std::string minus_one = attribute("value", "tensor {dtype: DT_FLOAT float_val: -1}");
  const std::string branches = attribute("then_branch", "func {name: 'checked'}") +
                               attribute("else_branch", "func {name: 'checked'}") +
                               attribute("Tout", "list {type: DT_FLOAT}");
  for (const std::string& nodes : {
           check + node("y", "Neg", {"x", "^check"}),
           check + node("all", "NoOp", {"^check"}) + node("y", "Neg", {"x", "^all"}),
           check + node("a", "Abs", {"x", "^check"}) + node("b", "Abs", {"a"}) +
               node("y", "Neg", {"x", "^b"}),
           check + node("factor", "Const", {"^check"}, minus_one) +
               node("y", "Mul", {"x", "factor"}),
           guard + node("y", "Neg", {"x", "^join"}),
           node("y", "checked", {"x"}) + asserting_function(),
           node("y", "If", {"x", "x"}, branches) + asserting_function(),
       }) {
    SCOPED_TRACE(nodes);
    for (const Runtime* runtime : {&plain_runtime(), &tuned_runtime()}) {
      const Model model = load(nodes, *runtime);
      EXPECT_ERROR(y_of(model, -2), "check", "assertion failed: not positive");
      EXPECT_EQ(y_of(model, 2), -2);
      const Gradients slope = model.gradients({{"x", Tensor::of(2.F)}}, {{"y"}, {"x"}});
      EXPECT_EQ(slope.gradients.at("x").scalar<float>(), -1);
    }
    EXPECT_EQ(y_of(load(nodes, plain_runtime(), {{"check_assertions", "false"}}), -2), 2);
  }
}

TEST_F(TensorFlowGraph, AnAssertionThatNothingWaitsForIsNotRun) {
  const std::string nodes =
      positive_test("x") + node("check", "Assert", {"ok", "text"}) + node("y", "Neg", {"x"});
  EXPECT_EQ(y_of(load(nodes), -2), 2);
}

TEST_F(TensorFlowGraph, AnArrayReadSeesTheWritesThatItWaitsFor) {
  const std::string type = attribute("dtype", "type: DT_FLOAT");
  const std::string writes =
      constant("i0", "dtype: DT_INT32 int_val: 0") + constant("i1", "dtype: DT_INT32 int_val: 1") +
      constant("i2", "dtype: DT_INT32 int_val: 2") + node("negated", "Neg", {"x"}) +
      node("array", "TensorArrayV3", {"i2"}, type + attribute("element_shape", "shape {}")) +
      node("first", "TensorArrayWriteV3", {"array", "i0", "x", "array:1"}) +
      node("second", "TensorArrayWriteV3", {"array", "i1", "negated", "array:1"});
  const auto read = [&](std::initializer_list<std::string_view> inputs) {
    return node("y", "TensorArrayReadV3", inputs, type);
  };
  for (const std::string& nodes : {
           read({"array", "i1", "array:1", "^second"}),
           read({"array", "i1", "first", "^second"}),
           read({"array", "i1", "second", "^second"}),
           node("all", "NoOp", {"^first", "^second"}) + read({"array", "i1", "array:1", "^all"}),
           node("late", "Identity", {"i1", "^second"}) + read({"array", "late", "array:1"}),
           node("flow", "Identity", {"second"}) + read({"array", "i1", "array:1", "^flow"}),
       }) {
    EXPECT_EQ(y_of(load(writes + nodes), 3), -3) << nodes;
  }
  const std::string across =
      positive_test("x") + node("split", "Switch", {"x", "ok"}) +
      node("inner", "TensorArrayWriteV3", {"array", "i1", "split:1", "array:1"}) +
      node("done", "Identity", {"split:1", "^inner"}) + node("join", "Merge", {"split", "done"}) +
      read({"array", "i1", "array:1", "^join"});
  EXPECT_ERROR(y_of(load(writes + across), 3), "'inner'", "only a control input");
}

}  // namespace
}  // namespace opdock::test
