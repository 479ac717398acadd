// A small fuzzer that finds inputs and properties which an op accepts.
#pragma once

#include <functional>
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
  /// Those that vary one property come first. Cases with mismatched shapes are not kept.
  std::vector<OpCase> accepted;
  std::string first_refusal;
};

/// Calls `check_case` on a series of test cases that is the same on every run. It throws Error for
/// a case that the op refuses.
FoundCases search_cases(const OpInfo& info, const RawOp& op, const UserChoices& given,
                        CrashLog& log, const std::function<void(const OpCase&)>& check_case);

}  // namespace opdock::cli::checker
