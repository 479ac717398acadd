// opdock grad
#include "printing/results.hpp"
#include "setup/input_arguments.hpp"
#include "setup/output_guard.hpp"
#include "setup/startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {

void grad(const CommonArguments& common, const GradArguments& arguments) {
  const Runtime runtime = start_runtime(common);
  const Model model = load_model(runtime, common, arguments.model);
  OutputGuard("--output", arguments.output, common, runtime)
      .model(model)
      .file(common.weights, "the weights")
      .inputs(arguments.inputs)
      .inputs(arguments.cotangents);
  const Tensors inputs = read_input_arguments(runtime, model, arguments.inputs);
  const GradientOptions options{
      .of = arguments.of,
      .wrt = arguments.wrt,
      .cotangents = read_cotangent_arguments(runtime, model, arguments.of, arguments.cotangents),
      .stop = stop_after(common.timeout)};
  deliver_results(model.gradients(inputs, options).gradients, arguments.output, common.json);
}

}  // namespace opdock::cli
