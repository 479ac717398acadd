// The import from start to end.
#pragma once

#include <opdock/graph.hpp>
#include <opdock/importing/model_source.hpp>

namespace opdock::tensorflow_import {

/// The options are `signature`, `tags`, `verify_weights` and `check_assertions`.
void load_model(const importing::ModelSource& model, const PropertyReader& options, Graph graph);

}  // namespace opdock::tensorflow_import
