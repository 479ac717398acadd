// A buffer between guard pages, with canary bytes in the margins around it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "crash_log.hpp"

namespace opdock::cli::checker {

/// In the middle, a stray write lands in a margin and is found afterwards. Against a guard page, a
/// stray read faults.
enum class Placement : std::uint8_t { middle, at_end, at_start };

class GuardedBuffer {
 public:
  /// Has the crash log name the buffer whose guard pages a crash is in.
  static void explain_crashes_in(CrashLog& log);

  /// `alignment` is that of a buffer at the end; the others start a page.
  GuardedBuffer(std::string label, std::size_t size, Placement placement, std::size_t alignment);
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer();

  std::byte* data() const { return data_; }
  /// Throws a Fault if a byte around the buffer has changed.
  void check_margins() const;

 private:
  bool explain(const std::byte* address, CrashLog& log) const;

  std::string label_;
  std::size_t size_;
  Placement placement_;
  /// Each buffer has its own, or copying one margin onto another would not show.
  std::byte canary_;
  std::size_t open_size_;
  std::byte* open_;
  std::byte* data_;
};

}  // namespace opdock::cli::checker
