// tests/cli/finetune_test.cpp has the optimisers, the labels and the choice of weights.
#include <opdock/arrays.hpp>
#include <opdock/finetune.hpp>
#include <opdock/weights.hpp>

#include "working_folder.hpp"

namespace opdock::test {
namespace {

class Finetuning : public InWorkingFolder {
 protected:
  using Callback = std::function<bool(const TrainingProgress&)>;

  FinetuneResult train(const Callback& progress = nullptr) const {
    return finetune(runtime_, model_, examples_, options_, progress);
  }

  static void expect_weights(const Tensors& actual, const Tensors& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (const auto& [name, weight] : expected) {
      EXPECT_TRUE(matches(actual.at(name), weight)) << name;
    }
  }

  const Runtime runtime_;
  const Model model_ = runtime_.load(fixture("dense.onnx"));
  Tensors examples_ = read_npz(fixture("dense_examples.npz"));
  /// As PyTorch trained dense_sgd.safetensors.
  FinetuneOptions options_{.loss = "mse",
                           .train = {"*"},
                           .labels = "targets",
                           .optimizer = "sgd",
                           .learning_rate = 0.1,
                           .momentum = 0.9,
                           .weight_decay = 0.05,
                           .epochs = 2,
                           .batch_size = 2,
                           .shuffle = false};
};

TEST_F(Finetuning, TrainsInMemoryAndReportsEveryStep) {
  options_.validation = std::filesystem::path(fixture("dense_examples.npz"));
  examples_["x"] = examples_["x"].cast(DType::float64);
  std::vector<std::string> steps;
  const FinetuneResult result = train([&](const TrainingProgress& progress) {
    steps.push_back(message(progress.epoch, ":", progress.batch, progress.validation ? "v" : ""));
    return true;
  });
  EXPECT_EQ(joined(steps), "1:1, 1:2, 1:3v, 2:1, 2:2, 2:3v");
  expect_weights(result.weights, read_weights(fixture("dense_sgd.safetensors")));
  EXPECT_LT(result.epochs.at(1).validation->loss, result.plan.before->loss);
  EXPECT_FALSE(result.plan.before->accuracy());
  EXPECT_FALSE(result.saved_steps);
  EXPECT_THAT(entries_here(), testing::IsEmpty());
}

TEST_F(Finetuning, TheCallbackEndsItWithTheLatestWeights) {
  options_.epochs = 100;
  options_.output = "tuned";
  const FinetuneResult result = train([](const TrainingProgress& progress) {
    return progress.epoch < 2 || !progress.ends_epoch();
  });
  EXPECT_EQ(result.saved_steps, 6);
  EXPECT_EQ(result.epochs.size(), 2);
  expect_weights(read_weights("tuned"), read_weights(fixture("dense_sgd.safetensors")));
}

TEST_F(Finetuning, AnExceptionOfTheCallbackPassesAfterASave) {
  options_.output = "tuned";
  EXPECT_THROW(train([](const TrainingProgress& progress) {
                 return progress.batch < 3 ? true : throw std::logic_error("enough");
               }),
               std::logic_error);
  EXPECT_EQ(read_weights_metadata("tuned").at("steps"), "2");
}

TEST_F(Finetuning, ACancelledTrainingSavesAndStaysStopped) {
  bool is_cancelled = false;
  options_.output = "tuned";
  options_.stop.cancelled = [&] { return is_cancelled; };
  Training training(runtime_, model_, examples_, options_);
  training.step();
  training.step();
  is_cancelled = true;
  EXPECT_THROW(training.step(), Stopped);
  EXPECT_EQ(training.result().saved_steps, 1);
  expect_weights(read_weights("tuned"), training.result().weights);
  is_cancelled = false;
  EXPECT_THAT(error_of([&] { training.step(); }), HasSubstr("has stopped"));
}

TEST_F(Finetuning, AFailedSaveDoesNotHideWhyItStopped) {
  bool is_cancelled = false;
  std::filesystem::create_directory("folder");
  options_.output = "folder/tuned";
  options_.stop.cancelled = [&] { return is_cancelled; };
  const auto cancel_and_remove_folder = [&](const TrainingProgress& progress) {
    is_cancelled = progress.batch == 2 && std::filesystem::remove("folder");
    return true;
  };
  EXPECT_THAT(error_of([&] { train(cancel_and_remove_folder); }),
              testing::AllOf(HasSubstr("cancelled"), HasSubstr("could not be saved")));
}

TEST_F(Finetuning, AWrongOptionIsNamedAsTheStructNamesIt) {
  write_file("notes", "precious");
  using Options = FinetuneOptions;
  const std::vector<std::pair<void (*)(Options&), const char*>> cases{
      {[](Options& options) { options.learning_rate = NAN; }, "`learning_rate`"},
      {[](Options& options) { options.momentum = 1; }, "`momentum` must"},
      {[](Options& options) { options.optimizer = "adam"; }, "`momentum` needs"},
      {[](Options& options) { options.optimizer = "lion"; }, "`optimizer`"},
      {[](Options& options) { options.epochs = 0; }, "`epochs`"},
      {[](Options& options) { options.train.clear(); }, "`train`"},
      {[](Options& options) { options.loss = "absent"; }, "not a loss"},
      {[](Options& options) { options.labels.reset(); }, "name the labels with `labels`"},
      {[](Options& options) { options.validation = Tensors(); }, "`validation`: there is no array"},
      {[](Options& options) { options.output = "notes"; }, "left alone"}};
  for (const auto& [spoil, cause] : cases) {
    Options options = options_;
    spoil(options);
    EXPECT_THAT(error_of([&] { finetune(runtime_, model_, examples_, options); }),
                HasSubstr(cause));
  }
  EXPECT_EQ(read_file("notes"), "precious");
}

}  // namespace
}  // namespace opdock::test
