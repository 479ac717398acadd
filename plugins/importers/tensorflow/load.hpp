// The import from start to end.
#pragma once

#include <opdock/graph.hpp>
#include <string>

namespace opdock::tensorflow_import {

/// The options are `signature`, `tags`, `verify_weights` and `check_assertions`.
void load_model(const std::string& path, const PropertyReader& options, Graph graph);

}  // namespace opdock::tensorflow_import
