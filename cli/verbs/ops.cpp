// opdock ops
#include <map>
#include <string>
#include <vector>

#include "printing/json.hpp"
#include "printing/terminal.hpp"
#include "setup/startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {
namespace {

/// An op's foreign names, by framework.
using ForeignNames = std::map<std::string, std::vector<std::string>>;

ForeignNames foreign_names(const Runtime& runtime, const OpInfo& info) {
  const Op op = runtime.factory().op(info.name);
  ForeignNames names;
  for (const Mapping& mapping : op.mappings()) {
    names[mapping.framework.empty() ? "any framework" : mapping.framework] =
        op.foreign_names(mapping.framework);
  }
  return names;
}

Json property_json(const PropertySpec& spec) {
  return {{"name", spec.name},
          {"kind", to_string(spec.kind)},
          {"required", spec.required},
          {"default", spec.fallback ? Json(property_text(spec.kind, spec.fallback)) : Json()},
          {"choices", spec.choices},
          {"minimum", spec.minimum ? Json(*spec.minimum) : Json()}};
}

Json op_json(const Runtime& runtime, const OpInfo& op) {
  Json properties = Json::array();
  for (const PropertySpec& spec : op.properties) {
    properties.push_back(property_json(spec));
  }
  return {{"name", op.name},
          {"summary", op.summary},
          {"plugin", op.plugin},
          {"aliases", op.aliases},
          {"inputs", op.inputs},
          {"properties", std::move(properties)},
          {"families", op.families},
          {"number", op.number ? Json(*op.number) : Json()},
          {"framework_names", foreign_names(runtime, op)},
          {"has_kernel", op.has_kernel},
          {"has_decomposition", op.has_decomposition},
          {"has_gradient", op.has_gradient},
          {"internal", op.is_internal}};
}

Row property_row(const PropertySpec& spec) {
  std::vector<std::string> notes;
  if (spec.fallback) {
    notes.push_back("default " + property_text(spec.kind, spec.fallback));
  } else {
    notes.emplace_back(spec.required ? "required" : "optional");
  }
  if (spec.minimum) {
    notes.push_back(message("at least ", *spec.minimum));
  }
  if (!spec.choices.empty()) {
    notes.push_back("one of " + joined(spec.choices));
  }
  return {spec.name, std::string(to_string(spec.kind)), joined(notes)};
}

void describe_op(const Runtime& runtime, const OpInfo& op) {
  const auto yes_or_no = [](bool answer) { return answer ? "yes" : "no"; };
  std::vector<Row> facts{{"plugin", op.plugin},
                         {"aliases", joined(op.aliases)},
                         {op.families.size() > 1 ? "families" : "family", joined(op.families)},
                         {"number", op.number ? message(*op.number) : ""},
                         {"inputs", joined(op.inputs)},
                         {"kernel", yes_or_no(op.has_kernel)},
                         {"decomposition", yes_or_no(op.has_decomposition)},
                         {"gradient rule", yes_or_no(op.has_gradient)},
                         {"internal", op.is_internal ? "yes" : ""}};
  for (const auto& [framework, names] : foreign_names(runtime, op)) {
    facts.push_back({"name in " + framework, joined(names)});
  }
  std::erase_if(facts, [](const Row& fact) { return fact.back().empty(); });
  print_section(op.name + ": " + op.summary, facts);
  std::vector<Row> properties;
  properties.reserve(op.properties.size());
  for (const PropertySpec& spec : op.properties) {
    properties.push_back(property_row(spec));
  }
  print_section("Properties", properties);
}

Json registry_json(const Runtime& runtime, bool all) {
  Json list = Json::array();
  for (const OpInfo& op : runtime.ops(all)) {
    list.push_back(op_json(runtime, op));
  }
  return {{"ops", std::move(list)}};
}

void list_ops(const Runtime& runtime, bool all) {
  std::vector<Row> rows;
  for (const OpInfo& op : runtime.ops(all)) {
    rows.push_back({op.name, op.summary});
  }
  print_table(rows);
}

}  // namespace

void ops(const CommonArguments& common, const std::optional<std::string>& name, bool all) {
  const Runtime runtime = start_runtime(common);
  if (common.json) {
    print_json(name ? op_json(runtime, runtime.op(*name)) : registry_json(runtime, all));
  } else if (name) {
    describe_op(runtime, runtime.op(*name));
  } else {
    list_ops(runtime, all);
  }
}

}  // namespace opdock::cli
