#include <string>

#include "onnx_fixture.hpp"

namespace opdock::test {
namespace {

constexpr int node_overload = 8;
constexpr int function_attribute_proto = 11;
constexpr int function_overload = 13;

/// A function from a to b.
std::string function_text(const std::string& name, const std::string& body) {
  return message("functions {domain: 'local' name: '", name, "' input: 'a' output: 'b' ", body,
                 "}");
}

std::string call_text(const std::string& name, const char* input, const char* output,
                      const char* rest = "") {
  return message("node {domain: 'local' op_type: '", name, "' input: '", input, "' output: '",
                 output, "' ", rest, "}");
}

constexpr const char* scale_by_reference =
    "node {op_type: 'Times' input: 'a' output: 'b' "
    "attribute {name: 'factor' type: FLOAT ref_attr_name: 'by'}}";

TEST_F(OnnxImporter, InlinesNestedFunctionsWithoutMixingNames) {
  const Model model =
      load(x_to_y + call_text("Outer", "x", "a", "attribute {name: 'k' f: 3}") +
               call_text("Outer", "a", "y"),
           function_text("Outer",
                         call_text("Inner", "a", "x", "attribute {name: 'by' ref_attr_name: 'k'}") +
                             "node {op_type: 'Plus' input: ['x', 'a'] output: 'b'}") +
               function_text("Inner", scale_by_reference));
  // The second call sets no attribute, so the op's own factor of 2 holds.
  EXPECT_EQ(y_of(model), 12);
  EXPECT_TRUE(
      matches(model.run({{"x", floats({}, {1})}}, {.fetch = {"a"}}).at("a"), floats({}, {4})));
}

TEST_F(OnnxImporter, AppliesAFunctionsDefaultAttributes) {
  proto::ModelProto file = model_of(
      x_to_y + call_text("F", "x", "t") + call_text("F", "t", "y", "attribute {name: 'by' f: 3}"),
      function_text("F", scale_by_reference));
  add_field(*file.mutable_functions(0), function_attribute_proto,
            from_text<proto::AttributeProto>("name: 'by' type: FLOAT f: 7").SerializeAsString());
  EXPECT_EQ(y_of(load(file)), 21);
}

TEST_F(OnnxImporter, TellsOverloadsApartAndUsesTheirOwnOpsets) {
  const std::string body = "node {op_type: 'Versioned' input: 'a' output: 'b'}";
  proto::ModelProto file =
      model_of(x_to_y + call_text("F", "x", "y"),
               function_text("F", body) + function_text("F", body + "opset_import {version: 10}"));
  EXPECT_ERROR(load(file), "'F'", "twice");
  add_field(*file.mutable_functions(1), function_overload, "old");
  EXPECT_EQ(y_of(load(file)), 11);
  add_field(*file.mutable_graph()->mutable_node(0), node_overload, "old");
  EXPECT_EQ(y_of(load(file)), 10);
  add_field(*file.mutable_graph()->mutable_node(0), node_overload, "older");
  EXPECT_ERROR(load(file), "no overload 'older'");
}

TEST_F(OnnxImporter, AGraphPassedToAFunctionKeepsTheCallersNames) {
  const Model model =
      load(message(x_to_y, "initializer {name: 'a' data_type: 1 float_data: 10}",
                   call_text("Thrice", "x", "y", R"(attribute {name: 'step' type: GRAPH g {
                  input {name: 'in'} output {name: 'out'}
                  node {op_type: 'Plus' input: ['in', 'a'] output: 'out'}}})")),
           function_text(
               "Thrice",
               "node {op_type: 'Repeat' input: 'a' output: 'b' "
               "attribute {name: 'times' i: 3} attribute {name: 'body' ref_attr_name: 'step'}}"));
  EXPECT_EQ(y_of(model), 31);
}

TEST_F(OnnxImporter, AFunctionMayReturnItsInputAndLackOptionalOnes) {
  EXPECT_EQ(y_of(load(x_to_y + call_text("F", "x", "y"),
                      "functions {domain: 'local' name: 'F' input: ['a', 'unused'] output: 'a'}")),
            1);
}

TEST_F(OnnxImporter, RefusesBrokenFunctions) {
  const std::string graph = x_to_y + call_text("F", "x", "y");
  EXPECT_ERROR(load(graph, function_text("F", call_text("G", "a", "b")) +
                               function_text("G", call_text("F", "a", "b"))),
               "'F' is recursive");
  EXPECT_ERROR(load(graph, function_text("F", "")), "output 'b'");
  EXPECT_ERROR(load(graph, function_text("F", "node {op_type: 'Times' input: 'x' output: 'b'}")),
               "reads 'x'");
  EXPECT_ERROR(
      load(x_to_y + call_text("F", "x", "y", "input: 'x'"), function_text("F", scale_by_reference)),
      "2 inputs");
}

TEST_F(OnnxImporter, BoundsTheNestingAndExpansionOfFunctions) {
  const auto doubling = [&](int levels) {
    std::string functions = function_text("0", scale_by_reference);
    for (int level = 1; level <= levels; ++level) {
      const std::string inner = message(level - 1);
      functions +=
          function_text(message(level), call_text(inner, "a", "t") + call_text(inner, "t", "b"));
    }
    return load(x_to_y + call_text(message(levels), "x", "y"), functions);
  };
  EXPECT_EQ(y_of(doubling(3)), 256);
  EXPECT_ERROR(doubling(20), "expansion limit of 1000000");
  EXPECT_ERROR(doubling(100), "nesting limit of 64");
}

}  // namespace
}  // namespace opdock::test
