// Small models that stand for far more than they hold, and files that are not what they seem.
#include <sys/stat.h>

#include "onnx_fixture.hpp"

namespace opdock::test {
namespace {

Runtime runtime_within(const Limits& limits) {
  Config config;
  config.backends = {{.name = "reference"}};
  config.limits = limits;
  return Runtime(config);
}

std::string many(std::string_view part, int times) {
  std::string text;
  for (int time = 0; time < times; ++time) {
    text += part;
  }
  return text;
}

/// y = -x, in the first branch of `levels` Ifs within each other.
std::string nested_branches(int levels) {
  std::string graph = "node {op_type: 'Neg' input: 'x' output: 'y0'} output {name: 'y0'}";
  for (int level = 1; level <= levels; ++level) {
    const std::string result = level == levels ? "y" : message("y", level);
    graph = message("node {op_type: 'If' input: 'yes' output: '", result,
                    "' attribute {name: 'then_branch' g {", graph,
                    "}} attribute {name: 'else_branch' g {output {name: 'x'}}}} output {name: '",
                    result, "'}");
  }
  return graph + "input {name: 'x'} initializer {name: 'yes' data_type: 9 int32_data: 256}";
}

TEST_F(OnnxImporter, NestsSubgraphsUpToTheLimit) {
  EXPECT_EQ(y_of(load(nested_branches(64))), -1);
  EXPECT_ERROR(load(nested_branches(65)), "nesting limit of 64");
  EXPECT_ERROR(load(nested_branches(100)), "nested too deep", "limit is 64");
  const Runtime deeper = runtime_within({.nesting = 100});
  EXPECT_EQ(y_of(deeper.load(folder.path() / "model.onnx")), -1);
}

TEST_F(OnnxImporter, CountsALargeNodeOfAFunctionAsSeveral) {
  const Runtime limited = runtime_within({.expansion = 100});
  const auto load_calls = [&](const std::string& fields) {
    std::string calls;
    for (int call = 0; call < 20; ++call) {
      calls += message("node {op_type: 'F' domain: 'local' input: 'x' output: 'y", call, "'}");
    }
    const std::string definition =
        "functions {name: 'F' domain: 'local' input: 'a' output: 'b' node {op_type: 'Sum' input: "
        "'a' output: 'b' " +
        fields + "}}";
    const std::string bytes = model_of("input {name: 'x'}" + calls, definition).SerializeAsString();
    return limited.load(folder.write("model.onnx", bytes));
  };
  EXPECT_NO_THROW(load_calls(""));
  for (const std::string& fields : {many("input: 'a' ", 200), "name: '" + many("n", 10'000) + "'",
                                    "attribute {name: 'list' " + many("ints: 1 ", 2000) + "}"}) {
    EXPECT_ERROR(load_calls(fields), "expansion limit of 100");
  }
}

TEST_F(OnnxImporter, MeetsTheLimitsOnMemoryAndRank) {
  const Runtime limited = runtime_within({.memory = 1U << 20U, .rank = 8});
  const auto load_graph = [&](const std::string& graph) {
    return limited.load(folder.write("model.onnx", model_of(graph).SerializeAsString()));
  };
  EXPECT_ERROR(load_graph(many("node {} ", 20'000)), "parsing it", "memory limit");
  EXPECT_ERROR(
      load_graph("sparse_initializer {dims: 1000000 values {name: 'w' data_type: 1 dims: 0}}"),
      "'w'", "memory limit");
  EXPECT_ERROR(load_graph("initializer {name: 'w' data_type: 1 " + many("dims: 1 ", 9) + "}"),
               "'w'", "rank limit of 8");
}

TEST_F(OnnxImporter, RefusesANameWithANul) {
  EXPECT_ERROR(load(message(x_to_y, "node {op_type: 'Times\\0z' input: 'x' output: 'y'}")), "NUL");
  EXPECT_ERROR(load("input {name: 'x\\0z'}"), "NUL");
}

TEST_F(OnnxImporter, NamesWhatStandsInThePlaceOfExternalData) {
  const char* fields =
      "data_type: 1 data_location: EXTERNAL external_data {key: 'location' value: 'w.bin'}";
  const auto file = folder.write("w.bin", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_ERROR(weight(fields), "w.bin", "Git LFS");
  folder.write("w.bin", "<!DOCTYPE html>");
  EXPECT_ERROR(weight(fields), "w.bin", "web page");
  remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  EXPECT_ERROR(weight(fields), "w.bin", "not a regular file");
  rename(file, folder.path() / "pipe.onnx");
  EXPECT_ERROR(runtime().load(folder.path() / "pipe.onnx"), "not a regular file");
}

}  // namespace
}  // namespace opdock::test
