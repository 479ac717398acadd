// The runtime's one thread pool, from oneTBB.
#pragma once

#include <opdock/backend.hpp>
#include <string_view>

namespace opdock::cpu {

/// `threads` is "auto" or a count. Neither exceeds the processors that this process may use.
void add_scheduler(Engine& engine, std::string_view threads);

}  // namespace opdock::cpu
