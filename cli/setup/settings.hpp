// Parses the values of --set as an op's properties.
#pragma once

#include <opdock/runtime.hpp>
#include <string>
#include <vector>

namespace opdock::cli {

/// Each setting is PROPERTY=VALUE.
Properties parse_settings(const OpInfo& op, const std::vector<std::string>& settings);

/// A registry op with these settings.
Op op_with_settings(const Runtime& runtime, const std::string& name,
                    const std::vector<std::string>& settings);

}  // namespace opdock::cli
