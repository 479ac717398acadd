// The training loop: epochs, shuffling, validation and checkpoints.
#include <algorithm>
#include <cmath>
#include <opdock/finetune.hpp>
#include <opdock/weights.hpp>
#include <random>

#include "arrays/input_files.hpp"
#include "checkpoints.hpp"
#include "files/error_context.hpp"
#include "text/numbers.hpp"
#include "training_step.hpp"
#include "weight_choice.hpp"

namespace opdock::toolkit {
namespace {

void check_finetune_options(const FinetuneOptions& options) {
  const auto name = options.option_name;
  const auto check_number = [&](const char* field, double number, double limit) {
    require(number >= 0 && number < limit, name(field), " must be at least 0 and ",
            std::isinf(limit) ? "finite" : message("under ", limit), ", not ", number);
  };
  check_number("learning_rate", options.learning_rate, HUGE_VAL);
  check_number("momentum", options.momentum, 1);
  check_number("weight_decay", options.weight_decay, HUGE_VAL);
  require(options.optimizer == "adam" || options.optimizer == "sgd", name("optimizer"),
          " must be adam or sgd, not '", options.optimizer, "'");
  require(options.momentum == 0 || options.optimizer == "sgd", name("momentum"),
          " needs the optimizer sgd");
  require(options.epochs > 0, name("epochs"), " must be at least 1");
  require(!options.train.empty(), name("train"), " must choose some weights, such as '*'");
  require(std::in_range<std::int64_t>(options.batch_size), name("batch_size"), " is too large");
}

}  // namespace

class TrainingLoop {
 public:
  /// `model` has the weights of `resumed` already.
  TrainingLoop(const Runtime& runtime, Model model, const Dataset& data, FinetuneOptions options,
               const Tensors& resumed)
      : options_(std::move(options)),
        model_(std::move(model)),
        examples_(read_examples(runtime, model_, data, "data", options_, options_.labels,
                                convert_inputs(model_, options_.inputs))),
        batching_(choose_batching(model_, examples_, options_)),
        objective_(runtime, model_, options_, examples_, batching_),
        choice_(choose_weights(runtime, model_, objective_.output(), options_, resumed)),
        step_(model_, objective_, choice_.trained, options_),
        checkpoints_(options_.output, choice_.kept, model_),
        generator_(options_.seed),
        order_(first_rows(examples_.count())) {
    if (options_.validation) {
      validation_ = read_examples(runtime, model_, *options_.validation, "validation", options_,
                                  examples_.label_key, examples_.shared_inputs);
      objective_.check_labels(*validation_);
    }
    result_.plan = make_plan();
    choice_ = {};  // The step holds the starting weights for as long as it needs them.
    start_epoch();
  }

  const TrainingPlan& plan() const { return result_.plan; }
  bool is_done() const { return result_.epochs.size() == options_.epochs; }

  TrainingProgress step(const std::function<void()>& before_batch) {
    require(!is_done(), ErrorCode::state, "the training has run all of its epochs");
    return saving_on_error([&] {
      before_batch();
      if (progress_.ends_epoch()) {
        start_epoch();
      }
      train_on(batches_[progress_.batch]);
      if (progress_.ends_epoch()) {
        progress_.validation = validate(before_batch);
        result_.epochs.push_back(progress_);
      }
      return progress_;
    });
  }

  void finish() {
    const Rows rows = batches_.front().rows;
    saving_on_error(
        [&] { step_.verify(examples_.inputs_for(rows), objective_.labels_for(examples_, rows)); });
    save();
  }

  void save() { checkpoints_.save(step_.last_good()); }

  FinetuneResult result() const {
    FinetuneResult result = result_;
    result.weights = checkpoints_.contents(step_.last_good());
    result.saved_steps = checkpoints_.saved_steps();
    return result;
  }

 private:
  TrainingPlan make_plan() const {
    std::vector<TensorInfo> trained;
    trained.reserve(choice_.trained.size());
    for (const auto& [name, weight] : choice_.trained) {
      trained.push_back({name, Type(weight.dtype(), weight.shape()), {}});
    }
    return {.trained = std::move(trained),
            .left_out = choice_.left_out,
            .loss = objective_.loss_name(),
            .loss_takes = std::string(objective_.takes()),
            .of = objective_.output(),
            .labels = examples_.label_key,
            .has_class_indices = objective_.has_class_indices(examples_),
            .example_count = examples_.count(),
            .batch_size = batching_.size,
            .before = validate([] {}),
            .warnings = objective_.warnings()};
  }

