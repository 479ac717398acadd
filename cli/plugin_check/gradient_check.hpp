// An op's gradient against finite differences.
#pragma once

#include <opdock/runtime.hpp>
#include <vector>

#include "journal.hpp"
#include "stand_in_host.hpp"
#include "trial.hpp"

namespace opdock::cli::checker {

/// The op must have accepted these trials. Throws a Fault if a gradient is wrong.
Finding check_gradient(const Runtime& runtime, const OpInfo& info, const RawOp& op,
                       const std::vector<Trial>& trials, Journal& journal);

}  // namespace opdock::cli::checker
