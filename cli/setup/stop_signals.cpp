#include "stop_signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <opdock/error.hpp>

namespace opdock::cli {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<std::int64_t> first_signal_ms = 0;

/// Programs such as `timeout` send a signal twice in a row, which must count as once.
void note_signal(int number) {
  constexpr std::int64_t patience_ms = 1000;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now_ms = (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
  std::int64_t earlier_ms = 0;
  if (first_signal_ms.compare_exchange_strong(earlier_ms, now_ms)) {
    first_signal = number;
  } else if ((number == SIGINT || number == SIGTERM) && now_ms - earlier_ms >= patience_ms) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

void catch_stop_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(number, note_signal) == SIG_IGN && number == SIGHUP) {
      std::signal(number, SIG_IGN);  // as nohup left it
    }
  }
}

void fail_if_signalled() {
  if (const int number = first_signal; number != 0) {
    fail(ErrorCode::stopped, "stopped by a signal (", strsignal(number), ")");
  }
}

}  // namespace opdock::cli
