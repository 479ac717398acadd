// Which plugins a config asks for.
#pragma once

#include <deque>
#include <opdock/config.hpp>
#include <string>
#include <vector>

#include "plugin.hpp"

namespace opdock::core {

/// Those of the install, the config and OPDOCK_PLUGIN_PATH, in that order.
std::deque<Plugin> find_plugins(const Config& config);

/// The config's `prefer`. A built-in plugin whose ops have moved since it was released also stands
/// for the plugins that hold them now.
std::vector<std::string> preferred_plugins(const Config& config, const std::deque<Plugin>& plugins);

}  // namespace opdock::core
