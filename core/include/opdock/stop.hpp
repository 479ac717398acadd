// Deadlines and cancellation.
#pragma once

#include <chrono>
#include <functional>
#include <opdock/api.hpp>
#include <opdock/error.hpp>
#include <string>

namespace opdock {

/// When a run ends early, with Stopped.
struct Stop {
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// Asked often, and only on the thread that called the run. It must not throw.
  std::function<bool()> cancelled = nullptr;
};

/// The error of a run that was cancelled or passed its deadline.
class OPDOCK_API Stopped : public Error {
 public:
  explicit Stopped(const std::string& text) : Error(text, ErrorCode::stopped) {}
};

}  // namespace opdock
