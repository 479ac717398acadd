// Small GraphDefs that stand for far more than they hold.
#include "tensorflow_fixture.hpp"

namespace opdock::test {
namespace {

const Runtime& limited_runtime() {
  static const Runtime runtime = [] {
    Config config;
    config.backends = {{.name = "reference"}};
    config.limits = {.memory = 32U << 20U, .rank = 8, .nesting = 12, .expansion = 500};
    return Runtime(config);
  }();
  return runtime;
}

/// y calls function `levels`. Each function has the nodes that `body` gives for the one below.
template <class Body>
std::string tower(int levels, const Body& body) {
  std::string library = function("f0", "", "a");
  for (int level = 1; level <= levels; ++level) {
    library += function(message("f", level), body(message("f", level - 1)), "last:0");
  }
  return node("y", message("f", levels), {"x"}) + "library {" + library + "}";
}

std::string repeated(std::string_view part, int times) {
  std::string text;
  for (int time = 0; time < times; ++time) {
    text += part;
  }
  return text;
}

TEST_F(TensorFlowGraph, MeetsEachLimitByName) {
  const auto call_once = [](const std::string& inner) { return node("last", inner, {"a"}); };
  const auto call_twice = [](const std::string& inner) {
    return node("first", inner, {"a"}) + node("last", inner, {"first:0"});
  };
  // A loop's condition is written twice.
  const auto as_condition = [](const std::string& inner) {
    return node("last", "While", {"a"},
                attribute("cond", "func {name: '" + inner + "'}") +
                    attribute("body", "func {name: 'step'}") +
                    attribute("T", "list {type: DT_FLOAT}"));
  };
  std::string conditions = tower(10, as_condition);
  conditions.insert(conditions.size() - 1, function("step", node("n", "Neg", {"a"}), "n:y:0"));
  const std::string huge = "tensor_shape {dim {size: 100000} dim {size: 100000}}";

  EXPECT_EQ(y_of(load(tower(11, call_once), limited_runtime()), 3), 3);
  const std::vector<std::pair<std::string, const char*>> refusals{
      {tower(12, call_once), "nesting limit of 12"},
      {tower(10, call_twice), "expansion limit of 500"},
      {conditions, "expansion limit of 500"},
      {node("y", "Unpack", {"x"}, attribute("num", "i: 2000000000")), "expansion limit"},
      {node("a", "Neg", {"x"}) + node("y", "Neg", {"a:2000000000"}), "expansion limit"},
      {constant("y", "dtype: DT_FLOAT float_val: 1 " + huge), "memory limit"},
      {constant("y", "dtype: DT_STRING tensor_content: 'abc' " + huge), "too short"},
      {constant("y", "dtype: DT_FLOAT tensor_shape {" + repeated("dim {size: 1}", 9) + "}"),
       "rank limit of 8"},
      {repeated("node {}", 500'000), "memory limit"},
      {repeated("unknown {", 100'000), "too deep"},
      {node("y\\0z", "Neg", {"x"}), "NUL"},
      {constant("y", "dtype: DT_FLOAT int_val: 1"), "another type"},
      {node("y", "_Arg"), "cannot stand in a file"},
  };
  for (const auto& each : refusals) {
    EXPECT_ERROR(load(each.first, limited_runtime()), each.second);
  }
}

TEST_F(TensorFlowGraph, TakesTextAsEditorsSaveIt) {
  const std::string text = "\xEF\xBB\xBF# A comment\r\n" +
                           constant("y", "dtype: DT_BOOL tensor_content: '\\7'") + "\r\n";
  const Tensor y = plain_runtime().load(folder.write("model.pbtxt", text)).run({}).at("y");
  EXPECT_EQ(*y.data_as<std::uint8_t>(), 1);
}

TEST_F(TensorFlowGraph, SaysWhatAFolderHoldsInsteadOfASavedModel) {
  EXPECT_ERROR(plain_runtime().load(folder.path()), "no saved_model.pb");
  folder.write("model.safetensors", "");
  EXPECT_ERROR(plain_runtime().load(folder.path()), "model.safetensors", "export");
  folder.write("model.onnx", "");
  EXPECT_ERROR(plain_runtime().load(folder.path()), "model.onnx; give that file");
}

}  // namespace
}  // namespace opdock::test
