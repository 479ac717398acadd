// What docs/mappings.md promises. mock.echo shows what a mapped op was given.
#include <string>
#include <vector>

#include "core/core_fixture.hpp"

namespace opdock::test {
namespace {

/// A model of one foreign node, with its inputs once as constants and once fed.
class Mappings : public testing::Test {
 protected:
  Runtime runtime_with(const std::string& yaml) const {
    folder.write("user.yaml", yaml);
    return runtime();
  }
  Runtime runtime() const {
    Config config = mock_config({"ops", "importer"});
    config.mapping_dirs = {folder.path()};
    return Runtime(config);
  }

  Model model_of(const Runtime& on, bool constant) const {
    return on.build([&](Graph graph) {
      Values values;
      for (const Tensor& input : inputs) {
        const std::string name = message("in", values.size());
        if (!input) {
          values.emplace_back();
        } else {
          values.push_back(constant ? graph.constant(input) : graph.add_input(name, input.dtype()));
        }
      }
      const Values outputs = graph.add_foreign(foreign, values, attributes, output_count);
      graph.add_output("y", outputs.back());
    });
  }
  Tensor run_fed(const Model& model) const {
    Tensors fed;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index]) {
        fed[message("in", index)] = inputs[index];
      }
    }
    return model.run(fed).at("y");
  }

  /// The node's last output.
  Tensor result(const std::string& yaml) const {
    const Runtime on = runtime_with(yaml);
    Tensor fed = run_fed(model_of(on, false));
    EXPECT_TRUE(matches(model_of(on, true).run({}).at("y"), fed)) << "with constant inputs";
    return fed;
  }
  std::string echo(const std::string& keys) const {
    return std::string(result("- {op: Foo, to: mock.echo, " + keys + "}").string(0));
  }

  TemporaryFolder folder;
  ForeignOp foreign{"mock", "", "Foo", 5, "the_node"};
  std::vector<Tensor> inputs{row({1, -2})};
  Properties attributes;
  std::size_t output_count = 1;
};

TEST_F(Mappings, MatchByNamesDomainAndVersion) {
  const std::string yaml = R"(
- {op: [Bar, Foo], until: 4, to: mock.scale, properties: {factor: 4}}
- {op: Foo, since: 5, until: 6, to: mock.scale, properties: {factor: 5}}
- {op: Foo, domain: com.acme, to: mock.scale, properties: {factor: 9}}
)";
  EXPECT_TRUE(matches(result(yaml), row({5, -10})));
  foreign.version = 4;
  EXPECT_TRUE(matches(result(yaml), row({4, -8})));
  foreign.version = 7;
  EXPECT_ERROR(result(yaml), "Foo", "the_node");
  foreign.domain = "com.acme";
  EXPECT_TRUE(matches(result(yaml), row({9, -18})));
}

TEST_F(Mappings, BelongToTheFrameworkOfTheirKeyOrSubfolder) {
  EXPECT_ERROR(result("- {op: Foo, framework: other, to: mock.scale}"), "Foo", "the_node");
  folder.write("other/foo.yaml", "- {op: Foo, to: mock.checked}");
  EXPECT_ERROR(result(""), "Foo", "not supported");
  folder.write("mock/foo.yaml", "- {op: Foo, to: mock.scale}");
  EXPECT_TRUE(matches(result(""), row({2, -4})));
}

TEST_F(Mappings, OfTheUserWinOverThoseOfPlugins) {
  foreign.op = "Scale";
  attributes = {{"factor", 3.0}};
  EXPECT_TRUE(matches(result(""), row({3, -6})));
  EXPECT_TRUE(matches(result("- {op: Scale, to: mock.reverse, ignore: [factor]}"), row({-2, 1})));
}

TEST_F(Mappings, OfEqualStandingMustNotOverlap) {
  EXPECT_ERROR(result("- {op: Foo, to: mock.scale}\n- {op: Foo, since: 3, to: mock.reverse}"),
               "user.yaml:1", "user.yaml:2");
}

TEST_F(Mappings, SetLiteralProperties) {
  EXPECT_EQ(echo("properties: {count: 3, rate: 0.5, flag: true, kind: MAX, axes: [0, -1]}"),
            "float32:1,-2 count=3 rate=0.5 flag=1 kind=max axes=0,-1");
  EXPECT_EQ(echo("properties: {type: int8}"), "float32:1,-2 type=int8");
  EXPECT_ERROR(echo("properties: {type: int8, kind: min}"), "kind excludes type");
}

TEST_F(Mappings, ReadAttributes) {
  attributes = {{"n", 3}, {"rate", 0.5}, {"kind", 1}};
  EXPECT_EQ(echo("attributes: [rate, kind, axes], properties: {count: {attribute: n, default: 7}, "
                 "flag: {attribute: absent, default: false}}"),
            "float32:1,-2 count=3 rate=0.5 flag=0 kind=max");
  attributes = {};
  EXPECT_ERROR(echo("properties: {count: {attribute: size, required: true}}"), "the_node", "size");
}

