// Finding inputs and properties that an op accepts, when nothing describes them.
#pragma once

#include <functional>
#include <opdock/runtime.hpp>
#include <optional>
#include <string>
#include <vector>

#include "journal.hpp"
#include "stand_in_host.hpp"
#include "trial.hpp"

namespace opdock::cli::checker {

/// What the user has fixed.
struct Given {
  std::optional<std::vector<Tensor>> inputs;
  Properties properties;
};

struct Trials {
  /// First those that vary one property of a plain trial.
  std::vector<Trial> accepted;
  std::string first_refusal;
};

/// Has `examine`, which throws Error to refuse, try a repeatable series of trials.
Trials search_trials(const OpInfo& info, const RawOp& op, const Given& given, Journal& journal,
                     const std::function<void(const Trial&)>& examine);

}  // namespace opdock::cli::checker
