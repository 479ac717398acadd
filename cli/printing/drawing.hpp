// A picture of a compiled model, coloured by backend.
#pragma once

#include <filesystem>
#include <opdock/model.hpp>
#include <vector>

namespace opdock::cli {

/// Writes a .svg file through Graphviz's `dot`, and any other file in the DOT language.
void draw_steps(const std::vector<CompiledStep>& steps, const std::filesystem::path& file);

}  // namespace opdock::cli
