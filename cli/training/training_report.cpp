#include "training_report.hpp"

#include <iostream>

#include "element.hpp"
#include "terminal.hpp"

namespace opdock::cli {
namespace {

double accuracy_of(const Score& score) {
  return static_cast<double>(score.right) / static_cast<double>(score.labels);
}

Json score_json(const Score& score) {
  return {{"loss", score.loss}, {"accuracy", score.labels > 0 ? Json(accuracy_of(score)) : Json()}};
}

std::string score_text(const Score& score) {
  std::string text = "validation loss " + rounded(score.loss);
  if (score.labels > 0) {
    text += message(", accuracy ", fixed(100 * accuracy_of(score), 1), "% (", score.right, " of ",
                    score.labels, ")");
  }
  return text;
}

}  // namespace

TrainingReport::TrainingReport(const FinetuneArguments& arguments, bool json)
    : arguments_(arguments),
      is_json_(json),
      json_{{"trained", Json::array()},
            {"left_out", Json::object()},
            {"batch_size", nullptr},
            {"before", nullptr},
            {"epochs", Json::array()}} {}

void TrainingReport::show_weights(const WeightChoice& choice) {
  std::vector<Row> trained;
  std::size_t numbers = 0;
  for (const auto& [name, weight] : choice.trained) {
    json_["trained"].push_back(name);
    trained.push_back({name, message(weight.dtype(), weight.shape())});
    numbers += weight.size();
  }
  std::vector<Row> left_out;
  for (const auto& [reason, names] : choice.left_out) {
    json_["left_out"][reason] = names;
    left_out.push_back({reason, some_names(names)});
  }
  if (!is_json_) {
    print_section(message("Training ", counted(trained.size(), "weight"), ", with ",
                          counted(numbers, "number")),
                  trained);
    print_section("Left out, though a wildcard matches", left_out);
  }
}

void TrainingReport::show_plan(const Objective& objective, const Examples& examples,
                               const Batching& batching) {
  json_["batch_size"] = batching.size;
  const std::string_view takes = objective.takes();
  show_line(message("Loss: ", objective.loss_name(), " of '", objective.output(), "'",
                    takes.empty() ? "" : ", as ", takes, ", against ",
                    objective.has_class_indices(examples) ? "the class indices in '" : "'",
                    examples.label_key, "'"));
  show_line(message("Optimizer: ", arguments_.optimizer.name, " at a rate of ",
                    rounded(arguments_.optimizer.learning_rate), ", on ",
                    counted(examples.count(), "example"), " in batches of ", batching.size));
}

void TrainingReport::show_start(const Score& validation) {
  json_["before"] = score_json(validation);
  show_line("Before: " + score_text(validation));
}

void TrainingReport::show_step(std::size_t epoch, std::size_t done, std::size_t total,
                               double loss) {
  constexpr std::chrono::seconds longest_silence(10);
  const std::string label = message("epoch ", epoch, "/", arguments_.epochs);
  bar_.show(done, total, message(label, ", loss ", rounded(loss)));
  const auto now = std::chrono::steady_clock::now();
  if (!bar_.is_shown() && now - last_shown_ >= longest_silence) {
    const std::string text = message(label, ", batch ", done, "/", total, ", loss ", rounded(loss));
    if (is_json_) {
      report(text);
    } else {
      show_line("  " + text);
    }
    last_shown_ = now;
  }
}

void TrainingReport::show_epoch(std::size_t epoch, double loss,
                                const std::optional<Score>& validation) {
  json_["epochs"].push_back(
      {{"loss", loss}, {"validation", validation ? score_json(*validation) : Json()}});
  show_line(message("Epoch ", epoch, "/", arguments_.epochs, ": loss ", rounded(loss),
                    validation ? ", " + score_text(*validation) : ""));
}

void TrainingReport::show_end(const Checkpoints& checkpoints, const std::string& stopped) {
  bar_.hide();
  const std::optional<std::int64_t> steps = checkpoints.saved_steps();
  if (is_json_) {
    json_["saved_steps"] = steps ? Json(*steps) : Json();
    json_["stopped"] = text_or_null(stopped);
    print_json(json_);
  } else if (stopped.empty()) {
    show_line(message("Saved ", checkpoints.file(), " after ", counted(steps.value_or(0), "step")));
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
