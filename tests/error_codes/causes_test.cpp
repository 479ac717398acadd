// Real causes of each code, from every layer.
#include <functional>
#include <map>
#include <opdock/arrays.hpp>
#include <opdock/inputs.hpp>
#include <string>
#include <vector>

#include "mock_plugins/mocks.hpp"
#include "support/runtimes.hpp"
#include "support/temporary_folder.hpp"

namespace opdock::test {
namespace {

namespace fs = std::filesystem;

/// The error has this code, and its message holds `text`.
testing::AssertionResult fails_with(ErrorCode code, std::string_view text,
                                    const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    if (error.code() != code) {
      return testing::AssertionFailure()
             << message("the code is ", error.code(), ", not ", code, ": ", error.what());
    }
    return mentions(error.what(), {text});
  }
  return testing::AssertionFailure() << "nothing was thrown, where '" << text << "' is expected";
}

void run_case_folder(const fs::path& folder) {
  const Runtime& runtime = tuned_runtime();
  fs::path file = folder / "model";
  for (const char* name : {"model.onnx", "model.pb", "model.pbtxt"}) {
    file = exists(folder / name) ? folder / name : file;
  }
  const Model model = runtime.load(file);
  model.run(read_inputs(runtime, model, {{.path = folder / "inputs.npz"}}));
}

class ErrorCodes : public testing::Test {
 protected:
  struct Cause {
    std::string text;
    std::function<void()> body;
  };

  static void expect_all(ErrorCode code, const std::vector<Cause>& causes) {
    for (const Cause& cause : causes) {
      EXPECT_TRUE(fails_with(code, cause.text, cause.body));
    }
  }

  static Model model_of(const std::function<Value(Value)>& body,
                        const Runtime& runtime = tuned_runtime()) {
    return runtime.build([&](Graph graph) {
      graph.add_output("y", body(graph.add_input("x", Type(DType::float32, {unknown_dim}))));
    });
  }
  static void run_onnx(const char* op, const Properties& attributes, std::int64_t opset = 17,
                       const Runtime& runtime = tuned_runtime()) {
    const auto body = [&](Value x) {
      return x.graph().add_foreign({"onnx", "", op, opset, "node"}, {x}, attributes, 1).front();
    };
    model_of(body, runtime).run({{"x", pair()}});
  }
  static Tensor pair() { return floats({2}, {1, 2}); }
  static Model digits(const Runtime& runtime = tuned_runtime(), const LoadOptions& options = {}) {
    return runtime.load(source / "examples/digits/digits.onnx", options);
  }
  static Tensors image() { return {{"image", read_npy(source / "examples/digits/image.npy")}}; }
  static void run_tensorflow_case(const char* name) {
    run_case_folder(source / "tests/plugins/importers/tensorflow/cases" / name);
  }
  Runtime configured(std::string_view yaml) const {
    return Runtime(folder.write("opdock.yaml", yaml));
  }
  Runtime with_mappings(std::string_view yaml) const {
    Config config;
    config.mapping_dirs = {folder.write("mappings/own.yaml", yaml).parent_path()};
    return Runtime(config);
  }
  static Runtime with_mock(const char* name, const char* backend = "cpu") {
    Config config;
    config.plugin_dirs = {mock_folder(name)};
    config.backends = {{.name = backend}};
    config.threads = 2;
    return Runtime(config);
  }

