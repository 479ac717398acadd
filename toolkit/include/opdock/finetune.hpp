// Trains some of a model's weights on labelled examples. docs/gradients.md gives the rules.
//
//   opdock::finetune(runtime, model, "examples.npz",
//                    {.loss = "mcxent", .train = {"head.*"}, .output = "tuned.safetensors"});
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <opdock/api.hpp>
#include <opdock/runtime.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace opdock {

namespace toolkit {
class TrainingLoop;
}

/// A .npz file, or its arrays: one for each input of the model and one of labels, each with an
/// example in every row of its first axis.
using Dataset = std::variant<std::filesystem::path, Tensors>;

/// Only `loss` and `train` are required.
struct FinetuneOptions {
  /// An op of the family "loss", such as "softmax_cross_entropy_loss" or "mse".
  std::string loss;
  Properties loss_properties = {};
  /// The weights to train, and exceptions to those, as names or shell globs.
  std::vector<std::string> train;
  std::vector<std::string> freeze = {};
  /// The output, or any other tensor, that predicts the labels. By default, the only output.
  std::optional<std::string> of = std::nullopt;
  /// The key of the labels. By default, that of the only array that is no input of the model.
  std::optional<std::string> labels = std::nullopt;
  /// Inputs that are the same in every batch.
  Tensors inputs = {};
  /// Held-out examples, which are scored at the start and after each epoch.
  std::optional<Dataset> validation = std::nullopt;

  /// "adam" or "sgd".
  std::string optimizer = "adam";
  double learning_rate = 1e-3;
  /// For "sgd".
  double momentum = 0;
  /// This times a weight is added to its gradient.
  double weight_decay = 0;
  std::size_t epochs = 1;
  /// 0 means 32, or the size that the model fixes.
  std::size_t batch_size = 0;
  bool shuffle = true;
  std::size_t seed = 0;

  /// A safetensors file to resume from. Its tensors that are not trained stay in the result.
  std::optional<std::filesystem::path> weights = std::nullopt;
  /// The safetensors file that each checkpoint replaces. Without one, nothing is written.
  std::optional<std::filesystem::path> output = std::nullopt;
  /// In steps; 0 means after each epoch.
  std::size_t checkpoint_every = 0;

  /// For each batch.
  std::optional<std::chrono::duration<double>> timeout = std::nullopt;
  Stop stop = {};

  /// What errors and warnings call a field of this struct, for a program with its own names.
  std::string (*option_name)(std::string field) = [](std::string field) {
    return "`" + std::move(field) + "`";
  };
};

struct ValidationScore {
  std::optional<double> accuracy() const {
    return total > 0 ? std::optional(static_cast<double>(correct) / static_cast<double>(total))
                     : std::nullopt;
  }

  double loss = 0;
  /// How many of the class indices had the highest prediction; 0 of 0 for other labels.
  std::int64_t correct = 0;
  std::int64_t total = 0;
};

/// What is settled before the first step.
struct TrainingPlan {
  std::vector<TensorInfo> trained;
  /// The names that only wildcards matched and that are not trained, by the reason.
  std::map<std::string, std::vector<std::string>> left_out;
  /// The loss's own name, even if an alias chose it.
  std::string loss;
  /// "logits", "probabilities", or empty for a loss that takes any numbers.
  std::string loss_takes;
  std::string of;
  std::string labels;
  bool has_class_indices = false;
  std::int64_t example_count = 0;
  std::int64_t batch_size = 0;
  /// The score of the weights as they start.
  std::optional<ValidationScore> before;
  std::vector<std::string> warnings;
};

/// The state after a step. Epochs and batches count from 1.
struct TrainingProgress {
  bool ends_epoch() const { return batch == batch_count; }

  std::size_t epoch = 0;
  std::size_t batch = 0;
  std::size_t batch_count = 0;  ///< in each epoch
  /// The mean of this epoch's batches so far.
  double loss = 0;
  /// Set at the end of an epoch, if there are held-out examples.
  std::optional<ValidationScore> validation;
};

struct FinetuneResult {
  TrainingPlan plan;
  /// The progress at the end of each finished epoch.
  std::vector<TrainingProgress> epochs;
  /// The last weights that gave a finite loss, for Model::with_weights.
  Tensors weights;
  /// The number of steps behind the weights in `output`, if any were saved.
  std::optional<std::int64_t> saved_steps;
  /// The error that ended a Training early, or empty.
  std::string stopped;
};

/// Trains `model`, which `runtime` loaded, and leaves it unchanged. `progress` is called after each
/// step, and ends the training there by returning false. If it throws, or a step fails, the last
/// good weights are saved before the exception passes on.
OPDOCK_API FinetuneResult finetune(
    const Runtime& runtime, const Model& model, const Dataset& data, const FinetuneOptions& options,
    const std::function<bool(const TrainingProgress&)>& progress = nullptr);

/// `finetune` one step at a time, for a caller that has its own loop. It is for one thread at a
/// time. Where `step` or `finish` throws, it has saved the last good weights, and cannot go on.
class Training {
 public:
  /// Checks the options, the examples and the output's path, and scores the starting weights.
  OPDOCK_API Training(const Runtime& runtime, const Model& model, const Dataset& data,
                      const FinetuneOptions& options);
  OPDOCK_API ~Training();

  OPDOCK_API const TrainingPlan& plan() const;
  /// Whether every epoch has run.
  OPDOCK_API bool is_done() const;
  /// Trains on the next batch, and validates if that ends an epoch. `before_batch` is called before
  /// each batch of either kind, and may throw.
  OPDOCK_API TrainingProgress step(const std::function<void()>& before_batch = nullptr);
  /// Checks that the latest weights give a finite loss, and saves them.
  OPDOCK_API void finish();
  /// Saves the last weights that gave a finite loss, and runs nothing. After a step, those are the
  /// weights that it started from.
  OPDOCK_API void save();
  OPDOCK_API FinetuneResult result() const;

 private:
  std::unique_ptr<toolkit::TrainingLoop> loop_;
};

/// Fails if the file cannot be written, or if it holds anything that fine-tuning did not write.
/// Training does this itself; call it to fail before a large model is loaded.
OPDOCK_API void check_checkpoint_path(const std::filesystem::path& file,
                                      const std::string& option_name = "`output`");

/// By the name of each weight that a wildcard of `train` would leave out, the reason.
OPDOCK_API std::map<std::string, std::string> weights_left_out(const Runtime& runtime,
                                                               const Model& model);

}  // namespace opdock
