#include "report.hpp"

#include <algorithm>
#include <filesystem>

#include "exports.hpp"
#include "forward_check.hpp"
#include "gradient_check.hpp"
#include "journal.hpp"
#include "printing/progress_bar.hpp"
#include "printing/terminal.hpp"
#include "setup/input_arguments.hpp"
#include "setup/settings.hpp"
#include "subject.hpp"
#include "trial_search.hpp"

namespace opdock::cli::checker {
namespace {

using Fact = Journal::Fact;

void survey_plugin(const Subject& subject, const CheckPluginArguments& arguments,
                   Journal& journal) {
  const PluginInfo& info = subject.info;
  journal.add(Fact::name, info.name);
  journal.add(Fact::version, info.version);
  journal.record({Check::abi, Status::passed, message("version ", OPDOCK_ABI_VERSION)});
  journal.record(check_exports(arguments.file));
  for (const std::string& name : arguments.ops.empty() ? info.ops : arguments.ops) {
    const OpInfo op = subject.runtime.op(name);
    if (op.plugin == info.name) {
      journal.add(Fact::op, op.name);
    } else {
      require(arguments.ops.empty(), arguments.file, ": op '", name, "' is not its own, but from ",
              op.plugin);
      journal.add(Fact::unchecked,
                  message("op ", name, ", for which ", op.plugin, " is preferred"));
    }
  }
  for (const auto& [kind, names] : {std::pair("adapter ", &info.adapters),
                                    {"importer ", &info.importers},
                                    {"pass ", &info.passes},
                                    {"backend ", &info.backends}}) {
    for (const std::string& name : *names) {
      journal.add(Fact::unchecked, kind + name);
    }
  }
}

Given read_given(const Runtime& runtime, const OpInfo& info, const RawOp& op,
                 const CheckPluginArguments& arguments) {
  Given given{std::nullopt, op_with_settings(runtime, info.name, arguments.settings).properties()};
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

void examine_op(const Subject& subject, const std::string& name,
                const CheckPluginArguments& arguments, Journal& journal) {
  const OpInfo info = subject.runtime.op(name);
  const RawOp& op = subject.ops.at(name);
  const Given given = read_given(subject.runtime, info, op, arguments);
  GuardedBuffer::explain_crashes_in(journal);
  ForwardCheck forward(subject.runtime, info, op, journal);
  const Trials trials =
      search_trials(info, op, given, journal, [&](const Trial& trial) { forward.examine(trial); });
  journal.set_inputs("");
  if (!trials.accepted.empty()) {
    forward.conclude();
    journal.record(check_gradient(subject.runtime, info, op, trials.accepted, journal));
    return;
  }
  if (given.inputs) {
    throw Fault(Check::inference, "it refuses --input: " + trials.first_refusal);
  }
  forward.blame_refusals();
  for (const Check check :
       {Check::inference, Check::buffers, Check::results, Check::traits, Check::gradient}) {
    journal.record({check, Status::not_run,
                    "it refused every trial, so give --op with --input and --set. The first: " +
                        trials.first_refusal});
  }
}

}  // namespace

PluginReport examine_plugin(const Config& config, const CheckPluginArguments& arguments,
                            double patience) {
  require(std::filesystem::is_regular_file(arguments.file), arguments.file,
          std::filesystem::exists(arguments.file) ? ": it is not a file" : ": it does not exist");
  const auto in_child = [&](const std::function<void(const Subject&, Journal&)>& work) {
    return Journal::of_child(patience, [&](Journal& journal) {
      const Subject subject = load_subject(config, arguments.file);
      work(subject, journal);
      journal.set_inputs("");
      journal.begin(Check::abi);  // The runtime now destroys what the plugin registered.
    });
  };
  const auto survey = in_child([&](const Subject& subject, Journal& journal) {
    survey_plugin(subject, arguments, journal);
  });
  PluginReport report{joined(survey->facts(Fact::name)),
                      joined(survey->facts(Fact::version)),
                      survey->findings(Check::abi, Check::exports),
                      {},
                      survey->facts(Fact::unchecked)};
  const std::vector<std::string> names = survey->facts(Fact::op);
  ProgressBar progress;
  for (const std::string& name : names) {
    progress.show(report.ops.size(), names.size(), name);
    const auto journal = in_child([&](const Subject& subject, Journal& written) {
      examine_op(subject, name, arguments, written);
    });
    report.ops.push_back({name, journal->findings(Check::inference, Check::gradient)});
    if (const Finding abi = journal->findings(Check::abi, Check::abi).front();
        abi.status == Status::failed) {
      report.findings.front() = abi;
    }
  }
  return report;
}

}  // namespace opdock::cli::checker