TEST_F(Mappings, RefuseAttributesOfTheWrongKindOrRange) {
  attributes = {{"count", "three"}};
  EXPECT_ERROR(echo("attributes: [count]"), "the_node", "count", "three");
  attributes = {{"count", -1}};
  EXPECT_ERROR(echo("attributes: [count]"), "the_node", "at least 0");
}

TEST_F(Mappings, DropNoAttributeOrInputSilently) {
  attributes = {{"colour", 1}};
  EXPECT_ERROR(echo("inputs: [0]"), "the_node", "colour");
  EXPECT_EQ(echo("ignore: [colour]"), "float32:1,-2");
  attributes = {};
  inputs.push_back(row({7}));
  EXPECT_ERROR(echo("inputs: [0]"), "the_node", "input 1");
  EXPECT_EQ(echo("inputs: [0], ignore_inputs: [1]"), "float32:1,-2");
  EXPECT_EQ(echo("ignore_inputs: [1]"), "float32:1,-2");
}

TEST_F(Mappings, RequireAttributeValues) {
  const std::string keys = "require: {training: 0, mode: [nearest, linear]}";
  EXPECT_EQ(echo(keys), "float32:1,-2");
  attributes = {{"training", 0}, {"mode", "linear"}};
  EXPECT_EQ(echo(keys), "float32:1,-2");
  attributes = {{"training", 1}};
  EXPECT_ERROR(echo(keys), "the_node", "training");
  attributes = {{"mode", "cubic"}};
  EXPECT_ERROR(echo(keys), "the_node", "cubic");
}

TEST_F(Mappings, ReadPropertiesFromInputs) {
  inputs.push_back(integers({2}, {4, 5}));
  EXPECT_EQ(echo("properties: {axes: {input: 1}, count: {input: -1}}"),
            "float32:1,-2 count=4 axes=4,5");
  EXPECT_EQ(echo("properties: {count: {input: 0, shape_axis: -1}}"),
            "float32:1,-2 int64:4,5 count=2");
  EXPECT_EQ(echo("properties: {count: {input: 2, default: 9}, axes: {input: 3}}"),
            "float32:1,-2 int64:4,5 count=9");
  EXPECT_ERROR(echo("properties: {count: {input: 2, required: true}}"), "the_node", "input 2");
  attributes = {{"n", 3}};
  EXPECT_EQ(echo("inputs: [0], properties: {count: {attribute: n, input: 1}}"),
            "float32:1,-2 count=3");
}

TEST_F(Mappings, FollowAnInputThatChangesBetweenRuns) {
  inputs.push_back(Tensor::of(0.0F));
  const Model model = model_of(
      runtime_with("- {op: Foo, to: mock.scale, properties: {factor: {input: 1}}}"), false);
  for (int round = 0; round < 300; ++round) {
    const auto factor = static_cast<float>(round % 200);
    inputs[1] = Tensor::of(factor);
    ASSERT_TRUE(matches(run_fed(model), row({factor, -2 * factor})));
  }
}

TEST_F(Mappings, ApplyAdaptersInEveryForm) {
  attributes = {{"n", 1}};
  const auto adapted = [&](const char* adapter) {
    return echo(message(
        "ignore_inputs: [0], inputs: [], properties: {count: {attribute: n, adapter: ", adapter,
        "}}"));
  };
  EXPECT_EQ(adapted("mock_multiply"), "count=2");
  EXPECT_EQ(adapted("{mock_multiply: 5}"), "count=5");
  EXPECT_EQ(adapted("{mock_look_up: [7, 8]}"), "count=8");
  EXPECT_EQ(adapted("{mock_multiply: {plus: 10, by: 3}}"), "count=13");
  EXPECT_ERROR(adapted("{mock_look_up: [7]}"), "the_node", "out of range");
  EXPECT_ERROR(adapted("mock_multiplu"), "user.yaml:1", "mock_multiply");
}

TEST_F(Mappings, RunAdaptersAfterPlainPropertiesAndInOrder) {
  attributes = {{"r", 0.5}};
  inputs = {integers({}, {3})};
  const std::string rate = "rate: {attribute: r, adapter: mock_times_count}";
  EXPECT_EQ(echo("properties: {" + rate + ", count: {input: 0}}"), "count=3 rate=1.5");
  EXPECT_EQ(echo("properties: {count: {input: 0, adapter: mock_multiply}, " + rate + "}"),
            "count=6 rate=3");
}

TEST_F(Mappings, GiveAShapeToAnAdapterThatReadsOne) {
  EXPECT_EQ(echo("properties: {count: {input: 0, adapter: mock_last_size}}"),
            "float32:1,-2 count=2");
}

