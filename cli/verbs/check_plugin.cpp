// opdock check-plugin
#include <array>
#include <vector>

#include "plugin_check/report.hpp"
#include "printing/json.hpp"
#include "printing/terminal.hpp"
#include "setup/startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {
namespace {

using checker::Finding;
using checker::Status;

constexpr double default_timeout = 10;

std::string name_of(const Finding& finding) {
  constexpr std::array<const char*, checker::check_count> names{
      "abi", "exports", "inference", "buffers", "results", "traits", "gradient", "start"};
  return finding.group.empty() ? names.at(static_cast<std::size_t>(finding.check)) : finding.group;
}

const char* name_of(Status status) {
  constexpr std::array names{"not run", "passed", "failed", "not applicable"};
  return names.at(static_cast<std::size_t>(status));
}

Json checks_json(const std::vector<Finding>& findings) {
  Json checks = Json::object();
  for (const Finding& finding : findings) {
    checks[name_of(finding)] = {{"status", name_of(finding.status)},
                                {"detail", text_or_null(finding.detail)}};
  }
  return checks;
}

Json parts_json(const std::vector<checker::PartReport>& parts) {
  Json by_name = Json::object();
  for (const checker::PartReport& part : parts) {
    by_name[part.name] = checks_json(part.findings);
  }
  return by_name;
}

Json plugin_report_json(const checker::PluginReport& found, bool failed) {
  return {{"name", text_or_null(found.name)},
          {"version", text_or_null(found.version)},
          {"failed", failed},
          {"checks", checks_json(found.findings)},
          {"ops", parts_json(found.ops)},
          {"backends", parts_json(found.backends)},
          {"unchecked", found.unchecked}};
}

void print_checks(const std::string& title, const std::vector<Finding>& findings) {
  std::vector<Row> rows;
  rows.reserve(findings.size());
  for (std::size_t index = 0; index < findings.size(); ++index) {
    const Finding& finding = findings[index];
    const bool repeats = index > 0 && finding.status == Status::not_run &&
                         finding.detail == findings[index - 1].detail;
    rows.push_back({name_of(finding), name_of(finding.status), repeats ? "" : finding.detail});
  }
  print_section(title, rows);
}

void print_plugin_report(const checker::PluginReport& found, const std::string& file) {
  print_checks(found.name.empty() ? file : message("Plugin ", found.name, " ", found.version),
               found.findings);
  std::size_t faulty = 0;
  std::vector<std::string> incomplete;
  for (const checker::PartReport& op : found.ops) {
    print_checks("Op " + op.name, op.findings);
    if (has_status(op.findings, Status::failed)) {
      ++faulty;
    } else if (has_status(op.findings, Status::not_run)) {
      incomplete.push_back(op.name);
    }
  }
  for (const checker::PartReport& backend : found.backends) {
    print_checks("Backend " + backend.name, backend.findings);
  }
  if (!found.unchecked.empty()) {
    print_line("No check covers: " + joined(found.unchecked));
  }
  if (!found.ops.empty()) {
    print_line(message(
        counted(found.ops.size(), "op"), ": ", found.ops.size() - faulty - incomplete.size(),
        " passed", faulty > 0 ? message(", ", faulty, " with a fault") : "",
        incomplete.empty()
            ? ""
            : message(", ", incomplete.size(), " not fully checked (", joined(incomplete), ")")));
  }
}

std::vector<std::string> failures_in(const checker::PluginReport& found) {
  std::vector<std::string> failures;
  const auto gather = [&](const std::string& where, const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      if (finding.status == Status::failed) {
        failures.push_back(message(where, name_of(finding), ": ", finding.detail));
      }
    }
  };
  gather("", found.findings);
  for (const checker::PartReport& op : found.ops) {
    gather(op.name + ": ", op.findings);
  }
  for (const checker::PartReport& backend : found.backends) {
    gather("backend " + backend.name + ": ", backend.findings);
  }
  return failures;
}

}  // namespace

void check_plugin(const CommonArguments& common, const CheckPluginArguments& arguments) {
  const checker::PluginReport found =
      checker::run_checks(make_config(common), arguments, common.timeout.value_or(default_timeout));
  const std::vector<std::string> failures = failures_in(found);
  if (common.json) {
    print_json(plugin_report_json(found, !failures.empty()));
  } else {
    print_plugin_report(found, arguments.file);
  }
  if (!failures.empty()) {
    fail(arguments.file, ": ",
         failures.size() > 1 ? message(failures.size(), " checks failed, first ") : "",
         failures.front());
  }
}

}  // namespace opdock::cli
