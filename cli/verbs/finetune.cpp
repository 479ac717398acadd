// opdock finetune
#include <algorithm>
#include <opdock/finetune.hpp>

#include "printing/terminal.hpp"
#include "printing/training_report.hpp"
#include "setup/input_arguments.hpp"
#include "setup/output_guard.hpp"
#include "setup/settings.hpp"
#include "setup/startup.hpp"
#include "setup/stop_signals.hpp"
#include "verbs.hpp"

namespace opdock::cli {
namespace {

FinetuneOptions finetune_options(const Runtime& runtime, const Model& model,
                                 const CommonArguments& common,
                                 const FinetuneArguments& arguments) {
  FinetuneOptions options = arguments.options;
  if (!arguments.settings.empty()) {
    options.loss_properties = parse_settings(runtime.op(options.loss), arguments.settings);
  }
  if (arguments.validation) {
    options.validation = std::filesystem::path(*arguments.validation);
  }
  options.inputs = read_input_arguments(runtime, model, arguments.inputs);
  options.shuffle = !arguments.no_shuffle;
  options.weights = common.weights;
  options.output = arguments.output;
  options.timeout = as_duration(common.timeout);
  options.option_name = [](std::string field) -> std::string {
    std::ranges::replace(field, '_', '-');
    return field == "inputs" ? "--input" : "--" + field;
  };
  return options;
}

}  // namespace

void finetune(const CommonArguments& common, const FinetuneArguments& arguments) {
  check_checkpoint_path(arguments.output, "--output");
  const Runtime runtime = start_runtime(common);
  const Model model = runtime.load(arguments.model, load_options(common));
  // --weights may be the output: resuming from a checkpoint and replacing it loses nothing.
  OutputGuard("--output", arguments.output, common, runtime)
      .model(model)
      .inputs(arguments.inputs)
      .file(arguments.data, "the examples")
      .file(arguments.validation, "the examples");
  Training training(runtime, model, std::filesystem::path(arguments.data),
                    finetune_options(runtime, model, common, arguments));
  for (const std::string& warning : training.plan().warnings) {
    report("warning: " + warning);
  }
  catch_stop_signals();
  TrainingReport progress(arguments, common.json);
  progress.show_plan(training.plan());
  try {
    while (!training.is_done()) {
      progress.show_step(training.step(fail_if_signalled));
    }
    training.finish();
  } catch (const Error&) {
    if (const FinetuneResult result = training.result(); !result.stopped.empty()) {
      progress.show_end(result);
    }
    throw;
  }
  progress.show_end(training.result());
}

}  // namespace opdock::cli
