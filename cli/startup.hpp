// From the common options to a runtime and a model.
#pragma once

#include <opdock/runtime.hpp>
#include <string>

#include "verbs.hpp"

namespace opdock::cli {

/// The config file, or the defaults, with the command line's changes.
Config make_config(const CommonArguments& common);

/// Warns of plugins that did not load, and of a default backend that did not start.
Runtime start_runtime(const CommonArguments& common);

/// With the weights of --weights laid over it.
Model load_model(const Runtime& runtime, const CommonArguments& common, const std::string& path);

/// For a run that starts now.
Stop stop_after(Timeout timeout);

}  // namespace opdock::cli
