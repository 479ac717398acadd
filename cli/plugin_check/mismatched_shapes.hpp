// Inputs that are nearly valid, for finding the shapes that inference should refuse but does not.
#pragma once

#include <opdock/tensor.hpp>
#include <vector>

namespace opdock::cli::checker {

/// Variants of valid inputs. In most, one input has another rank, or one axis that is shorter,
/// longer, 1 or empty. In the rest, every axis of one size is 1 or empty. A changed input repeats
/// the elements of the original, so indices and sizes stay plausible; the others are shared.
std::vector<std::vector<Tensor>> mismatched_inputs(const std::vector<Tensor>& valid);

}  // namespace opdock::cli::checker
