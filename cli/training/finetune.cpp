// opdock finetune
#include <algorithm>
#include <opdock/weights.hpp>
#include <random>

#include "checkpoints.hpp"
#include "inputs.hpp"
#include "output_guard.hpp"
#include "startup.hpp"
#include "stop_signals.hpp"
#include "terminal.hpp"
#include "trainer.hpp"
#include "training_report.hpp"
#include "verbs.hpp"
#include "weight_choice.hpp"

namespace opdock::cli {
namespace {

class Training {
 public:
  Training(const Runtime& runtime, Model model, const CommonArguments& common,
           const FinetuneArguments& arguments)
      : arguments_(arguments),
        model_(std::move(model)),
        examples_(read_examples(runtime, model_, arguments.data, arguments.labels,
                                read_inputs(runtime, model_, arguments.inputs))),
        batching_(choose_batching(model_, examples_, std::int64_t(arguments.batch_size))),
        objective_(runtime, model_, arguments, examples_, batching_, common.timeout),
        choice_(choose_weights(runtime, model_, objective_.output(), arguments,
                               common.weights ? read_weights(*common.weights) : Tensors())),
        trainer_(model_, objective_, choice_.trained, arguments.optimizer, common.timeout),
        checkpoints_(arguments.output, choice_.kept),
        report_(arguments, common.json) {
    if (arguments.validation) {
      validation_ = read_examples(runtime, model_, *arguments.validation, examples_.label_key,
                                  examples_.shared_inputs);
      objective_.check_labels(*validation_);
    }
  }

  void run() {
    const std::optional<Score> before = validate();
    catch_stop_signals();
    report_.show_weights(choice_);
    choice_ = {};  // the trainer holds the starting weights for as long as it needs them
    report_.show_plan(objective_, examples_, batching_);
    if (before) {
      report_.show_start(*before);
    }
    std::string stopped;
    try {
      run_epochs();
    } catch (const Error& error) {
      stopped = error.what();
    }
    checkpoints_.save(trainer_.proven());
    report_.show_end(checkpoints_, stopped);
    const std::optional<std::int64_t> saved = checkpoints_.saved_steps();
    require(stopped.empty(), stopped, "\n",
            saved ? message("The last good weights, from after ", counted(*saved, "step"),
                            ", are in ", checkpoints_.file(), ".")
                  : "Nothing was saved.");
  }

 private:
  void run_epochs() {
    std::mt19937_64 generator(arguments_.seed);
    std::vector<std::int64_t> order = first_rows(examples_.count());
    std::vector<Batch> batches;
    for (std::size_t epoch = 1; epoch <= arguments_.epochs; ++epoch) {
      if (!arguments_.no_shuffle) {
        std::ranges::shuffle(order, generator);
      }
      batches = cut_into_batches(order, batching_);
      const double loss = run_epoch(epoch, batches);
      report_.show_epoch(epoch, loss, validate());
    }
    const Rows rows = batches.front().rows;
    trainer_.prove(examples_.inputs_for(rows), objective_.labels_for(examples_, rows));
  }

  /// Returns the mean loss.
  double run_epoch(std::size_t epoch, const std::vector<Batch>& batches) {
    const auto interval = static_cast<std::int64_t>(
        arguments_.checkpoint_every != 0 ? arguments_.checkpoint_every : batches.size());
    double sum = 0;
    double seen = 0;
    for (std::size_t index = 0; index < batches.size(); ++index) {
      fail_if_signalled();
      const Rows rows = batches[index].rows;
      const auto own = static_cast<double>(batches[index].own);
      sum +=
          own * trainer_.step(examples_.inputs_for(rows), objective_.labels_for(examples_, rows));
      seen += own;
      if (const Snapshot& proven = trainer_.proven();
          proven.steps > 0 && proven.steps % interval == 0) {
        checkpoints_.save(proven);
      }
      report_.show_step(epoch, index + 1, batches.size(), sum / seen);
    }
    return sum / seen;
  }

  std::optional<Score> validate() const {
    if (!validation_) {
      return std::nullopt;
    }
    return objective_.score(model_.with_weights(trainer_.latest().weights), *validation_,
                            batching_);
  }

  const FinetuneArguments& arguments_;
  Model model_;
  Examples examples_;
  std::optional<Examples> validation_;
  Batching batching_;
  Objective objective_;
  WeightChoice choice_;
  Trainer trainer_;
  Checkpoints checkpoints_;
  TrainingReport report_;
};

}  // namespace

void finetune(const CommonArguments& common, const FinetuneArguments& arguments) {
  check_checkpoint_path(arguments.output);
  const Runtime runtime = start_runtime(common);
  Model model = load_model(runtime, common, arguments.model);
  // --weights may be the output: resuming from a checkpoint and replacing it loses nothing.
  OutputGuard("--output", arguments.output, common, runtime)
      .model(model)
      .inputs(arguments.inputs)
      .file(arguments.data, "the examples")
      .file(arguments.validation, "the examples");
  Training(runtime, std::move(model), common, arguments).run();
}

}  // namespace opdock::cli
