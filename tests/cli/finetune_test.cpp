// opdock finetune
#include <csignal>
#include <limits>
#include <opdock/weights.hpp>
#include <thread>

#include "program.hpp"

namespace opdock::test {
namespace {

namespace fs = std::filesystem;

class Finetune : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    examples_ = read_npz(fixture("dense_examples.npz"));
    save_labels("targets.npz", examples_.at("targets"));
    save_labels("classes.npz", examples_.at("classes"));
  }

  void save_labels(const char* file, const Tensor& labels) const {
    write_npz(file, {{"x", examples_.at("x")}, {"label", labels}});
  }

  /// The usual model and options fill in for those that are not given.
  static Arguments command(Arguments given, const std::string& model = fixture("dense.onnx")) {
    for (const Arguments& usual : {Arguments{"--data", "targets.npz"},
                                   {"--loss", "mse"},
                                   {"--train", "*"},
                                   {"--output", "tuned"}}) {
      if (std::ranges::count(given, usual.front()) == 0) {
        given = with(given, usual);
      }
    }
    return with({"finetune", model}, given);
  }

  static void expect_tuned_as(const std::string& file) {
    const Tensors tuned = read_weights("tuned");
    EXPECT_EQ(tuned.size(), 2);
    for (const auto& [name, expected] : read_weights(file)) {
      EXPECT_TRUE(matches(tuned.at(name), expected.cast(tuned.at(name).dtype()))) << name;
    }
  }

  static std::string saved_steps() { return read_weights_metadata("tuned").at("steps"); }

  const Arguments pairs_{"--batch-size", "2", "--no-shuffle", "--learning-rate", "0.1"};
  const Arguments two_epochs_ = with(pairs_, {"--epochs", "2"});
  const Arguments sgd_ =
      with(two_epochs_, {"--optimizer", "sgd", "--momentum", "0.9", "--weight-decay", "0.05"});
  Tensors examples_;
};

TEST_F(Finetune, SgdMatchesPyTorch) {
  for (const Arguments& setup : {Arguments{}, {"--backend", "reference", "--no-optimize"}}) {
    EXPECT_THAT(printed(command(with(sgd_, setup))), HasSubstr("Saved tuned after 6 steps"));
    expect_tuned_as(fixture("dense_sgd.safetensors"));
  }
}

TEST_F(Finetune, AdamMatchesPyTorchForEachFormOfLabels) {
  save_labels("one_hot.npz", integers({5, 2}, {1, 0, 0, 1, 0, 1, 1, 0, 0, 1}));
  save_labels("column.npz", integers({5, 1}, {0, 1, 1, 0, 1}).cast(DType::uint8));
  for (const char* data : {"classes.npz", "one_hot.npz", "column.npz"}) {
    printed(command(with(two_epochs_, {"--data", data, "--loss", "softmax_cross_entropy_loss",
                                       "--set", "labelSmoothing=0.1"})));
    expect_tuned_as(fixture("dense_adam.safetensors"));
  }
}

TEST_F(Finetune, AFixedBatchIsFilledFromTheStart) {
  const std::string model = fixture("dense_in_pairs.onnx");
  printed(command(sgd_, model));
  expect_tuned_as(fixture("dense_sgd_in_pairs.safetensors"));
  EXPECT_THAT(refusal(command({"--batch-size", "4"}, model)), HasSubstr("fixed at batches of 2"));

  const Arguments scored{"--validation", "targets.npz"};
  EXPECT_NEAR(json(command(scored, model))["before"]["loss"].get<double>(),
              json(command(scored))["epochs"][0]["loss"].get<double>(), 1e-5);
}

TEST_F(Finetune, Float16WeightsKeepStepsTooSmallForThem) {
  const Arguments small_steps{"--learning-rate",    "1e-4", "--epochs", "200",
                              "--checkpoint-every", "1000"};
  printed(command(with(small_steps, {"--output", "float32"})));
  printed(command(small_steps, fixture("dense_float16.onnx")));
  EXPECT_EQ(read_weights("tuned").at("dense.bias").dtype(), DType::float16);
  expect_tuned_as("float32");
}

