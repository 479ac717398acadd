// What a plugin's file exports and links.
#pragma once

#include <string>

#include "report.hpp"

namespace opdock::cli::checker {

/// The file must be one that the system's loader accepts.
Finding check_exports(const std::string& file);

}  // namespace opdock::cli::checker
