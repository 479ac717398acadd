// The deadline of one run, for the options that have a timeout for each.
#pragma once

#include <chrono>
#include <opdock/model.hpp>
#include <optional>

namespace opdock::toolkit {

/// `stop`, with its deadline no later than `timeout` from now.
inline Stop with_timeout(Stop stop, std::optional<std::chrono::duration<double>> timeout) {
  using Clock = std::chrono::steady_clock;
  if (timeout) {
    require(timeout->count() >= 0, "the timeout cannot be ", timeout->count());
    if (const Clock::time_point now = Clock::now(); now + *timeout < stop.deadline) {
      stop.deadline = now + duration_cast<Clock::duration>(*timeout);
    }
  }
  return stop;
}

}  // namespace opdock::toolkit