TEST_F(Finetune, TheSeedDecidesTheOrder) {
  const auto tuned_with = [](const char* seed) {
    printed(command({"--batch-size", "1", "--seed", seed}));
    return read_file("tuned");
  };
  const std::string first = tuned_with("1");
  EXPECT_EQ(tuned_with("1"), first);
  EXPECT_NE(tuned_with("2"), first);
}

TEST_F(Finetune, WildcardsChooseOnlyWhatWasLearned) {
  const std::string model = fixture("mixed_weights.onnx");
  save_labels("targets.npz", floats({5, 1}, {1, 2, 3, 4, 5}));
  const Json all = json(command({}, model));
  EXPECT_EQ(all["trained"], Json({"beta", "gamma", "matrix", "offset"}));
  EXPECT_EQ(all["left_out"], Json::parse(R"({"a single number": ["epsilon", "half"],
      "a mean or variance": ["centre", "first", "second", "spread"],
      "not a float": ["sizes"], "not used by the output": ["unused"]})"));
  EXPECT_EQ(json(command({"--train", "*", "--train", "half", "--freeze", "*a"}, model))["trained"],
            Json({"half", "matrix", "offset"}));
  EXPECT_THAT(refusal(command({"--train", "eps*"}, model)), HasSubstr("only its full name"));
  EXPECT_THAT(refusal(command({"--train", "sizes"}, model)), HasSubstr("not a float"));
  EXPECT_THAT(refusal(command({"--train", "unused"}, model)), HasSubstr("not used"));
}

TEST_F(Finetune, ResumingKeepsTheEarlierWeights) {
  const Arguments plain = with(pairs_, {"--optimizer", "sgd"});
  printed(command(with(plain, {"--epochs", "2", "--output", "at_once"})));
  printed(command(plain));
  printed(command(with(plain, {"--weights", "tuned"})));
  expect_tuned_as("at_once");

  printed(command(with(plain, {"--weights", "at_once", "--train", "*.bias"})));
  const Tensors before = read_weights("at_once");
  const Tensors after = read_weights("tuned");
  EXPECT_TRUE(matches(after.at("dense.weight"), before.at("dense.weight")));
  EXPECT_FALSE(matches(after.at("dense.bias"), before.at("dense.bias")));
}

TEST_F(Finetune, MistakesAreFoundBeforeTraining) {
  save_labels("vector.npz", floats({5}, {0, 1, 1, 0, 1}));
  save_labels("column.npz", floats({5, 1}, {0, 1, 1, 0, 1}));
  save_labels("stray.npz", integers({5}, {0, 1, 1, 2, 1}));
  save_labels("few.npz", integers({4}, {0, 1, 1, 0}));
  write_npz("unlabelled.npz", {{"x", examples_.at("x")}});
  const std::vector<std::pair<Arguments, const char*>> cases{
      {{"--data", "vector.npz"}, "must have shape [5, 2], or be integer class indices"},
      {{"--data", "column.npz"}, "must have shape [5, 2]"},
      {{"--validation", "stray.npz"}, "stray.npz: example 3 has the label 2"},
      {{"--data", "few.npz"}, "there are 4 labels"},
      {{"--data", "unlabelled.npz"}, "no labels"},
      {{"--data", fixture("dense_examples.npz")}, "--labels"},
      {{"--labels", "truth"}, "no array 'truth'"},
      {{"--loss", "relu"}, "not a loss"},
      {{"--loss", "mcxent"}, "takes probabilities"},
      {{"--set", "mode=NONE"}, "one number"},
      {{"--set", "mdoe=SUM"}, "'mode'"},
      {{"--of", "prodcut"}, "'product'"},
      {{"--train", "*.bais"}, "the nearest is 'dense.bias'"},
      {{"--freeze", "dense*"}, "no weight to train"},
      {{"--output", "absent/tuned"}, "cannot write"},
      {{"--output", "."}, "must be a file"},
  };
  for (const auto& [arguments, cause] : cases) {
    EXPECT_THAT(refusal(command(arguments)), HasSubstr(cause));
  }
  for (const Arguments& usage : {Arguments{"--learning-rate", "nan"},
                                 {"--learning-rate", "-1"},
                                 {"--momentum", "0.9"},
                                 {"--optimizer", "lion"},
                                 {"--epochs", "0"}}) {
    EXPECT_THAT(refusal(command(usage), 2), HasSubstr(usage.front()));
  }
  EXPECT_FALSE(fs::exists("tuned"));
}