TEST_F(Mappings, ArrangeInputs) {
  inputs = {row({1}), Tensor(), integers({}, {3})};
  EXPECT_EQ(echo("properties: {}"), "float32:1 none int64:3");
  EXPECT_EQ(echo("inputs: [-1, null, 1, 7, 0]"), "int64:3 none none none float32:1");
  EXPECT_EQ(echo("inputs: [{input: 0, default: 8}, {input: 1, default: 9}, 2]"),
            "float32:1 float32:9 int64:3");
}

TEST_F(Mappings, MakeConstants) {
  inputs = {Tensor::of(1.0), integers({}, {3})};
  attributes = {{"alpha", 0.25}};
  EXPECT_EQ(
      echo("ignore_inputs: [0, 1], inputs: [{value: 0.5}, {value: [1, 2], dtype: int32}, "
           "{value: 4, like: 1}, {attribute: alpha, default: 1}, {attribute: beta, default: 1}]"),
      "float64:0.5 int32:1,2 int64:4 float64:0.25 float64:1");
}

TEST_F(Mappings, ExpandToSeveralOps) {
  attributes = {{"factor", 10.0}};
  const std::string yaml = R"(
- op: Foo
  expand:
    - {name: parts, to: mock.signs, inputs: [0], outputs: 2}
    - {name: scaled, to: mock.scale, inputs: [parts.1], attributes: [factor]}
    - {name: sum, to: mock.add, inputs: [parts, scaled]}
)";
  EXPECT_TRUE(matches(result(yaml), row({1, -20})));
  output_count = 2;
  EXPECT_TRUE(matches(result(yaml + "  outputs: [sum, parts.1]"), row({0, -2})));
  EXPECT_ERROR(result(yaml), "the_node", "output");
}

TEST_F(Mappings, MistakesAreNamedWithTheirLine) {
  EXPECT_ERROR(result("- op: Foo\n  to: mock.scale\n  propertes: {}"), "user.yaml:3",
               "'properties'");
  EXPECT_ERROR(result("- op: Foo\n  to: mock.sacle"), "user.yaml:", "'mock.scale'");
  EXPECT_ERROR(result("- op: Foo\n  to: mock.scale\n  properties: {facter: 1}"), "user.yaml:3",
               "'factor'");
  EXPECT_ERROR(result("- op: Foo\n  expand:\n    - {to: mock.scale, inputs: [ghost]}"),
               "user.yaml:3", "ghost");
  EXPECT_ERROR(result("- op: Foo"), "user.yaml:1", "to");
  EXPECT_ERROR(result("- {op: Foo, to: [mock.scale"), "user.yaml:", "YAML");
}

TEST_F(Mappings, AnUnknownKeyAtAnyDepthHasItsLineAndTheNearestKey) {
  const std::string step = "- op: Foo\n  expand:\n    - to: mock.scale\n      ";
  const std::string plain = "- op: Foo\n  to: mock.scale\n  ";
  for (const auto& each : std::map<std::string, std::string>{
           {step + "imputs: [0]", "'inputs'"},
           {step + "inputs: [{valeu: 1}]", "'value'"},
           {plain + "when:\n    shap: []", "'shape'"},
           {plain + "properties:\n    factor: {atribute: a}", "'attribute'"}}) {
    EXPECT_ERROR(result(each.first), "user.yaml:4", "did you mean " + each.second);
  }
}

TEST_F(Mappings, CannotStandForFarMoreThanTheyHold) {
  std::string names = "Foo";
  for (int name = 0; name < 2000; ++name) {
    names += ", Foo";
  }
  EXPECT_ERROR(result("- {to: mock.scale, op: [" + names + "]}"), "user.yaml:1", "expand to more");
  EXPECT_ERROR(result("- {op: Foo, expand: {to: mock.scale, inputs: 0, outputs: 1e12}}"),
               "user.yaml:1", "at most");
}

TEST_F(Mappings, UnsupportedOpsAreListedAllAtOnce) {
  const Model model = runtime().load(folder.write("chain.mock", "Warp Scale Twist Warp"));
  EXPECT_ERROR(run_unary(model, row({1})), "chain.mock", "Warp", "step0", "Twist", "step2");
  const Inspection inspection = model.inspect();
  EXPECT_EQ(inspection.ops.at("Warp"), 2);
  ASSERT_EQ(inspection.unsupported.size(), 2);
  for (const UnsupportedOp& op : inspection.unsupported) {
    EXPECT_EQ(op.nodes.size(), op.op == "Warp" ? 2 : 1);
  }
}

TEST_F(Mappings, AnUnsupportedOpMattersOnlyToRunsThatNeedIt) {
  const Model model = unary_model(runtime(), [&](Value x) {
    const Value doubled = x.apply("mock.scale");
    doubled.add_name("doubled");
    return x.graph().add_foreign(foreign, {doubled}, {}, 1)[0];
  });
  EXPECT_TRUE(
      matches(model.run({{"x", row({1})}}, {.fetch = {"doubled"}}).at("doubled"), row({2})));
  EXPECT_ERROR(run_unary(model, row({1})), "Foo");
}

}  // namespace
}  // namespace opdock::test
