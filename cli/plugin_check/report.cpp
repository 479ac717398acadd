#include "report.hpp"

#include <algorithm>
#include <filesystem>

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
    } else {
      require(arguments.ops.empty(), arguments.file, ": op '", name, "' is not its own, but from ",
              op.plugin);
      log.add(Fact::unchecked, message("op ", name, ", for which ", op.plugin, " is preferred"));
    }
  }
  for (const auto& [kind, names] : {std::pair("adapter ", &info.adapters),
                                    {"importer ", &info.importers},
                                    {"pass ", &info.passes},
                                    {"backend ", &info.backends}}) {
    for (const std::string& name : *names) {
      log.add(Fact::unchecked, kind + name);
    }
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
  GuardedBuffer::explain_crashes_in(log);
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

}  // namespace

PluginReport run_checks(const Config& config, const CheckPluginArguments& arguments,
                        double timeout) {
  require(std::filesystem::is_regular_file(arguments.file), arguments.file,
          std::filesystem::exists(arguments.file) ? ": it is not a file" : ": it does not exist");
  const auto in_child = [&](const std::function<void(const LoadedPlugin&, CrashLog&)>& work) {
    return CrashLog::run_in_child(timeout, [&](CrashLog& log) {
      const LoadedPlugin plugin = load_plugin(config, arguments.file);
      work(plugin, log);
      log.set_inputs("");
      log.begin(Check::abi);  // The runtime now destroys what the plugin registered.
    });
  };
  const auto contents = in_child(
      [&](const LoadedPlugin& plugin, CrashLog& log) { list_contents(plugin, arguments, log); });
  PluginReport report{joined(contents->facts(Fact::name)),
                      joined(contents->facts(Fact::version)),
                      contents->findings(Check::abi, Check::exports),
                      {},
                      contents->facts(Fact::unchecked)};
  const std::vector<std::string> names = contents->facts(Fact::op);
  ProgressBar progress;
  for (const std::string& name : names) {
    progress.show(report.ops.size(), names.size(), name);
    const auto log = in_child([&](const LoadedPlugin& plugin, CrashLog& written) {
      check_op(plugin, name, arguments, written);
    });
    report.ops.push_back({name, log->findings(Check::inference, Check::gradient)});
    if (const Finding abi = log->findings(Check::abi, Check::abi).front();
        abi.status == Status::failed) {
      report.findings.front() = abi;
    }
  }
  return report;
}

}  // namespace opdock::cli::checker
