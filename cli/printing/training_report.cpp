#include "training_report.hpp"

#include <iostream>

#include "json.hpp"
#include "terminal.hpp"

namespace opdock::cli {
namespace {

Json score_json(const std::optional<ValidationScore>& score) {
  if (!score) {
    return {};
  }
  const std::optional<double> accuracy = score->accuracy();
  return {{"loss", score->loss}, {"accuracy", accuracy ? Json(*accuracy) : Json()}};
}

Json training_json(const FinetuneResult& result) {
  Json trained = Json::array();
  for (const TensorInfo& weight : result.plan.trained) {
    trained.push_back(weight.name);
  }
  Json epochs = Json::array();
  for (const TrainingProgress& epoch : result.epochs) {
    epochs.push_back({{"loss", epoch.loss}, {"validation", score_json(epoch.validation)}});
  }
  return {{"trained", std::move(trained)},
          {"left_out", result.plan.left_out},
          {"batch_size", result.plan.batch_size},
          {"before", score_json(result.plan.before)},
          {"epochs", std::move(epochs)},
          {"saved_steps", result.saved_steps ? Json(*result.saved_steps) : Json()},
          {"stopped", text_or_null(result.stopped)}};
}

std::string score_text(const ValidationScore& score) {
  std::string text = "validation loss " + rounded(score.loss);
  if (const std::optional<double> accuracy = score.accuracy()) {
    text += message(", accuracy ", fixed(100 * *accuracy, 1), "% (", score.correct, " of ",
                    score.total, ")");
  }
  return text;
}

void print_chosen_weights(const TrainingPlan& plan) {
  std::vector<Row> trained;
  std::size_t numbers = 0;
  for (const TensorInfo& weight : plan.trained) {
    trained.push_back({weight.name, to_string(weight.type)});
    numbers += element_count(weight.type.shape);
  }
  std::vector<Row> left_out;
  left_out.reserve(plan.left_out.size());
  for (const auto& [reason, names] : plan.left_out) {
    left_out.push_back({reason, some_names(names)});
  }
  print_section(message("Training ", counted(trained.size(), "weight"), ", with ",
                        counted(numbers, "number")),
                trained);
  print_section("Left out, though a wildcard matches", left_out);
}

}  // namespace

void TrainingReport::show_plan(const TrainingPlan& plan) {
  if (!is_json_) {
    print_chosen_weights(plan);
  }
  show_line(message("Loss: ", plan.loss, " of '", plan.of, "'",
                    plan.loss_takes.empty() ? "" : ", as ", plan.loss_takes, ", against ",
                    plan.has_class_indices ? "the class indices in '" : "'", plan.labels, "'"));
  show_line(message("Optimizer: ", arguments_.options.optimizer, " at a rate of ",
                    rounded(arguments_.options.learning_rate), ", on ",
                    counted(plan.example_count, "example"), " in batches of ", plan.batch_size));
  if (plan.before) {
    show_line("Before: " + score_text(*plan.before));
  }
}

void TrainingReport::show_step(const TrainingProgress& progress) {
  constexpr std::chrono::seconds longest_silence(10);
  const std::string epoch = message(progress.epoch, "/", arguments_.options.epochs);
  const std::string loss = "loss " + rounded(progress.loss);
  bar_.show(progress.batch, progress.batch_count, message("epoch ", epoch, ", ", loss));
  if (progress.ends_epoch()) {
    show_line(message("Epoch ", epoch, ": ", loss,
                      progress.validation ? ", " + score_text(*progress.validation) : ""));
  }
  const auto now = std::chrono::steady_clock::now();
  if (!bar_.is_shown() && now - last_shown_ >= longest_silence) {
    const std::string text =
        message("epoch ", epoch, ", batch ", progress.batch, "/", progress.batch_count, ", ", loss);
    if (is_json_) {
      report(text);
    } else {
      show_line("  " + text);
    }
    last_shown_ = now;
  }
}

void TrainingReport::show_end(const FinetuneResult& result) {
  bar_.hide();
  if (is_json_) {
    print_json(training_json(result));
  } else if (result.stopped.empty()) {
    show_line(message("Saved ", arguments_.output, " after ",
                      counted(result.saved_steps.value_or(0), "step")));
  }
}

void TrainingReport::show_line(const std::string& text) {
  if (!is_json_) {
    bar_.hide();
    print_line(text);
    std::cout.flush();
    last_shown_ = std::chrono::steady_clock::now();
  }
}

}  // namespace opdock::cli
