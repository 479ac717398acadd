#include <map>
#include <string>
#include <vector>

#include "onnx_fixture.hpp"

namespace opdock::test {
namespace {

TEST_F(OnnxImporter, DescribesInputs) {
  const Model model = load(R"(
      input {name: 'x' type {tensor_type {elem_type: 1 shape {
          dim {dim_param: 'past + 1'} dim {dim_value: -1} dim {} dim {dim_value: 3}}}}}
      input {name: 'unranked' type {tensor_type {elem_type: 7}}}
      input {name: 'list' type {sequence_type {elem_type {tensor_type {elem_type: 6}}}}}
      input {name: 'maybe' type {optional_type {elem_type {tensor_type {elem_type: 9}}}}}
      output {name: 'x'})");
  const std::vector<TensorInfo>& inputs = model.inputs();
  ASSERT_EQ(inputs.size(), 4);
  EXPECT_EQ(to_string(inputs[0].type), "float32[?, ?, ?, 3]");
  EXPECT_EQ(inputs[0].dim_names, (std::vector<std::string>{"past + 1", "", "", ""}));
  EXPECT_EQ(to_string(inputs[1].type), "int64[...]");
  EXPECT_EQ(inputs[2].type.dtype, DType::sequence);
  EXPECT_EQ(inputs[2].type.item_dtype, DType::int32);
  EXPECT_EQ(inputs[3].type.dtype, DType::optional);
  EXPECT_EQ(inputs[3].type.item_dtype, DType::boolean);
  EXPECT_ERROR(load("input {name: 'x' type {tensor_type {elem_type: 77}}}"), "'x'", "77");
}

TEST_F(OnnxImporter, EnforcesOnlyFixedInputDimensions) {
  const Model model = load(R"(
      input {name: 'a' type {tensor_type {elem_type: 1 shape {
          dim {dim_param: 'past + 1'} dim {dim_value: -1} dim {dim_value: 1}}}}}
      input {name: 'b' type {tensor_type {elem_type: 1 shape {dim {dim_param: 'past + 1'}}}}}
      output {name: 'y' type {tensor_type {elem_type: 1 shape {dim {dim_param: 'other'}}}}}
      output {name: 'b'}
      node {op_type: 'Plus' input: ['a', 'a'] output: 'y'})");
  const Tensor b = noise({7}, 1);
  for (const Shape& shape : {Shape{1, 2, 1}, Shape{2, 1, 1}}) {
    const Tensors outputs = model.run({{"a", floats(shape, {1, 2})}, {"b", b}});
    EXPECT_TRUE(matches(outputs.at("y"), floats(shape, {2, 4})));
  }
  EXPECT_ERROR(model.run({{"a", noise({1, 1, 2}, 2)}, {"b", b}}), "'a'", "shape");
}

TEST_F(OnnxImporter, IgnoresImportsOfDomainsThatNoNodeUses) {
  const char* imports =
      "opset_import {domain: 'com.acme' version: 1000} opset_import {domain: 'ai.onnx.ml' version: "
      "99}";
  EXPECT_EQ(
      y_of(load(message(x_to_y, "node {op_type: 'Plus' input: ['x', 'x'] output: 'y'}"), imports)),
      2);
}

TEST_F(OnnxImporter, LetsAnInitializerThatIsAnInputBeOverridden) {
  const Model model = load(message(x_to_y, R"(
      input {name: 'w' type {tensor_type {elem_type: 1}}}
      initializer {name: 'w' data_type: 1 dims: 1 float_data: 4}
      node {op_type: 'Plus' input: ['x', 'w'] output: 'y'})"));
  EXPECT_TRUE(model.inputs().at(1).has_default);
  EXPECT_EQ(y_of(model), 5);
  const Tensors both{{"x", floats({1}, {1})}, {"w", floats({1}, {7})}};
  EXPECT_TRUE(matches(model.run(both).at("y"), floats({1}, {8})));
}

TEST_F(OnnxImporter, TakesUntidyOutputsAndWrongHints) {
  const Model model = load(message(x_to_y, R"(
      output {name: 'y' type {tensor_type {elem_type: 7 shape {dim {dim_value: 9}}}}}
      output {name: 'x'}
      value_info {name: 'größe:0' type {tensor_type {elem_type: 9 shape {}}}}
      node {op_type: 'Signs' input: 'x' output: ['', 'größe:0']}
      node {op_type: 'Times' input: 'größe:0' output: ['y', '']})"));
  EXPECT_EQ(model.outputs().size(), 2);
  const Tensors inputs{{"x", floats({2}, {1, -3})}};
  EXPECT_TRUE(matches(model.run(inputs).at("y"), floats({2}, {0, -6})));
  EXPECT_TRUE(
      matches(model.run(inputs, {.fetch = {"größe:0"}}).at("größe:0"), floats({2}, {0, -3})));
}

TEST_F(OnnxImporter, SortsALongChainThatIsListedBackwards) {
  constexpr int length = 20000;
  proto::ModelProto file = model_of(x_to_y);
  for (int index = length; index > 0; --index) {
    proto::NodeProto* node = file.mutable_graph()->add_node();
    node->set_op_type("Plus");
    node->add_input(index == 1 ? "x" : message(index - 1));
    node->add_input("x");
    node->add_output(index == length ? "y" : message(index));
  }
  EXPECT_EQ(y_of(load(file)), length + 1);
}

TEST_F(OnnxImporter, RefusesBrokenGraphs) {
  const auto broken = [&](const char* nodes) { return load(message(x_to_y, nodes)); };
  EXPECT_ERROR(broken("node {op_type: 'Times' input: 'ping' output: 'y'}"
                      "node {op_type: 'Times' input: 'pong' output: 'ping'}"
                      "node {op_type: 'Times' input: 'ping' output: 'pong'}"),
               "cycle", "ping", "pong");
  EXPECT_ERROR(broken("node {op_type: 'Times' input: 'y' output: 'y'}"), "cycle");
  EXPECT_ERROR(broken("node {name: 'n' op_type: 'Times' input: 'ghost' output: 'y'}"), "'n'",
               "ghost");
  EXPECT_ERROR(broken(""), "output 'y'");
  EXPECT_ERROR(broken("node {op_type: 'Signs' input: 'x' output: ['y', 'y']}"), "'y'", "twice");
  EXPECT_ERROR(broken("node {op_type: 'Times' input: 'x' output: 'x'}"), "'x'", "twice");
  EXPECT_ERROR(broken("input {name: 'x'}"), "'x'", "twice");
  EXPECT_ERROR(broken("initializer {name: 'y'} initializer {name: 'y'}"), "'y'", "twice");
  EXPECT_ERROR(broken("node {op_type: 'Times' domain: 'com.acme' input: 'x' output: 'y'}"),
               "com.acme");
  EXPECT_ERROR(
      broken("node {op_type: 'Times' input: 'x' output: 'y' attribute {name: 'factor' f: 1}"
             " attribute {name: 'factor' f: 2}}"),
      "factor", "twice");
}

TEST_F(OnnxImporter, PassesAttributesAndArity) {
  const Model model = load(message(x_to_y, R"(
      node {name: 'odd' op_type: 'Odd' domain: 'local' input: ['x', '', 'x', ''] output: ['y', '']
            attribute {name: 'int' type: INT i: 3}
            attribute {name: 'untyped' i: 4}
            attribute {name: 'float' type: FLOAT f: 0.5}
            attribute {name: 'ints' type: INTS ints: [1, 2]}
            attribute {name: 'floats' type: FLOATS}
            attribute {name: 'text' type: STRING s: 'a'}
            attribute {name: 'texts' type: STRINGS strings: 'a'}
            attribute {name: 'tensor' type: TENSOR t {data_type: 1 float_data: 2}}
            attribute {name: 'type' type: TYPE_PROTO
                       tp {sequence_type {elem_type {tensor_type {elem_type: 6}}}}}})"));
  const UnsupportedOp odd = model.inspect().unsupported.at(0);
  EXPECT_EQ(message(odd.framework, " ", odd.domain, " ", odd.version, " ", odd.nodes.at(0)),
            "onnx local 1 odd");
  EXPECT_EQ(odd.input_count, 3);
  EXPECT_EQ(odd.output_count, 1);
  const std::map<std::string, Property> expected{{"int", 3},
                                                 {"untyped", 4},
                                                 {"float", 0.5},
                                                 {"ints", Shape{1, 2}},
                                                 {"floats", std::vector<double>{}},
                                                 {"text", "a"},
                                                 {"texts", std::vector<std::string>{"a"}},
                                                 {"tensor", Tensor::of(2.0F)},
                                                 {"type", 6}};
  EXPECT_EQ(odd.attributes.size(), expected.size());
  for (const NamedProperty& attribute : odd.attributes) {
    EXPECT_TRUE(matches(attribute.value, expected.at(attribute.name))) << attribute.name;
  }
}

TEST_F(OnnxImporter, AdaptsDTypeCodesAndNames) {
  const auto echo = [&](const char* value) {
    const Model model = load(message(x_to_y,
                                     "node {op_type: 'Echo' input: ['', 'x'] output: 'y' "
                                     "attribute {name: 'to' ",
                                     value, "}}"));
    return std::string(model.run({{"x", floats({}, {1})}}).at("y").string(0));
  };
  EXPECT_EQ(echo("type: INT i: 16"), "none float32:1 type=bfloat16");
  EXPECT_EQ(echo("type: STRING s: 'DOUBLE'"), "none float32:1 type=float64");
  EXPECT_ERROR(echo("type: INT i: 0"), "not a known ONNX data type");
}

TEST_F(OnnxImporter, SubgraphsCaptureOuterValuesAtAnyDepth) {
  const Model model = load(message(x_to_y, R"(
      input {name: 'flag' type {tensor_type {elem_type: 9}}}
      initializer {name: 'w' data_type: 1 float_data: 100}
      node {op_type: 'Choose' input: 'flag' output: 'y'
        attribute {name: 'then_branch' type: GRAPH g {output {name: 'w'}}}
        attribute {name: 'else_branch' type: GRAPH g {
          output {name: 'sum'}
          initializer {name: 'w' data_type: 1 float_data: 10}
          node {op_type: 'Repeat' input: 'w' output: 'sum' attribute {name: 'times' i: 3}
            attribute {name: 'body' type: GRAPH g {
              input {name: 'x'} output {name: 'next'}
              node {op_type: 'Plus' input: ['x', 'later'] output: 'next'}}}}}}}
      node {op_type: 'Times' input: 'x' output: 'later'})"));
  for (const bool flag : {true, false}) {
    const Tensors outputs = model.run({{"x", floats({}, {1})}, {"flag", Tensor::of(flag)}});
    EXPECT_TRUE(matches(outputs.at("y"), floats({}, {flag ? 100.0F : 16.0F})));
  }
}

TEST_F(OnnxImporter, NamesTheFloatInitializersOfSubgraphs) {
  const Model model = load(message(x_to_y, R"(
      input {name: 'flag' type {tensor_type {elem_type: 9}}}
      node {name: 'pick' op_type: 'Choose' input: 'flag' output: 'y'
        attribute {name: 'then_branch' type: GRAPH g {
          output {name: 'sum'}
          initializer {name: 'w' data_type: 1 float_data: 10}
          initializer {name: 'bias' data_type: 1 float_data: 1}
          initializer {name: 'axes' data_type: 7 int64_data: 0}
          node {op_type: 'Plus' input: ['w', 'bias'] output: 'sum'}}}
        attribute {name: 'else_branch' type: GRAPH g {
          input {name: 'w'} output {name: 'w'}
          initializer {name: 'w' data_type: 1 float_data: 20}}}})"));
  std::vector<std::string> names;
  for (const TensorInfo& weight : model.weights()) {
    names.push_back(weight.name);
  }
  EXPECT_EQ(names, (std::vector<std::string>{"pick/then_branch/w", "bias", "pick/else_branch/w"}));
  for (const bool flag : {true, false}) {
    const Tensors inputs{{"flag", Tensor::of(flag)}, {"pick/then_branch/w", floats({}, {5})}};
    EXPECT_TRUE(matches(model.run(inputs).at("y"), floats({}, {flag ? 6.0F : 20.0F})));
  }
}

TEST_F(OnnxImporter, CapturesFollowEvenEmptyInputs) {
  const Model model = load(message(x_to_y, R"(
      node {op_type: 'Odd' input: ['', ''] output: 'y'
            attribute {name: 'body' type: GRAPH g {output {name: 'x'} output {name: 'x'}}}})"));
  const UnsupportedOp odd = model.inspect().unsupported.at(0);
  EXPECT_EQ(odd.input_count, 3);
  EXPECT_EQ(odd.attributes.back().name, "captures");
  EXPECT_TRUE(matches(odd.attributes.back().value, Property(1)));
}

}  // namespace
}  // namespace opdock::test
