// The values of --set.
#pragma once

#include <opdock/runtime.hpp>
#include <string>
#include <vector>

namespace opdock::cli {

/// A registry op with these properties, each given as PROPERTY=VALUE.
Op op_with_settings(const Runtime& runtime, const std::string& name,
                    const std::vector<std::string>& settings);

}  // namespace opdock::cli
