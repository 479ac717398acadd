// opdock run
#include "printing/results.hpp"
#include "setup/input_arguments.hpp"
#include "setup/output_guard.hpp"
#include "setup/startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {

void run(const CommonArguments& common, const RunArguments& arguments) {
  const Invocation& invocation = arguments.invocation;
  const Runtime runtime = start_runtime(common);
  const Model model = load_model(runtime, common, invocation.model);
  OutputGuard("--output", arguments.output, common, runtime)
      .model(model)
      .file(common.weights, "the weights")
      .inputs(invocation.inputs);
  const Tensors inputs = read_input_arguments(runtime, model, invocation.inputs);
  const RunOptions options{.fetch = invocation.fetch, .stop = stop_after(common.timeout)};
  deliver_results(model.run(inputs, options), arguments.output, common.json);
}

}  // namespace opdock::cli
