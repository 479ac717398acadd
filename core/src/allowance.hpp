// What a call of the public API may use, and when it must stop. Each thread knows the allowance of
// the call that it works for, so that allocations and plugins need not be handed it.
#pragma once

#include <opdock/abi.h>

#include <atomic>
#include <cstdint>
#include <opdock/config.hpp>
#include <opdock/model.hpp>
#include <string_view>
#include <thread>

namespace opdock::core {

class DrawCounters;

/// With `memory` set, if it was 0. Fails if one is beyond what the core can bear.
Limits resolved_limits(Limits limits);

/// The live bytes of the tensors that one call allocated. Those tensors keep it alive.
class Ledger {
 public:
  void give_back(std::uint64_t bytes);

 private:
  friend class Allowance;

  /// One more than the bytes, until the call ends.
  std::atomic<std::uint64_t> balance_ = 1;
};

class Allowance {
 public:
  /// This thread works for it until it is destroyed. The arguments must outlive it.
  explicit Allowance(const Limits& limits, const Stop* stop = nullptr);
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance();

  /// Nothing outside a call.
  static Allowance* current();

  /// Makes a thread of the pool work for a call.
  class Share {
   public:
    explicit Share(Allowance* allowance);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

   private:
    Allowance* outer_;
  };

  const Limits& limits() const { return limits_; }
  bool can_stop() const { return stop_ != nullptr; }
  bool has_stopped() const { return verdict_.load(std::memory_order_relaxed) != nullptr; }
  /// Once it has failed it always does, so a caller that carries on after an error ends soon too.
  void check_stop();
  /// Fails if the call would then hold too much. Give the bytes back to the result.
  Ledger* charge(std::uint64_t bytes);

  /// Those of the model or op that the call runs.
  DrawCounters* draws = nullptr;

 private:
  const Limits& limits_;
  const Stop* stop_;
  std::thread::id caller_;
  Share share_;
  std::atomic<const char*> verdict_ = nullptr;
  std::atomic<Ledger*> ledger_ = nullptr;
};

/// See opdock_host::limit and its siblings. Outside a call, the default limits hold.
std::uint64_t current_limit(opdock_limit limit);
void check_amount(opdock_limit limit, std::uint64_t amount, std::string_view what);
void check_not_stopped();

/// Runs `body` within an allowance. If that stopped it, the error is Stopped.
template <class Body>
decltype(auto) within(const Limits& limits, const Stop& stop, const Body& body) {
  Allowance allowance(limits, &stop);
  try {
    return body();
  } catch (const Error& error) {
    if (allowance.has_stopped()) {
      throw Stopped(error.what());
    }
    throw;
  }
}

}  // namespace opdock::core
