// Compares a backend with the portable kernels on small graphs.
#pragma once

#include <opdock/runtime.hpp>

#include "backend_cases.hpp"
#include "crash_log.hpp"

namespace opdock::cli::checker {

/// `tested` has only the backend, and `reference` has none. Throws a Fault at the first graph on
/// which the backend differs or misbehaves.
Finding check_backend(const Runtime& tested, const Runtime& reference, const PrimitiveGroup& group,
                      CrashLog& log);

}  // namespace opdock::cli::checker
