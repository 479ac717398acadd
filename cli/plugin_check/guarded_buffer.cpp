#include "guarded_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <opdock/error.hpp>
#include <utility>
#include <vector>

namespace opdock::cli::checker {
namespace {

/// A multiple of every page size.
constexpr std::size_t guard_size = std::size_t{1} << 20U;

std::vector<const GuardedBuffer*> live_buffers;
CrashLog* crash_log = nullptr;

std::size_t rounded_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

}  // namespace

void GuardedBuffer::explain_crashes_in(CrashLog& log) {
  crash_log = &log;
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  action.sa_sigaction = [](int number, siginfo_t* info, void* /*context*/) {
    for (const GuardedBuffer* buffer : live_buffers) {
      if (buffer->explain(static_cast<const std::byte*>(info->si_addr), *crash_log)) {
        break;
      }
    }
    std::raise(number);
  };
  sigaction(SIGSEGV, &action, nullptr);
}

GuardedBuffer::GuardedBuffer(std::string label, std::size_t size, Placement placement,
                             std::size_t alignment)
    : label_(std::move(label)),
      size_(size),
      placement_(placement),
      canary_(static_cast<std::byte>(0xC1 + (live_buffers.size() % 61))) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t margin = placement == Placement::middle ? page : 0;
  open_size_ = rounded_up(size, page) + (2 * margin);
  void* mapping =
      mmap(nullptr, open_size_ + (2 * guard_size), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(mapping != MAP_FAILED, "out of memory");
  open_ = static_cast<std::byte*>(mapping) + guard_size;
  require(mprotect(open_, open_size_, PROT_READ | PROT_WRITE) == 0, "out of memory");
  std::memset(open_, static_cast<int>(canary_), open_size_);
  data_ = placement == Placement::at_end ? open_ + open_size_ - rounded_up(size, alignment)
                                         : open_ + margin;
  live_buffers.push_back(this);
}

GuardedBuffer::~GuardedBuffer() {
  std::erase(live_buffers, this);
  munmap(open_ - guard_size, open_size_ + (2 * guard_size));
}

void GuardedBuffer::check_margins() const {
  const auto is_intact = [&](const std::byte* begin, const std::byte* end) {
    return begin == end ||
           (*begin == canary_ && std::memcmp(begin, begin + 1, end - begin - 1) == 0);
  };
  if (!is_intact(data_ + size_, open_ + open_size_)) {
    throw Fault(Check::buffers, "overrun: it writes past the end of " + label_);
  }
  if (!is_intact(open_, data_)) {
    throw Fault(Check::buffers, "underrun: it writes before the start of " + label_);
  }
}

bool GuardedBuffer::explain(const std::byte* address, CrashLog& log) const {
  if (address < open_ - guard_size || address >= open_ + open_size_ + guard_size) {
    return false;
  }
  // The middle is tried first, so a write that is near would have been found by now.
  const bool is_before = address < data_;
  log.blame(Check::buffers, {is_before ? "underrun" : "overrun", ": it reads",
                             placement_ == Placement::middle ? " or writes far" : "",
                             is_before ? " before the start of " : " past the end of ", label_});
  return true;
}

}  // namespace opdock::cli::checker
