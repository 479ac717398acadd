#include "program.hpp"

namespace opdock::test {
namespace {

using CommonOptions = Program;

TEST_F(CommonOptions, WrongUsageExitsWithTwo) {
  const std::vector<std::pair<Arguments, const char*>> cases{
      {{"frobnicate"}, "frobnicate"},
      {{"run"}, "MODEL"},
      {{"run", "a.onnx", "b.onnx"}, "b.onnx"},
      {{"run", "a.onnx", "--inptu", "x"}, "--inptu"},
      {{"run", "a.onnx", "--input"}, "--input"},
      {{"run", "a.onnx", "--option", "bare"}, "KEY=VALUE"},
      {{"bench", "a.onnx", "--runs", "0"}, "--runs"},
      {{"run", "a.onnx", "--timeout", "0"}, "--timeout"},
      {{"run", "a.onnx", "--timeout", "nan"}, "--timeout"},
      {{"ops", "--signature", "serve"}, "--signature"},
      {{"ops", "--threads", "-1"}, "--threads"},
      {{"ops", "--threads", "many"}, "--threads"},
  };
  for (const auto& [arguments, cause] : cases) {
    EXPECT_THAT(refusal(arguments, 2), HasSubstr(cause));
  }
  EXPECT_EQ(opdock({}).status, 2);
}

TEST_F(CommonOptions, HelpAndVersionSucceed) {
  EXPECT_THAT(printed({"--help"}), HasSubstr("inspect"));
  EXPECT_THAT(printed({"run", "--help"}), HasSubstr("--fetch"));
  EXPECT_THAT(printed({"--version"}), testing::MatchesRegex("opdock [0-9.]+\n"));
  EXPECT_EQ(printed({"run", "--version"}), printed({"--version"}));
}

TEST_F(CommonOptions, EveryVerbTakesThem) {
  write_file("config.yaml", "backends: [{name: cpu, threads: 1}]\n");
  std::filesystem::create_directory("empty");
  const std::string model = fixture("shifted_relu.onnx");
  for (Arguments arguments : std::vector<Arguments>{{"run", model, "--input", fixture("x.npy")},
                                                    {"bench", model},
                                                    {"inspect", model},
                                                    {"ops"},
                                                    {"plugins"}}) {
    arguments.insert(arguments.end(),
                     {"--config", "config.yaml", "--plugin-dir", "empty", "--mapping-dir", "empty",
                      "--backend", "cpu", "--threads", "2", "--no-optimize", "--skip-padding"});
    EXPECT_TRUE(json(arguments).is_object()) << arguments.front();
  }
}

TEST_F(CommonOptions, ATimeoutEndsARunThatNeverWould) {
  std::filesystem::create_directory("case");
  write_file("case/model.pbtxt", R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "y" op: "Endless" input: "x" })");
  write_npz("case/inputs.npz", {{"x", noise({100}, 1)}});
  write_npz("case/expected.npz", {{"y", noise({100}, 1)}});
  const Arguments limit{"--plugin", mock_plugin("examined_ops"), "--timeout", "0.05"};
  for (const char* verb : {"run", "bench", "compare"}) {
    EXPECT_THAT(refusal(with({verb, "case/model.pbtxt", "--input", "case/inputs.npz"}, limit)),
                HasSubstr("deadline"));
  }
  EXPECT_THAT(opdock(with({"check", "case"}, limit)).out, HasSubstr("deadline"));
}

TEST_F(CommonOptions, ATimeoutBoundsGradientsAndTraining) {
  const std::filesystem::path digits = source_folder() / "examples/digits";
  for (const Arguments& verb :
       {Arguments{"grad", fixture("shifted_relu.onnx"), "--input", fixture("x.npy"), "--of", "y",
                  "--wrt", "x"},
        {"finetune", digits / "digits.onnx", "--data", digits / "shifted_held_out.npz", "--loss",
         "mcxent", "--train", "*", "--output", "tuned"}}) {
    EXPECT_THAT(refusal(with(verb, {"--timeout", "1e-9"})), HasSubstr("deadline"));
    printed(with(verb, {"--timeout", "1e6"}));
  }
}

TEST_F(CommonOptions, BackendIsTheOnlyOneAndRequired) {
  const std::string digits = source_folder() / "examples/digits/digits.onnx";
  EXPECT_GT(json({"inspect", digits})["placement"]["cpu"], 0);
  const Json placement = json({"inspect", digits, "--backend", "reference"})["placement"];
  EXPECT_GT(placement.at("reference"), 0);
  EXPECT_FALSE(placement.contains("cpu"));

  write_file("config.yaml", "backends: [{name: abacus, optional: true}, {name: cpu}]\n");
  printed({"inspect", digits, "--config", "config.yaml"});
  EXPECT_THAT(refusal({"inspect", digits, "--config", "config.yaml", "--backend", "abacus"}),
              HasSubstr("abacus"));
}

TEST_F(CommonOptions, BackendKeepsItsOptionsFromTheConfig) {
  write_file("config.yaml", "backends: [{name: cpu, threads: plenty}]\n");
  EXPECT_THAT(refusal({"ops", "--config", "config.yaml", "--backend", "cpu"}), HasSubstr("plenty"));
}

TEST_F(CommonOptions, AMissingDefaultBackendIsAWarning) {
  write_file("config.yaml", "builtins: false\n");
  const Outcome outcome = opdock({"ops", "--config", "config.yaml"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: the cpu backend is not in use"));
}

TEST_F(CommonOptions, ABadConfigOrImporterOptionIsNamed) {
  write_file("config.yaml", "backends: [\n");
  EXPECT_THAT(refusal({"ops", "--config", "config.yaml"}), HasSubstr("config.yaml"));
  EXPECT_THAT(refusal({"ops", "--config", "absent.yaml"}), HasSubstr("absent.yaml"));
  EXPECT_THAT(refusal({"inspect", fixture("shifted_relu.onnx"), "--option", "colour=red"}),
              HasSubstr("colour"));
}

}  // namespace
}  // namespace opdock::test
