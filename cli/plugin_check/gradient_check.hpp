// An op's gradient against finite differences.
#pragma once

#include <opdock/runtime.hpp>
#include <vector>

#include "crash_log.hpp"
#include "op_case.hpp"
#include "proxy_host.hpp"

namespace opdock::cli::checker {

/// The op must have accepted these test cases. Throws a Fault if a gradient is wrong.
Finding check_gradient(const Runtime& runtime, const OpInfo& info, const RawOp& op,
                       const std::vector<OpCase>& cases, CrashLog& log);

}  // namespace opdock::cli::checker
