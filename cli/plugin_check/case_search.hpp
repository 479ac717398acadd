// Finding inputs and properties that an op accepts, when nothing describes them.
#pragma once

#include <functional>
#include <opdock/runtime.hpp>
#include <optional>
#include <string>
#include <vector>

#include "crash_log.hpp"
#include "op_case.hpp"
#include "proxy_host.hpp"

namespace opdock::cli::checker {

/// What the user has fixed.
struct UserChoices {
  std::optional<std::vector<Tensor>> inputs;
  Properties properties;
};

struct FoundCases {
  /// First those that vary one property of a plain test case.
  std::vector<OpCase> accepted;
  std::string first_refusal;
};

/// Has `check_case`, which throws Error to refuse, try a repeatable series of test cases.
FoundCases search_cases(const OpInfo& info, const RawOp& op, const UserChoices& given,
                        CrashLog& log, const std::function<void(const OpCase&)>& check_case);

}  // namespace opdock::cli::checker
