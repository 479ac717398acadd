// What a verb does with the tensors that it has computed.
#pragma once

#include <opdock/model.hpp>
#include <optional>
#include <string>

namespace opdock::cli {

/// Saves the results if there is an `output`, and otherwise prints them: in full as JSON, or as a
/// summary. With both `output` and `json`, their dtypes and shapes are printed.
void deliver_results(const Tensors& results, const std::optional<std::string>& output, bool json);

}  // namespace opdock::cli
