// opdock call
#include "printing/results.hpp"
#include "setup/input_arguments.hpp"
#include "setup/output_guard.hpp"
#include "setup/settings.hpp"
#include "setup/startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {

void call(const CommonArguments& common, const CallArguments& arguments) {
  const Runtime runtime = start_runtime(common);
  OutputGuard("--output", arguments.output, common, runtime).inputs(arguments.files);
  Op op = op_with_settings(runtime, arguments.op, arguments.settings);
  std::vector<Tensor> inputs = read_op_inputs(runtime, arguments.files);
  Tensors results;
  for (Tensor& result : op.bind(std::move(inputs), {}, arguments.output_count).run_all()) {
    const std::string key = results.empty() ? "z" : message("z", results.size());
    results.emplace(key, std::move(result));
  }
  deliver_results(results, arguments.output, common.json);
}

}  // namespace opdock::cli
