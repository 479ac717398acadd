// The core logs from any thread, with locks held, where waiting for the GIL could deadlock. So its
// messages are queued, and Python gets them when a call into the core returns.
#pragma once

#include <functional>
#include <opdock/error.hpp>
#include <string_view>

#include "casters.hpp"

namespace opdock::python {

/// A Config::log whose messages reach `receiver(is_warning, message)`.
std::function<void(LogLevel, std::string_view)> queued_log(nb::handle receiver);

/// Needs the GIL. An exception of a receiver goes to sys.unraisablehook.
void deliver_log_messages();

}  // namespace opdock::python