  void start_epoch() {
    if (options_.shuffle) {
      std::ranges::shuffle(order_, generator_);
    }
    batches_ = cut_into_batches(order_, batching_);
    progress_ = {progress_.epoch + 1, 0, batches_.size(), 0, std::nullopt};
    loss_sum_ = 0;
    examples_seen_ = 0;
  }

  void train_on(const Batch& batch) {
    const double loss =
        step_.run(examples_.inputs_for(batch.rows), objective_.labels_for(examples_, batch.rows));
    loss_sum_ += static_cast<double>(batch.unpadded) * loss;
    examples_seen_ += static_cast<double>(batch.unpadded);
    progress_.loss = loss_sum_ / examples_seen_;
    ++progress_.batch;

    const std::size_t interval =
        options_.checkpoint_every != 0 ? options_.checkpoint_every : batches_.size();
    if (const std::int64_t steps = step_.last_good().steps; steps > 0 && steps % interval == 0) {
      save();
    }
  }

  std::optional<ValidationScore> validate(const std::function<void()>& before_batch) const {
    if (!validation_) {
      return std::nullopt;
    }
    return objective_.score(model_.with_weights(step_.latest().weights), *validation_, batching_,
                            before_batch);
  }

  /// After an exception, saves the last good weights, and adds to an Error where they are.
  template <class Body>
  std::invoke_result_t<Body> saving_on_error(const Body& body) {
    require(!has_failed_, ErrorCode::state, "the training has stopped, after an error");
    try {
      return body();
    } catch (const Stopped& error) {
      throw Stopped(stop_with(error.what()));
    } catch (const Error& error) {
      throw Error(stop_with(error.what()), error.code_or(ErrorCode::unspecified));
    } catch (...) {
      stop_with("an exception was thrown");
      throw;
    }
  }

  std::string stop_with(const std::string& cause) {
    has_failed_ = true;
    result_.stopped = cause;
    try {
      save();
    } catch (const Error& error) {
      result_.stopped += message("\nThe last good weights could not be saved: ", error.what());
      return result_.stopped;
    }
    if (const std::optional<std::int64_t> steps = checkpoints_.saved_steps()) {
      return message(cause, "\nThe last good weights, from after ", counted(*steps, "step"),
                     ", are in ", options_.output->native(), ".");
    }
    return options_.output ? cause + "\nNothing was saved." : cause;
  }

  const FinetuneOptions options_;
  Model model_;
  Examples examples_;
  std::optional<Examples> validation_;
  Batching batching_;
  Objective objective_;
  WeightChoice choice_;
  TrainingStep step_;
  Checkpoints checkpoints_;
  FinetuneResult result_;
  bool has_failed_ = false;

  std::mt19937_64 generator_;
  std::vector<std::int64_t> order_;
  /// The rest is about the current epoch.
  std::vector<Batch> batches_;
  TrainingProgress progress_;
  double loss_sum_ = 0;
  double examples_seen_ = 0;
};

}  // namespace opdock::toolkit

namespace opdock {

Training::Training(const Runtime& runtime, const Model& model, const Dataset& data,
                   const FinetuneOptions& options) {
  toolkit::check_finetune_options(options);
  if (options.output) {
    toolkit::check_training_output(runtime, model, *options.output, options.option_name("output"));
  }
  Model start = model;
  Tensors resumed;
  if (options.weights) {
    resumed = read_weights(*options.weights);
    start = toolkit::with_context(options.weights->native() + " does not fit the model",
                                  [&] { return model.with_weights(resumed); });
  }
  loop_ =
      std::make_unique<toolkit::TrainingLoop>(runtime, std::move(start), data, options, resumed);
}

Training::~Training() = default;

const TrainingPlan& Training::plan() const { return loop_->plan(); }

bool Training::is_done() const { return loop_->is_done(); }

TrainingProgress Training::step(const std::function<void()>& before_batch) {
  return loop_->step(before_batch ? before_batch : [] {});
}

void Training::finish() { loop_->finish(); }

void Training::save() { loop_->save(); }

FinetuneResult Training::result() const { return loop_->result(); }

FinetuneResult finetune(const Runtime& runtime, const Model& model, const Dataset& data,
                        const FinetuneOptions& options,
                        const std::function<bool(const TrainingProgress&)>& progress) {
  Training training(runtime, model, data, options);
  for (bool goes_on = true; goes_on && !training.is_done();) {
    const TrainingProgress state = training.step();
    try {
      goes_on = !progress || progress(state);
    } catch (const std::exception& cause) {
      toolkit::with_context(message("after '", cause.what(), "'"), [&] { training.save(); });
      throw;
    } catch (...) {
      training.save();
      throw;
    }
  }
  training.finish();
  return training.result();
}

}  // namespace opdock
