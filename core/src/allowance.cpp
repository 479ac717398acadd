#include "allowance.hpp"

#include <unistd.h>

#include <algorithm>

#include "control_group.hpp"
#include "storage.hpp"

namespace opdock::core {
namespace {

/// Each level takes about 6 KiB of stack, and a thread may have only a few megabytes.
constexpr std::uint64_t deepest_safe_nesting = 256;

thread_local Allowance* current_allowance = nullptr;

std::uint64_t available_memory() {
  static const std::uint64_t bytes =
      std::min(memory_quota(), static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) *
                                   static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)));
  return bytes;
}

const Limits& limits_in_force() {
  if (current_allowance != nullptr) {
    return current_allowance->limits();
  }
  static const Limits defaults = resolved_limits({});
  return defaults;
}

const char* limit_key(opdock_limit limit) {
  switch (limit) {
    case OPDOCK_LIMIT_MEMORY:
      return "memory";
    case OPDOCK_LIMIT_RANK:
      return "rank";
    case OPDOCK_LIMIT_NESTING:
      return "nesting";
    case OPDOCK_LIMIT_EXPANSION:
      return "expansion";
    default:
      return "processors";
  }
}

}  // namespace

Limits resolved_limits(Limits limits) {
  require(limits.rank >= least_rank_limit && limits.rank <= max_rank,
          "the rank limit must be from ", least_rank_limit, " to ", max_rank);
  require(limits.nesting <= deepest_safe_nesting, "the nesting limit can be at most ",
          deepest_safe_nesting);
  limits.memory = limits.memory != 0 ? limits.memory : available_memory();
  return limits;
}

void Ledger::give_back(std::uint64_t bytes) {
  if (balance_.fetch_sub(bytes, std::memory_order_acq_rel) == bytes) {
    delete this;
  }
}

Allowance::Share::Share(Allowance* allowance)
    : outer_(std::exchange(current_allowance, allowance)) {}

Allowance::Share::~Share() { current_allowance = outer_; }

Allowance::Allowance(const Limits& limits, const Stop* stop)
    : limits_(limits),
      stop_(stop != nullptr && (stop->cancelled || stop->deadline != Stop().deadline) ? stop
                                                                                      : nullptr),
      caller_(std::this_thread::get_id()),
      share_(this) {}

Allowance::~Allowance() {
  if (Ledger* ledger = ledger_.load(std::memory_order_acquire)) {
    ledger->give_back(1);
  }
}

Allowance* Allowance::current() { return current_allowance; }

void Allowance::check_stop() {
  if (stop_ == nullptr) {
    return;
  }
  if (!has_stopped()) {
    if (stop_->cancelled && std::this_thread::get_id() == caller_ && stop_->cancelled()) {
      verdict_ = "the run was cancelled";
    } else if (stop_->deadline != std::chrono::steady_clock::time_point::max() &&
               std::chrono::steady_clock::now() >= stop_->deadline) {
      verdict_ = "the run passed its deadline";
    }
  }
  if (const char* verdict = verdict_.load(std::memory_order_relaxed)) {
    fail(verdict);
  }
}

Ledger* Allowance::charge(std::uint64_t bytes) {
  Ledger* ledger = ledger_.load(std::memory_order_acquire);
  if (ledger == nullptr) {
    auto made = std::make_unique<Ledger>();
    if (ledger_.compare_exchange_strong(ledger, made.get())) {
      ledger = made.release();
    }
  }
  const std::uint64_t held = ledger->balance_.fetch_add(bytes, std::memory_order_relaxed) - 1;
  if (held + bytes > limits_.memory) {
    ledger->balance_.fetch_sub(bytes, std::memory_order_relaxed);
    check_amount(OPDOCK_LIMIT_MEMORY, held + bytes, "holding all its tensors");
  }
  return ledger;
}

std::uint64_t current_limit(opdock_limit limit) {
  switch (limit) {
    case OPDOCK_LIMIT_MEMORY:
      return limits_in_force().memory;
    case OPDOCK_LIMIT_RANK:
      return limits_in_force().rank;
    case OPDOCK_LIMIT_NESTING:
      return limits_in_force().nesting;
    case OPDOCK_LIMIT_EXPANSION:
      return limits_in_force().expansion;
    case OPDOCK_LIMIT_PROCESSORS:
      return processor_quota();
    default:
      return UINT64_MAX;
  }
}

void check_amount(opdock_limit limit, std::uint64_t amount, std::string_view what) {
  const std::uint64_t most = current_limit(limit);
  if (amount <= most) {
    return;
  }
  const bool is_bytes = limit == OPDOCK_LIMIT_MEMORY;
  fail(what, is_bytes ? " needs " + byte_text(amount) : message(" reaches ", amount),
       ", which exceeds the ", limit_key(limit), " limit of ",
       is_bytes ? byte_text(most) : message(most), " (`limits: {", limit_key(limit),
       ": ...}` in the config)");
}

void check_not_stopped() {
  if (current_allowance != nullptr) {
    current_allowance->check_stop();
  }
}

}  // namespace opdock::core
