// A spinning barrier, for steps that are too short to wake the threads for each.
#pragma once

#include <atomic>
#include <opdock/kernel.hpp>
#include <opdock/kernels/small_buffer.hpp>
#include <thread>

namespace opdock::cpu {

/// Calls work(step, share), which must not throw, for all shares, with a barrier after each step.
/// A thread runs the same share in every step, so its data stays in cache. The pool may supply
/// fewer threads than shares, so a share whose thread is absent or late is stolen by another.
template <class Work>
void run_in_lockstep(Threads threads, std::int64_t steps, std::int64_t shares, const Work& work) {
  struct alignas(64) Share {
    std::atomic<bool> is_owned = false;
    alignas(64) std::atomic<std::int64_t> next_step = 0;
  };
  constexpr int patient_spins = 20000;
  const SmallBuffer<Share> all(shares);
  alignas(64) std::atomic<std::int64_t> finished = 0;
  threads.parallel_for(shares, 1, [&](std::int64_t own, std::int64_t /*end*/) {
    all[own].is_owned = true;
    for (std::int64_t step = finished / shares; step < steps; ++step) {
      const auto take_shares = [&](bool even_owned) {
        for (std::int64_t offset = 0; offset < shares; ++offset) {
          const std::int64_t share = (own + offset) % shares;
          std::int64_t expected = step;
          if ((offset == 0 || even_owned || !all[share].is_owned) &&
              all[share].next_step.compare_exchange_strong(expected, step + 1)) {
            work(step, share);
            ++finished;
          }
        }
      };
      take_shares(false);
      for (int spins = 0; finished < (step + 1) * shares; ++spins) {
        if (spins > patient_spins) {
          take_shares(true);
          std::this_thread::yield();
        }
      }
    }
  });
}

}  // namespace opdock::cpu
