// The run budget: the limits, deadline and cancellation of one call of the public API. It is
// thread-local, so that allocations and plugins need not be handed it.
#pragma once

#include <opdock/abi.h>

#include <atomic>
#include <cstdint>
#include <opdock/config.hpp>
#include <opdock/stop.hpp>
#include <string_view>
#include <thread>

namespace opdock::core {

class Transaction;

/// The lowest rank limit allowed. Decompositions add axes, and tensors up to this rank skip the
/// check.
inline constexpr std::size_t min_rank_limit = 8;
inline constexpr std::size_t max_rank = 64;

/// "1.5 GiB".
std::string byte_text(std::uint64_t bytes);

/// With `memory` set, if it was 0. Fails if a limit is outside its allowed range.
Limits resolved_limits(Limits limits);

/// The live bytes of the tensors that one call allocated. Those tensors keep it alive.
class MemoryTracker {
 public:
  void release(std::uint64_t bytes);

 private:
  friend class RunBudget;

  /// The live bytes, plus 1 while the call lasts. The tracker deletes itself at 0.
  std::atomic<std::uint64_t> balance_ = 1;
};

class RunBudget {
 public:
  /// It is this thread's current budget until it is destroyed. The arguments must outlive it.
  explicit RunBudget(const Limits& limits, const Stop* stop = nullptr);
  RunBudget(const RunBudget&) = delete;
  RunBudget& operator=(const RunBudget&) = delete;
  ~RunBudget();

  /// Nothing outside a call.
  static RunBudget* current();

  /// Makes a budget, or none, current on this thread, such as a worker of the pool.
  class Scope {
   public:
    explicit Scope(RunBudget* budget);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    RunBudget* outer_;
  };

  const Limits& limits() const { return limits_; }
  bool can_stop() const { return stop_ != nullptr; }
  bool has_stopped() const { return stop_reason_.load(std::memory_order_relaxed) != nullptr; }
  /// Throws if the run must stop. It then keeps throwing, so a caller that ignores the error ends
  /// soon too.
  void check_stop();
  /// Counts an allocation, and fails beyond the memory limit. Release the bytes to the tracker
  /// returned.
  MemoryTracker* charge(std::uint64_t bytes);

  /// The call's access to the state of its session or op, if it has one.
  Transaction* transaction = nullptr;

 private:
  const Limits& limits_;
  const Stop* stop_;
  std::thread::id caller_;
  Scope scope_;
  std::atomic<const char*> stop_reason_ = nullptr;
  std::atomic<MemoryTracker*> tracker_ = nullptr;
};

/// See opdock_host::limit and its siblings. Outside a call, the default limits hold.
std::uint64_t current_limit(opdock_limit limit);
void check_amount(opdock_limit limit, std::uint64_t amount, std::string_view what);
void check_not_stopped();

/// Runs `body` within a run budget. If that stopped it, the error is Stopped.
template <class Body>
decltype(auto) with_budget(const Limits& limits, const Stop& stop, const Body& body) {
  RunBudget budget(limits, &stop);
  try {
    return body();
  } catch (const Error& error) {
    if (budget.has_stopped()) {
      throw Stopped(error.what());
    }
    throw;
  }
}

}  // namespace opdock::core
