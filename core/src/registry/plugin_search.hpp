// Which plugins a config asks for.
#pragma once

#include <deque>
#include <opdock/config.hpp>

#include "plugin.hpp"

namespace opdock::core {

/// Those of the install, the config and OPDOCK_PLUGIN_PATH, in that order.
std::deque<Plugin> find_plugins(const Config& config);

}  // namespace opdock::core
