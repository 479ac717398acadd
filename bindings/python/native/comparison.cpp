// Comparing tensors and backends, and running test cases.
#include <opdock/cases.hpp>
#include <opdock/compare.hpp>
#include <opdock/inputs.hpp>

#include "parts.hpp"
#include "unlocked_call.hpp"

namespace opdock::python {
namespace {

using Number = std::optional<double>;

nb::dict compare_models(const NamedModel& subject, const NamedModel& baseline,
                        const NamedModel& reference, std::optional<Tensors> inputs,
                        const std::vector<std::string>& fetch, Number atol, Number rtol,
                        Number timeout) {
  const Comparison comparison = stoppable(std::nullopt, nullptr, [&](Stop stop) {
    if (!inputs) {
      inputs = make_inputs(subject.model);
    }
    convert_to_declared(subject, *inputs);
    return compare(subject.model, baseline.model, *inputs,
                   {.fetch = fetch,
                    .tolerance = {atol, rtol},
                    .load_reference = [&] { return reference.model; },
                    .timeout = as_duration(timeout),
                    .stop = std::move(stop)});
  });
  nb::dict fields;
  fields["differences"] = comparison.differences;
  if (const std::optional<Divergence>& found = comparison.divergence) {
    nb::dict first;
    first["node"] = found->node.name;
    first["op"] = found->node.op;
    first["tensor"] = found->tensor;
    first["difference"] = found->difference;
    first["only_when_fused"] = found->only_when_fused;
    fields["divergence"] = first;
  }
  return fields;
}

nb::dict run_test_case(const Runtime& runtime, const std::string& folder,
                       const LoadOptions& options, Number atol, Number rtol, Number timeout) {
  const CaseResult result = stoppable(std::nullopt, nullptr, [&](Stop stop) {
    return run_case(runtime, folder,
                    {{atol, rtol}, options, as_duration(timeout), std::move(stop)});
  });
  nb::dict fields;
  fields["verdict"] = std::string(to_string(result.verdict));
  fields["detail"] = result.detail;
  return fields;
}

}  // namespace

void bind_comparison(nb::module_& module) {
  module.def("compare", compare_models);
  module.def("find_difference",
             [](const Tensor& actual, const Tensor& expected, Number atol, Number rtol) {
               return without_gil([&] { return find_difference(actual, expected, {atol, rtol}); });
             });
  module.def("find_cases", [](const std::string& folder) {
    return list_of(without_gil([&] { return find_cases(folder); }),
                   [](const std::filesystem::path& path) { return path.native(); });
  });
  module.def("run_case", run_test_case);
}

}  // namespace opdock::python
