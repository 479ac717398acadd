// opdock check-plugin
#include <cstdlib>

#include "program.hpp"

namespace opdock::test {
namespace {

class CheckPlugin : public Program {
 protected:
  void TearDown() override {
    unsetenv("ODDITY");
    unsetenv("MISTAKE");
    Program::TearDown();
  }

  static Json report(const std::string& plugin, const Arguments& options, int status) {
    const Outcome outcome =
        opdock(with({"check-plugin", plugin, "--json", "--timeout", "600"}, options));
    EXPECT_EQ(outcome.status, status) << outcome.err;
    return Json::parse(outcome.out);
  }

  static std::string summary(const Json& check) {
    return check.at("status").get<std::string>() + ": " + check.at("detail").dump();
  }

  const std::string examined_ = mock_plugin("examined_ops");
  const std::string backend_ = mock_plugin("mock_backend");
  const std::string odd_ = mock_plugin("odd_plugin");
};

struct ExpectedFinding {
  const char* op;
  const char* check;
  const char* text;
};

Arguments op_options(const std::vector<ExpectedFinding>& table) {
  Arguments options;
  for (const ExpectedFinding& row : table) {
    options.insert(options.end(), {"--op", row.op});
  }
  return options;
}

TEST_F(CheckPlugin, EachFaultIsCaughtAndNamed) {
  const std::vector<ExpectedFinding> faults{
      {"faulty.writes_past", "buffers", "writes past the end of output 0"},
      {"faulty.writes_past_allocated", "buffers", "writes past the end of output 0"},
      {"faulty.writes_past_tile", "buffers", "writes past the end of output 0"},
      {"faulty.writes_past_scratch", "buffers", "writes past the end of the scratch"},
      {"faulty.copies_one_more", "buffers", "writes past the end of output 0"},
      {"faulty.writes_before", "buffers", "writes before the start of output 0"},
      {"faulty.reads_past", "buffers", "reads past the end of input 0"},
      {"faulty.reads_before", "buffers", "reads before the start of input 0"},
      {"faulty.reads_empty", "buffers", "reads past the end of input 0 (float32[0])"},
      {"faulty.assumes_equal_shapes", "buffers", "reads past the end of input 1"},
      {"faulty.assumes_bias_length", "buffers", "Make `infer` refuse these shapes"},
      {"faulty.assumes_some_bias", "buffers", "reads past the end of input 1"},
      {"faulty.assumes_optional_bias", "buffers", "with use_bias=true"},
      {"faulty.assumes_batch", "buffers", "reads past the end of input 1"},
      {"faulty.modifies_input", "buffers", "modifies input 0"},
      {"faulty.skips_last", "results", "leaves 1 element of output 0 unwritten"},
      {"faulty.accumulates", "results", "held before"},
      {"faulty.counts_calls", "results", "differs between runs"},
      {"faulty.crashes", "results", "crashes (Aborted); given float32[2, 3]"},
      {"faulty.exits", "results", "ends the process"},
      {"faulty.not_in_place", "traits", "`in_place`"},
      {"faulty.tile_not_in_place", "traits", "runs in place"},
      {"faulty.updates_silently", "traits", "before it calls `will_overwrite`"},
      {"faulty.ignores_strides", "traits", "in place"},
      {"faulty.reads_gaps", "traits", "`strided_input`"},
      {"faulty.not_a_view", "traits", "view"},
      {"faulty.not_commutative", "traits", "`commutative`"},
      {"faulty.wrong_shape", "inference", "float32[10] as output 0, but shape inference gave"},
      {"faulty.multiplies_symbol", "inference", "multiply_dims"},
      {"faulty.refuses_symbol", "inference", "should defer: a size is negative"},
      {"faulty.never_allocates", "inference", "does not allocate"},
      {"faulty.wrong_dtype", "inference", "expected float64 data"},
      {"faulty.wrong_decomposition", "inference", "the decomposition disagree"},
      {"faulty.forgets_scale", "gradient", "with scale="},
      {"faulty.float32_gradient", "gradient", "finite differences give"},
      {"faulty.ignores_incoming", "gradient", "finite differences give"},
      {"faulty.second_gradient", "gradient", "gradient of input 1"},
  };
  const Json found = report(examined_, op_options(faults), 1);
  EXPECT_EQ(found["failed"], true);
  for (const auto& [op, check, text] : faults) {
    EXPECT_THAT(summary(found["ops"][op][check]),
                testing::AllOf(testing::StartsWith("failed"), HasSubstr(text)))
        << op << found["ops"][op];
  }
  EXPECT_EQ(found["ops"]["faulty.crashes"]["gradient"]["status"], "not run");
}

TEST_F(CheckPlugin, SoundOpsPassAndWhatDidNotRunIsSaid) {
  const std::vector<ExpectedFinding> expected{
      {"sound.allocates", "buffers", "passed"},  {"sound.scratch", "buffers", "passed"},
      {"sound.doubles", "inference", "passed"},  {"sound.in_place", "traits", "passed"},
      {"sound.random", "results", "passed"},     {"sound.domain", "gradient", "passed"},
      {"sound.jumps", "gradient", "passed"},     {"sound.decomposed", "gradient", "passed"},
      {"special.picky", "inference", "not run"}, {"special.surrogate", "gradient", "not run"},
      {"sound.extends", "traits", "passed"},     {"sound.updates", "traits", "passed"},
      {"sound.stateful", "buffers", "passed"},
  };
  const Json found = report(examined_, op_options(expected), 0);
  for (const auto& [op, check, status] : expected) {
    EXPECT_EQ(found["ops"][op][check]["status"], status) << op;
  }
  EXPECT_EQ(found["ops"]["sound.in_place"]["gradient"]["status"], "passed");
  EXPECT_EQ(found["ops"]["sound.decomposed"]["buffers"]["status"], "not applicable");
  EXPECT_THAT(printed({"check-plugin", examined_, "--op", "special.picky"}),
              HasSubstr("1 op: 0 passed, 1 not fully checked (special.picky)"));
}

TEST_F(CheckPlugin, APickyOpIsGivenItsInputs) {
  write_npy("fitting.npy", noise({7, 11}, 1));
  const Arguments picky{"--op", "special.picky", "--set", "key=99", "--input"};
  EXPECT_EQ(report(examined_, with(picky, {"fitting.npy"}), 0)["ops"].front()["buffers"]["status"],
            "passed");
  EXPECT_THAT(
      summary(report(examined_, with(picky, {fixture("x.npy")}), 1)["ops"].front()["inference"]),
      HasSubstr("refuses --input: not that"));
  EXPECT_THAT(refusal(with({"check-plugin", examined_}, with(picky, {"-"}))), HasSubstr("takes"));
  EXPECT_THAT(refusal({"check-plugin", examined_, "--op", "relu"}), HasSubstr("not its own"));
  EXPECT_THAT(refusal({"check-plugin", examined_, "--op", "special.picky", "--set", "kye=1"}),
              HasSubstr("kye"));
  EXPECT_THAT(refusal({"check-plugin", examined_, "--set", "key=1"}, 2), HasSubstr("--op"));
}

TEST_F(CheckPlugin, GivenInputsAreTriedWithMismatchedShapesToo) {
  write_npy("x.npy", noise({7, 11}, 1));
  write_npy("bias.npy", noise({11}, 2));
  const Arguments given{"--op",    "faulty.assumes_bias_length", "--input", "x.npy", "--input",
                        "bias.npy"};
  EXPECT_THAT(summary(report(examined_, given, 1)["ops"].front()["buffers"]),
              HasSubstr("given float32[7, 12], float32[11]"));
}

TEST_F(CheckPlugin, EachMistakeOfABackendIsCaughtAndNamed) {
  for (const auto& [mistake, text] : {
           std::pair("same padding", "differs from the reference.* padding=same_lower"),
           {"default strides", "differs from the reference"},
           {"relu cutoff", "differs from the reference.*cutoff=0.5"},
           {"fuses a fetched value", "differs from the reference.*and y itself"},
           {"skips last", "differs from the reference.*NaN"},
           {"loses nan", "differs from the reference.*expected NaN"},
           {"one block", "differs from the reference.*1, 35, 9, 10"},
           {"keeps sizes", "dynamic"},
           {"own inference", "accepts inputs that the ops refuse"},
           {"any dtype", "fails on inputs that the ops accept.*float64"},
           {"reads past", "reads past the end of input 2"},
           {"writes past", "writes past the end of output 0"},
           {"crashes", "crashes .Aborted.; given y = convolution of float32"},
       }) {
    setenv("MISTAKE", mistake, 1);
    const Json found = report(backend_, {"--op", "convolution"}, 1);
    EXPECT_THAT(summary(found["backends"]["mock"]["convolution"]),
                testing::AllOf(testing::StartsWith("failed"), testing::ContainsRegex(text)))
        << mistake;
  }
}

TEST_F(CheckPlugin, ASoundBackendPassesOnWhatItClaims) {
  const Json found = report(backend_, {"--op", "convolution", "--op", "softmax"}, 0);
  EXPECT_EQ(found["backends"]["mock"]["convolution"]["status"], "passed");
  EXPECT_EQ(found["backends"]["mock"]["softmax"]["status"], "not applicable");
  EXPECT_EQ(found["unchecked"], Json::array());
}

TEST_F(CheckPlugin, TheCpuBackendPassesOnEveryPrimitive) {
  const Json checks =
      report(prefix_folder() / "lib/opdock/plugins/backend_cpu.so", {}, 0)["backends"]["cpu"];
  EXPECT_EQ(checks.size(), 10);
  for (const Json& check : checks) {
    EXPECT_EQ(check["status"], "passed") << checks;
  }
}

TEST_F(CheckPlugin, ABackendThatClaimsNothingOrCannotStartIsUnchecked) {
  setenv("MISTAKE", "claims nothing", 1);
  EXPECT_THAT(printed({"check-plugin", backend_, "--op", "convolution"}),
              HasSubstr("No check covers: backend mock"));
  write_file("absent.yaml", "backends: [{name: mock, device: absent}]");
  const Json found = report(backend_, {"--config", "absent.yaml"}, 0);
  EXPECT_THAT(summary(found["backends"]["mock"]["start"]),
              HasSubstr("not run: \"it cannot start here: there is no device"));
  EXPECT_EQ(found["unchecked"], Json::array({"backend mock"}));
}

TEST_F(CheckPlugin, AHangIsAFailure) {
  const Outcome outcome =
      opdock({"check-plugin", examined_, "--op", "special.endless", "--timeout", "0.5"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("it hangs"));
}

TEST_F(CheckPlugin, APluginThatDoesNotLoadSaysWhy) {
  for (const auto& [oddity, cause] : {std::pair("crashes", "it crashes"),
                                      {"fails", "no licence"},
                                      {"is newer", "ABI version 999"},
                                      {"takes a name", "duplicate op 'relu'"}}) {
    setenv("ODDITY", oddity, 1);
    const Json checks = report(odd_, {}, 1)["checks"];
    EXPECT_THAT(summary(checks["abi"]), HasSubstr(cause));
    EXPECT_EQ(checks["exports"]["status"], "not run");
  }
  write_file("text.so", "This is no shared object.");
  EXPECT_THAT(summary(report("text.so", {}, 1)["checks"]["abi"]), HasSubstr("shared library"));
  EXPECT_THAT(refusal({"check-plugin", "absent.so"}), HasSubstr("absent.so: it does not exist"));
}

TEST_F(CheckPlugin, OtherExportsAndLinkingTheCoreAreFaults) {
  EXPECT_THAT(summary(report(mock_plugin("leaky_plugin"), {}, 1)["checks"]["exports"]),
              HasSubstr("has_oddity"));
  EXPECT_THAT(summary(report(mock_plugin("linked_plugin"), {}, 1)["checks"]["exports"]),
              HasSubstr("links libopdock.so"));
}

TEST_F(CheckPlugin, APluginMayBeLoadedAlready) {
  std::filesystem::copy_file(odd_, "copy.so");
  for (const Arguments& options : {Arguments{}, {"--plugin", odd_}, {"--plugin", "copy.so"}}) {
    EXPECT_EQ(report(odd_, options, 0)["ops"]["odd.identity"]["traits"]["status"], "passed");
  }
  const std::filesystem::path builtin = prefix_folder() / "lib/opdock/plugins";
  EXPECT_EQ(report(builtin / "ops_elementwise.so", {"--op", "div"},
                   0)["ops"]["div"]["gradient"]["status"],
            "passed");
  EXPECT_THAT(printed({"check-plugin", builtin / "importers_onnx.so"}),
              testing::ContainsRegex("No check covers: .*importer onnx"));
}

}  // namespace
}  // namespace opdock::test
