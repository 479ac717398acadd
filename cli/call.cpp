// opdock call
#include <filesystem>

#include "arrays/npy.hpp"
#include "results.hpp"
#include "settings.hpp"
#include "startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {

void call(const CommonArguments& common, const CallArguments& arguments) {
  const Runtime runtime = start_runtime(common);
  Op op = op_with_settings(runtime, arguments.op, arguments.settings);
  std::vector<Tensor> inputs;
  inputs.reserve(arguments.files.size());
  for (const std::string& file : arguments.files) {
    if (file == "-") {
      inputs.emplace_back();
    } else {
      const bool is_protobuf = std::filesystem::path(file).extension() == ".pb";
      inputs.push_back(is_protobuf ? runtime.read_tensor(file) : read_npy(file));
    }
  }
  Tensors results;
  for (Tensor& result : op.bind(std::move(inputs), {}, arguments.output_count).run_all()) {
    const std::string key = results.empty() ? "z" : message("z", results.size());
    results.emplace(key, std::move(result));
  }
  deliver_results(results, arguments.output, common.json);
}

}  // namespace opdock::cli
