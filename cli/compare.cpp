// opdock compare
#include <set>
#include <vector>

#include "difference.hpp"
#include "divergence.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "startup.hpp"
#include "terminal.hpp"
#include "verbs.hpp"

namespace opdock::cli {
namespace {

struct Findings {
  std::string subject;
  std::string baseline;
  bool inputs_made_up = false;
  std::vector<Row> differences = {};  ///< each is a result's name and how it differs
  std::optional<Divergence> divergence = std::nullopt;
};

Model load_plain(CommonArguments common, const std::string& backend, const std::string& path) {
  common.backend = backend;
  common.no_optimize = true;
  return load_model(Runtime(make_config(common)), common, path);
}

std::string setup_text(const Runtime& runtime, bool optimized) {
  std::vector<std::string> names;
  for (const BackendInfo& backend : runtime.backends()) {
    if (backend.error.empty()) {
      names.push_back(backend.name);
    }
  }
  return message(names.empty() ? "reference" : joined(names),
                 optimized ? " (optimised)" : " (plain)");
}

std::vector<std::string> result_names(const Model& model, std::vector<std::string> fetch) {
  if (fetch.empty()) {
    for (const TensorInfo& output : model.outputs()) {
      fetch.push_back(output.name);
    }
  }
  return fetch;
}

std::vector<Row> differing_results(const Comparison& comparison) {
  const auto results_of = [&](const Model& model) {
    return model.run(comparison.inputs,
                     {.fetch = comparison.results, .stop = stop_after(comparison.timeout)});
  };
  const Tensors expected = results_of(comparison.baseline);
  std::vector<Row> rows;
  for (const auto& [name, actual] : results_of(comparison.subject)) {
    if (const auto difference = find_difference(actual, expected.at(name), comparison.tolerance)) {
      rows.push_back({name, *difference});
    }
  }
  return rows;
}

/// The nodes that the results need, as a run with no fusions shows them.
std::vector<NodeInfo> nodes_that_run(const Model& unfused, const Comparison& comparison) {
  std::set<std::string> names;
  unfused.run(comparison.inputs,
              {.fetch = comparison.results,
               .observer = [&](const StepTiming& step) { names.emplace(step.node); },
               .stop = stop_after(comparison.timeout)});
  std::vector<NodeInfo> nodes = unfused.nodes();
  std::erase_if(nodes, [&](const NodeInfo& node) { return !names.contains(node.name); });
  return nodes;
}

Json findings_json(const Findings& findings) {
  Json differences = Json::object();
  for (const Row& row : findings.differences) {
    differences[row.front()] = row.back();
  }
  Json first;
  if (const std::optional<Divergence>& found = findings.divergence) {
    first = {{"node", found->node.name},
             {"op", found->node.op},
             {"tensor", found->tensor},
             {"difference", found->difference},
             {"only_when_fused", found->only_when_fused}};
  }
  return {{"subject", findings.subject},
          {"baseline", findings.baseline},
          {"inputs_made_up", findings.inputs_made_up},
          {"match", findings.differences.empty()},
          {"differences", std::move(differences)},
          {"divergence", std::move(first)}};
}

void print_findings(const Findings& findings) {
  print_line(message(findings.subject,
                     findings.differences.empty() ? " matches " : " differs from ",
                     findings.baseline, findings.inputs_made_up ? ", on made-up inputs" : ""));
  print_section("Results that differ", findings.differences);
  if (const std::optional<Divergence>& found = findings.divergence) {
    print_section(
        message("First at node '", found->node.name, "' (", found->node.op, ")",
                found->only_when_fused ? ", only when it is fused with earlier nodes" : ""),
        {{found->tensor, found->difference}});
  }
}

}  // namespace

void compare(const CommonArguments& common, const CompareArguments& arguments) {
  const Invocation& invocation = arguments.invocation;
  const Runtime runtime = start_runtime(common);
  const Model model = load_model(runtime, common, invocation.model);
  Findings findings{.subject = setup_text(runtime, make_config(common).optimize),
                    .baseline = arguments.against + " (plain)",
                    .inputs_made_up = invocation.inputs.empty()};
  const Comparison comparison{
      model,
      load_plain(common, arguments.against, invocation.model),
      findings.inputs_made_up ? make_inputs(model) : read_inputs(runtime, model, invocation.inputs),
      result_names(model, invocation.fetch),
      arguments.tolerance,
      common.timeout};

  findings.differences = differing_results(comparison);
  if (!findings.differences.empty()) {
    const Model unfused = load_plain(common, "reference", invocation.model);
    findings.divergence = find_divergence(comparison, nodes_that_run(unfused, comparison));
  }
  if (common.json) {
    print_json(findings_json(findings));
  } else {
    print_findings(findings);
  }
  require(
      findings.differences.empty(), invocation.model, ": the results differ",
      findings.divergence ? message(", first at node '", findings.divergence->node.name, "'") : "");
}

}  // namespace opdock::cli
