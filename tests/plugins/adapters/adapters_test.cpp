#include "support/nd4j_examples.hpp"
#include "support/temporary_folder.hpp"

namespace opdock::test {
namespace {

/// The mock maps these foreign ops in C++ for the framework "acme", and YAML does for "yaml".
class Adapters : public testing::TestWithParam<const char*> {
 protected:
  Runtime runtime_with_both() const {
    const std::vector<std::pair<const char*, const char*>> adapters{
        {"BooleanAdapter", "[]"},
        {"StringEqualsAdapter", "SAME"},
        {"IntArrayIntIndexAdpater", "1"},
        {"SizeThresholdIntArrayIntIndexAdpater", "[1, 2, 0]"},
        {"NDArrayShapeAdapter", "1"},
        {"ConditionalFieldValueIntIndexArrayAdapter", "[NCHW, 2, 1, dataFormat]"},
        {"ConditionalFieldValueNDArrayShapeAdapter", "[NCHW, 2, 0, dataFormat]"},
        {"DataTypeAdapter", "[]"},
        {"TimesAdapter", "3"}};
    std::string yaml =
        "- {op: ShapePosition, to: acme.show, properties: {value: {input: -1, shape_axis: 3}}}\n";
    for (const auto& [name, parameters] : adapters) {
      yaml += message("- {op: ", name, ", to: acme.show, attributes: [dataFormat], properties: ",
                      "{value: {attribute: given, input: -1, adapter: {", name, ": ", parameters,
                      "}}}}\n");
    }
    folder.write("yaml/adapters.yaml", yaml);
    Config config;
    config.plugin_dirs = {mock_folder("third_party")};
    config.mapping_dirs = {folder.path()};
    return Runtime(config);
  }

  /// What the mapping stores, given these attributes and an input that is fed at run time.
  std::int64_t stored(const char* foreign, const Properties& attributes,
                      const Tensor& input = vec({0})) const {
    const Model model = runtime.build([&](Graph graph) {
      const Value x = graph.add_input("x", input.dtype());
      graph.add_output(
          "y", graph.add_foreign({GetParam(), "", foreign, 1, "node"}, {x}, attributes, 1)[0]);
    });
    return model.run({{"x", input}}).at("y").scalar<std::int64_t>();
  }

  TemporaryFolder folder;
  Runtime runtime = runtime_with_both();
};

INSTANTIATE_TEST_SUITE_P(From, Adapters, testing::Values("acme", "yaml"));

TEST_P(Adapters, WorkedExamples) {
  EXPECT_EQ(stored("BooleanAdapter", {{"given", true}}), 1);
  EXPECT_EQ(stored("StringEqualsAdapter", {{"given", "VALID"}}), 0);
  EXPECT_EQ(stored("StringEqualsAdapter", {{"given", "same"}}), 0);
  EXPECT_EQ(stored("StringEqualsAdapter", {{"given", "SAME"}}), 1);
  EXPECT_EQ(stored("IntArrayIntIndexAdpater", {{"given", Shape{4, 5, 6}}}), 5);
  EXPECT_EQ(stored("IntArrayIntIndexAdpater", {}, list({4, 5, 6})), 5);
  EXPECT_EQ(stored("SizeThresholdIntArrayIntIndexAdpater", {{"given", Shape{3}}}), 3);
  EXPECT_EQ(stored("SizeThresholdIntArrayIntIndexAdpater", {{"given", Shape{3, 5}}}), 5);
  EXPECT_EQ(stored("DataTypeAdapter", {{"given", 9}}), static_cast<std::int64_t>(DType::int64));

  const Tensor filter = filled({3, 5, 2, 8}, 0);
  const NamedProperty strides{"given", Shape{1, 2, 3, 1}};
  const NamedProperty nchw{"dataFormat", "NCHW"};
  EXPECT_EQ(stored("NDArrayShapeAdapter", {}, filter), 5);
  EXPECT_EQ(stored("ShapePosition", {}, filter), 8);
  EXPECT_EQ(stored("ConditionalFieldValueIntIndexArrayAdapter", {strides, nchw}), 3);
  EXPECT_EQ(stored("ConditionalFieldValueIntIndexArrayAdapter", {strides}), 2);
  EXPECT_EQ(stored("ConditionalFieldValueNDArrayShapeAdapter", {nchw}, filter), 2);
  EXPECT_EQ(stored("ConditionalFieldValueNDArrayShapeAdapter", {}, filter), 3);
}

TEST_P(Adapters, RefuseWhatTheyCannotRead) {
  EXPECT_ERROR(stored("IntArrayIntIndexAdpater", {{"given", Shape{4}}}), "out of range");
  EXPECT_ERROR(stored("BooleanAdapter", {{"given", "yes"}}), "expected a bool");
  EXPECT_ERROR(stored("DataTypeAdapter", {{"given", 99}}), "99");
}

TEST_P(Adapters, AThirdPartyAddsAnAdapterAndJoinsAFamily) {
  EXPECT_EQ(stored("TimesAdapter", {{"given", 5}}), 15);
  const Factory factory = runtime.factory();
  EXPECT_TRUE(
      matches(factory.transform("acme.shift", example_x(), Extra{2}).run(), reals({0, 2.5, 5})));
  EXPECT_EQ(factory.op_number("acme.shift"), 1000);
  EXPECT_ERROR(factory.accumulation("acme.shift", example_x()), "acme.shift");
}

}  // namespace
}  // namespace opdock::test
