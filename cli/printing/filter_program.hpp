// Passing text through another program.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opdock::cli {

/// Runs a program of PATH, with no shell, on `input`, and returns its standard output.
std::string filter_through(std::vector<std::string> command, std::string_view input);

}  // namespace opdock::cli