  static inline const fs::path source = OPDOCK_SOURCE_DIR;
  TemporaryFolder folder;
};

TEST_F(ErrorCodes, ABadRequestIsAnInvalidArgument) {
  const Factory factory = tuned_runtime().factory();
  const Model picks = model_of([](Value x) {
    return x.graph().add("gather", {x, x.graph().add_input("at", Type(DType::int64, {1}))});
  });
  const Model relu = model_of([](Value x) { return x.apply("relu"); });
  const GradientOptions misfit{{"y"}, {"x"}, {{"y", floats({3}, {1, 2, 3})}}};
  expect_all(
      ErrorCode::invalid_argument,
      {{"no value is given", [] { digits().run({}); }},
       {"imgae", [] { digits().run({{"imgae", pair()}}); }},
       {"wrong rank", [] { digits().run({{"image", pair()}}); }},
       {"ghost", [] { digits().run(image(), {.fetch = {"ghost"}}); }},
       {"out of range", [&] { picks.run({{"x", pair()}, {"at", integers({1}, {7})}}); }},
       {"cotangent", [&] { relu.gradients({{"x", pair()}}, misfit); }},
       {"colour", [] { digits(tuned_runtime(), {{"colour", "red"}}); }},
       {"allow_newer_opset", [] { digits(tuned_runtime(), {{"allow_newer_opset", "7x"}}); }},
       {"no signature",
        [] { tuned_runtime().load(source / "examples/digits/saved_model", {{"signature", "x"}}); }},
       {"no graph has the tags",
        [] { tuned_runtime().load(source / "examples/digits/saved_model", {{"tags", "x"}}); }},
       {"do not broadcast",
        [&] { factory.op("add").bind({pair(), floats({3}, {1, 2, 3})}).run(); }},
       {"not in NumPy's", [&] { read_npy(folder.write("a.npy", "no array is here")); }},
       {"cannot write", [&] { write_npy(folder.path() / "absent/a.npy", pair()); }}});
}

TEST_F(ErrorCodes, ADamagedModelIsAnInvalidModel) {
  const auto load = [&](const char* name, std::string_view bytes) {
    tuned_runtime().load(folder.write(name, bytes));
  };
  expect_all(ErrorCode::invalid_model,
             {{"cannot open", [&] { tuned_runtime().load(folder.path() / "absent.onnx"); }},
              {"not a model", [&] { tuned_runtime().load(folder.path()); }},
              {"empty", [&] { load("model.onnx", ""); }},
              {"HTML", [&] { load("model.onnx", "<html></html>"); }},
              {"recognises", [&] { load("model.txt", "some words"); }},
              {"truncated", [&] { load("model.onnx", "\x08\x08\x3a\x7f"); }},
              {"does not parse", [&] { load("model.pbtxt", "node {name: "); }},
              {"not a valid TensorFlow model", [] { run_tensorflow_case("truncated_graph"); }},
              {"is required", [] { run_onnx("Concat", {}); }},
              {"alpha", [] { run_onnx("Elu", {{"alpha", "large"}}); }},
              {"permutation", [] { run_onnx("Transpose", {{"perm", Shape{3}}}); }}});
}

TEST_F(ErrorCodes, WhatNoPluginProvidesIsUnsupported) {
  const Runtime mocks(mock_config({"ops"}));
  const Model no_rule = model_of([](Value x) { return x.apply("mock.reverse"); }, with_mock("ops"));
  const Model prevented = model_of([](Value x) { return x.apply("tensorflow.PreventGradient"); });
  const Factory factory = tuned_runtime().factory();
  expect_all(
      ErrorCode::unsupported,
      {{"Frobnicate", [] { run_onnx("Frobnicate", {}); }},
       {"'colour' is not supported", [] { run_onnx("Relu", {{"colour", 1}}); }},
       {"its version", [] { run_onnx("Gelu", {}, 7); }},
       {"approximate", [] { run_onnx("Gelu", {{"approximate", "sigmoid"}}, 20); }},
       {"no op 'frobnicate'", [&] { factory.op("frobnicate"); }},
       {"dtype", [&] { mocks.factory().op("mock.checked").bind({integers({1}, {1})}).run(); }},
       {"no gradient", [&] { no_rule.gradients({{"x", pair()}}, {{"y"}, {"x"}}); }},
       {"no gradient", [&] { prevented.gradients({{"x", pair()}}, {{"y"}, {"x"}}); }},
       {"no importer", [&] { tuned_runtime().read_tensor(folder.write("a.txt", "1")); }}});
}

TEST_F(ErrorCodes, WhatIsTooLargeIsALimit) {
  const Runtime small = configured("limits: {memory: 4KiB, rank: 8}");
  const Model doubled = model_of([](Value x) { return x + x; }, small);
  const Model deep = model_of(
      [](Value x) {
        Shape shape = Shape::filled(9, 1);
        shape[0] = 2;
        return x.graph().add("reshape", {x, x.graph().constant(Property(shape))});
      },
      small);
  const Tensor large = Tensor::zeros(DType::float32, {4096});
  write_npz(folder.path() / "large.npz", {{"x", large}});
  expect_all(ErrorCode::limit,
             {{"memory limit", [&] { digits(small); }},
              {"memory limit", [&] { small.load(source / "examples/digits/saved_model"); }},
              {"memory limit", [&] { doubled.run({{"x", large}}); }},
              {"memory limit", [&] { small.factory().op("abs").bind({large}).run(); }},
              {"memory limit",
               [&] { read_inputs(small, doubled, {{.path = folder.path() / "large.npz"}}); }},
              {"rank limit", [&] { deep.run({{"x", pair()}}); }},
              {"overflows", [] { Tensor::zeros(DType::float32, {INT64_MAX / 2, 3}); }}});
}

TEST_F(ErrorCodes, ACancelledOrLateRunIsStopped) {
  const Stop cancelled{.cancelled = [] { return true; }};
  const Stop late{.deadline = std::chrono::steady_clock::now()};
  expect_all(ErrorCode::stopped,
             {{"cancelled", [&] { digits().run(image(), {.stop = cancelled}); }},
              {"deadline", [&] { digits().run(image(), {.stop = late}); }}});
}

TEST_F(ErrorCodes, ABadCheckpointIsAProblemWithState) {
  expect_all(ErrorCode::state, {{"index", [] { run_tensorflow_case("damaged_index"); }},
                                {"checksum", [] { run_tensorflow_case("damaged_shard"); }},
                                {"is missing", [] { run_tensorflow_case("missing_shard"); }}});
}

TEST_F(ErrorCodes, ABadConfigMappingPluginOrBackendIsConfig) {
  const char* rivals =
      "- {framework: onnx, op: Own, to: abs}\n- {framework: onnx, op: Own, to: exp}";
  expect_all(ErrorCode::config,
             {{"cannot open", [&] { Config::load(folder.path() / "absent.yaml"); }},
              {"not valid YAML", [&] { configured("backends: ["); }},
              {"colour", [&] { configured("colour: red"); }},
              {"rank limit", [&] { configured("limits: {rank: 1}"); }},
              {"no plugin provides", [&] { configured("backends: [abacus]"); }},
              {"colour", [&] { configured("backends: [{name: cpu, colour: red}]"); }},
              {"prefer", [&] { configured("prefer: [nobody]"); }},
              {"does not exist", [] { with_mock("absent"); }},
              {"cannot start", [] { with_mock("backends", "broken"); }},
              {"loaded: none", [] { digits(Runtime(mock_config({}))); }},
              {"frobnicate",
               [&] {
                 run_onnx("Own", {}, 1,
                          with_mappings("- {framework: onnx, op: Own, to: frobnicate}"));
               }},
              {"own.yaml", [&] { run_onnx("Own", {}, 1, with_mappings(rivals)); }}});
}

TEST_F(ErrorCodes, AFullDiskIsInternal) {
  expect_all(ErrorCode::internal, {{"No space", [] { write_npy("/dev/full", pair()); }},
                                   {"No space", [] { write_npz("/dev/full", {{"x", pair()}}); }}});
}

TEST_F(ErrorCodes, APluginsOwnCodeIsKeptAndAMissingOneFollowsFromTheStage) {
  const Runtime runtime = with_mock("failing");
  const auto fail_in = [&](const std::string& stage, const std::string& how) {
    const auto body = [&](Value x) {
      return x.apply("mock.failing", {{"stage", stage}, {"how", how}});
    };
    if (stage == "load") {
      runtime.load(folder.write("model.failing", ""), {{"how", how}});
    } else if (stage == "factory") {
      runtime.factory()
          .op("mock.failing")
          .set_properties({{"stage", "kernel"}, {"how", how}})
          .bind({pair()})
          .run();
    } else if (stage == "gradient") {
      model_of(body, runtime).gradients({{"x", pair()}}, {{"y"}, {"x"}});
    } else {
      model_of(body, runtime).run({{"x", pair()}});
    }
  };
  const std::map<std::string, ErrorCode> defaults{
      {"load", ErrorCode::invalid_model},       {"infer", ErrorCode::invalid_model},
      {"kernel", ErrorCode::invalid_argument},  {"task", ErrorCode::invalid_argument},
      {"factory", ErrorCode::invalid_argument}, {"gradient", ErrorCode::unsupported}};
  for (const auto& entry : defaults) {
    const std::string& stage = entry.first;
    SCOPED_TRACE(stage);
    for (const ErrorCode code : {ErrorCode::invalid_argument, ErrorCode::unsupported,
                                 ErrorCode::limit, ErrorCode::state, ErrorCode::internal}) {
      EXPECT_TRUE(fails_with(code, "the mock failed", [&] { fail_in(stage, message(code)); }));
    }
    EXPECT_TRUE(fails_with(entry.second, "mock failed", [&] { fail_in(stage, "unspecified"); }));
    EXPECT_TRUE(fails_with(ErrorCode::limit, "memory", [&] { fail_in(stage, "bad_alloc"); }));
    EXPECT_TRUE(fails_with(ErrorCode::internal, "failed", [&] { fail_in(stage, "exception"); }));
    EXPECT_TRUE(fails_with(ErrorCode::internal, "unknown type", [&] { fail_in(stage, "number"); }));
  }
}

TEST_F(ErrorCodes, AnOpInAFusedChainKeepsItsCode) {
  const Model model =
      model_of([](Value x) { return x.apply("abs").apply("mock.bounded").apply("exp"); },
               with_mock("failing"));
  EXPECT_TRUE(fails_with(ErrorCode::limit, "the mock failed", [&] { model.run({{"x", pair()}}); }));
}

TEST(SharedCases, EachRefusalHasItsCode) {
  const fs::path root = OPDOCK_SOURCE_DIR "/../shared/cases/inputs/refuse";
  if (!exists(root)) {
    GTEST_SKIP() << root << " is absent";
  }
  // The models with a mismatch leave their sizes to the request.
  const std::map<ErrorCode, std::vector<const char*>> cases{
      {ErrorCode::invalid_argument,
       {"broadcast_mismatch", "matmul_mismatch", "tf_matmul_mismatch", "gather_out_of_range",
        "int_div_by_zero", "int_mod_by_zero", "missing_input", "misspelt_input_name",
        "tf_int_div_by_zero", "tf_unfed_placeholder", "wrong_input_rank"}},
      {ErrorCode::invalid_model,
       {"conv_zero_stride",
        "cycle",
        "dangling_input",
        "empty_file",
        "external_leaves_folder",
        "external_missing",
        "external_too_short",
        "float_data_short",
        "html_page",
        "missing_attribute",
        "output_never_produced",
        "perm_out_of_range",
        "perm_repeats",
        "raw_data_short",
        "recursive_function",
        "tf_const_content_short",
        "tf_cycle",
        "tf_duplicate_node_name",
        "tf_missing_input_node",
        "tf_no_such_output_index",
        "tf_truncated_text",
        "tf_zero_stride",
        "too_few_node_inputs",
        "truncated_file",
        "wrong_attribute_type"}},
      {ErrorCode::unsupported, {"tf_two_unknown_ops"}},
      {ErrorCode::limit, {"huge_constant_of_shape", "huge_range", "huge_tile"}}};
  for (const auto& [code, names] : cases) {
    for (const char* name : names) {
      ASSERT_TRUE(exists(root / name)) << name;
      EXPECT_TRUE(fails_with(code, "", [&] { run_case_folder(root / name); })) << name;
    }
  }
}

}  // namespace
}  // namespace opdock::test
