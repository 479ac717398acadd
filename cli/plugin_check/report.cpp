#include "report.hpp"

#include <algorithm>
#include <filesystem>

#include "backend_check.hpp"
#include "case_search.hpp"
#include "crash_log.hpp"
#include "exports.hpp"
#include "forward_check.hpp"
#include "gradient_check.hpp"
#include "loaded_plugin.hpp"
#include "printing/progress_bar.hpp"
#include "printing/terminal.hpp"
#include "setup/input_arguments.hpp"
#include "setup/settings.hpp"

namespace opdock::cli::checker {
namespace {

using Fact = CrashLog::Fact;

/// --op may also name a primitive on which to test the plugin's backends.
bool is_for_backends(const PluginInfo& info, const std::string& op,
                     const CheckPluginArguments& arguments) {
  return !info.backends.empty() && !arguments.ops.empty() && arguments.inputs.empty() &&
         arguments.settings.empty() && !primitive_groups({op}).empty();
}

void list_contents(const LoadedPlugin& plugin, const CheckPluginArguments& arguments,
                   CrashLog& log) {
  const PluginInfo& info = plugin.info;
  log.add(Fact::name, info.name);
  log.add(Fact::version, info.version);
  log.record({Check::abi, Status::passed, message("version ", OPDOCK_ABI_VERSION)});
  log.record(check_exports(arguments.file));
  for (const std::string& name : arguments.ops.empty() ? info.ops : arguments.ops) {
    const OpInfo op = plugin.runtime.op(name);
    if (op.plugin == info.name) {
      log.add(Fact::op, op.name);
    } else if (!is_for_backends(info, name, arguments)) {
      require(arguments.ops.empty(), arguments.file, ": op '", name, "' is not its own, but from ",
              op.plugin);
      log.add(Fact::unchecked, message("op ", name, ", for which ", op.plugin, " is preferred"));
    }
  }
  for (const auto& [kind, names] : {std::pair("adapter ", &info.adapters),
                                    {"importer ", &info.importers},
                                    {"pass ", &info.passes}}) {
    for (const std::string& name : *names) {
      log.add(Fact::unchecked, kind + name);
    }
  }
  for (const std::string& name : info.backends) {
    log.add(Fact::backend, name);
  }
}

UserChoices read_user_choices(const Runtime& runtime, const OpInfo& info, const RawOp& op,
                              const CheckPluginArguments& arguments) {
  UserChoices given{std::nullopt,
                    op_with_settings(runtime, info.name, arguments.settings).properties()};
  std::erase_if(given.properties, [&](const NamedProperty& property) {
    return std::ranges::none_of(arguments.settings, [&](const std::string& setting) {
      return setting.starts_with(property.name + "=");
    });
  });
  if (!arguments.inputs.empty()) {
    const std::vector<Tensor> inputs = read_op_inputs(runtime, arguments.inputs);
    const auto first_absent = std::ranges::find(inputs, nullptr, &Tensor::raw) - inputs.begin();
    require(
        static_cast<std::size_t>(first_absent) >= op.min_inputs && inputs.size() <= op.max_inputs,
        info.name, " takes the inputs ", joined(info.inputs), ", which --input does not fit");
    given.inputs = inputs;
  }
  return given;
}

void check_op(const LoadedPlugin& plugin, const std::string& name,
              const CheckPluginArguments& arguments, CrashLog& log) {
  const OpInfo info = plugin.runtime.op(name);
  const RawOp& op = plugin.ops.at(name);
  const UserChoices given = read_user_choices(plugin.runtime, info, op, arguments);
  ForwardCheck forward(plugin.runtime, info, op, log);
  const FoundCases cases = search_cases(
      info, op, given, log, [&](const OpCase& test_case) { forward.check_case(test_case); });
  log.set_inputs("");
  if (!cases.accepted.empty()) {
    forward.conclude();
    log.record(check_gradient(plugin.runtime, info, op, cases.accepted, log));
    return;
  }
  if (given.inputs) {
    throw Fault(Check::inference, "it refuses --input: " + cases.first_refusal);
  }
  forward.blame_refusals();
  for (const Check check :
       {Check::inference, Check::buffers, Check::results, Check::traits, Check::gradient}) {
    log.record({check, Status::not_run,
                "it refused every test case, so give --op with --input and --set. The first: " +
                    cases.first_refusal});
  }
}

/// Runs each piece of work in a child process of its own, which loads the plugin first.
struct ChildRunner {
  using Work = std::function<void(const LoadedPlugin&, CrashLog&)>;