TEST_F(Finetune, ReplacesNoFileThatItDidNotWrite) {
  fs::copy(fixture("dense.onnx"), "model.onnx");
  fs::create_symlink("model.onnx", "link");
  fs::copy(fixture("dense_sgd.safetensors"), "model.safetensors");
  for (const char* file : {"model.onnx", "link", "model.safetensors", "targets.npz"}) {
    const std::string before = read_file(file);
    EXPECT_THAT(refusal(command({"--output", file}, "model.onnx")), HasSubstr("left alone"));
    EXPECT_EQ(read_file(file), before);
  }
}

TEST_F(Finetune, ANanLossKeepsTheLastGoodWeights) {
  examples_.at("targets").values<float>().back() = std::numeric_limits<float>::quiet_NaN();
  save_labels("targets.npz", examples_.at("targets"));
  const Outcome at_once = opdock(command({}));
  EXPECT_THAT(at_once.err, HasSubstr("Nothing was saved"));
  EXPECT_FALSE(fs::exists("tuned"));

  const Outcome later = opdock(command(with(pairs_, {"--json"})));
  EXPECT_EQ(later.status, 1);
  EXPECT_THAT(later.err, HasSubstr("the loss is NaN after 2 steps"));
  EXPECT_EQ(Json::parse(later.out)["saved_steps"], 1);
  EXPECT_EQ(saved_steps(), "1");
}

TEST_F(Finetune, ALastStepThatRuinsTheWeightsIsNotSaved) {
  const Tensors original =
      results({"run", fixture("dense.onnx"), "--fetch", "dense.weight", "--fetch", "dense.bias"});
  write_weights("original", original);
  for (const auto& [rate, cause] :
       {std::pair("1e30", "the loss is infinite"), {"1e300", "the update of 'dense.bias'"}}) {
    const Outcome outcome = opdock(command({"--learning-rate", rate}));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    expect_tuned_as("original");
  }
}

TEST_F(Finetune, CheckpointsAsItGoesAndOnASignal) {
  for (const int signal : {SIGINT, SIGTERM}) {
    fs::remove("tuned");
    const pid_t child = start(
        OPDOCK_PROGRAM, command({"--epochs", "100000", "--checkpoint-every", "50", "--json"}));
    while (!fs::exists("tuned") && read_file("stderr").empty()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    EXPECT_EQ(std::stoi(saved_steps()) % 50, 0);
    kill(child, signal);
    const Outcome outcome = finish(child);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("stopped by a signal"));
    // Each epoch is one step, and the last step's weights have given no loss yet.
    EXPECT_EQ(std::stoul(saved_steps()) + 1, Json::parse(outcome.out)["epochs"].size());
  }
}

using DigitsExample = Finetune;

TEST_F(DigitsExample, FineTuningRaisesTheAccuracyOnHeldOutShiftedDigits) {
  const fs::path folder = source_folder() / "examples/digits";
  const Arguments data{"--data", folder / "shifted.npz", "--validation",
                       folder / "shifted_held_out.npz"};
  for (const std::string& model : Arguments{folder / "digits.onnx", folder / "saved_model"}) {
    const Json report = json(command(with(data, {"--loss", "mcxent", "--epochs", "5"}), model));
    EXPECT_EQ(report["trained"].size(), 6);
    EXPECT_LT(report["before"]["accuracy"], 0.7);
    const Json after = report["epochs"].back()["validation"]["accuracy"];
    EXPECT_GT(after, 0.9);

    const Arguments again{"--loss", "mcxent", "--weights", "tuned"};
    EXPECT_EQ(json(command(with(data, again), model))["before"]["accuracy"], after);
    EXPECT_THAT(refusal(command(with(data, {"--loss", "softmax_cross_entropy_loss"}), model)),
                HasSubstr("takes logits"));
  }
}

}  // namespace
}  // namespace opdock::test