  std::shared_ptr<const CrashLog> run(const Work& work) const {
    return CrashLog::run_in_child(timeout, [&](CrashLog& log) {
      const LoadedPlugin plugin = load_plugin(config, file);
      GuardedBuffer::explain_crashes_in(log);
      work(plugin, log);
      log.set_inputs("");
      log.begin(Check::abi);  // The runtime now destroys what the plugin registered.
    });
  }

  const Config& config;
  const std::string& file;
  double timeout;
};

/// The failure of a child, whichever check it came in, or else the finding of this one.
Finding failure_or(const CrashLog& log, Check check) {
  const std::vector<Finding> all = log.findings(Check::abi, Check::start);
  const auto failure = std::ranges::find(all, Status::failed, &Finding::status);
  return failure != all.end() ? *failure : log.findings(check, check).front();
}

/// Its options are those of its entry in the config, if it has one.
PartReport report_backend(const ChildRunner& child, const std::string& name,
                          const std::vector<PrimitiveGroup>& groups, ProgressBar& progress) {
  const auto configured = std::ranges::find(child.config.backends, name, &BackendChoice::name);
  const BackendChoice choice =
      configured != child.config.backends.end() ? *configured : BackendChoice{.name = name};
  const auto start = child.run([&](const LoadedPlugin& plugin, CrashLog& log) {
    log.begin(Check::start);
    try {
      start_backend(plugin, choice);
      log.record({Check::start, Status::passed, ""});
    } catch (const Error& error) {
      log.record({Check::start, Status::not_run, message("it cannot start here: ", error.what())});
    }
  });
  PartReport report{name, {failure_or(*start, Check::start)}};
  if (report.findings.front().status != Status::passed) {
    return report;
  }
  for (const PrimitiveGroup& group : groups) {
    progress.show(&group - groups.data(), groups.size(), message(name, ": ", group.name));
    const auto log = child.run([&](const LoadedPlugin& plugin, CrashLog& written) {
      written.begin(Check::start);
      written.record(check_backend(start_backend(plugin, choice), plugin.runtime, group, written));
    });
    report.findings.push_back(failure_or(*log, Check::results));
    report.findings.back().group = group.name;
  }
  return report;
}

/// False for a backend that did not start, or claimed nothing.
bool is_checked(const PartReport& backend) {
  return has_status(backend.findings, Status::failed) ||
         std::ranges::any_of(backend.findings, [](const Finding& finding) {
           return !finding.group.empty() && finding.status == Status::passed;
         });
}

}  // namespace

bool has_status(const std::vector<Finding>& findings, Status status) {
  return std::ranges::count(findings, status, &Finding::status) > 0;
}

PluginReport run_checks(const Config& config, const CheckPluginArguments& arguments,
                        double timeout) {
  require(std::filesystem::is_regular_file(arguments.file), arguments.file,
          std::filesystem::exists(arguments.file) ? ": it is not a file" : ": it does not exist");
  const ChildRunner child{config, arguments.file, timeout};
  const auto contents = child.run(
      [&](const LoadedPlugin& plugin, CrashLog& log) { list_contents(plugin, arguments, log); });
  PluginReport report{joined(contents->facts(Fact::name)),
                      joined(contents->facts(Fact::version)),
                      contents->findings(Check::abi, Check::exports),
                      {},
                      {},
                      contents->facts(Fact::unchecked)};
  const std::vector<std::string> names = contents->facts(Fact::op);
  ProgressBar progress;
  for (const std::string& name : names) {
    progress.show(report.ops.size(), names.size(), name);
    const auto log = child.run([&](const LoadedPlugin& plugin, CrashLog& written) {
      check_op(plugin, name, arguments, written);
    });
    report.ops.push_back({name, log->findings(Check::inference, Check::gradient)});
    if (const Finding abi = log->findings(Check::abi, Check::abi).front();
        abi.status == Status::failed) {
      report.findings.front() = abi;
    }
  }
  const std::vector<PrimitiveGroup> groups = primitive_groups(arguments.ops);
  for (const std::string& name : contents->facts(Fact::backend)) {
    if (!groups.empty()) {
      report.backends.push_back(report_backend(child, name, groups, progress));
    }
    if (groups.empty() || !is_checked(report.backends.back())) {
      report.unchecked.push_back("backend " + name);
    }
  }
  return report;
}

}  // namespace opdock::cli::checker
