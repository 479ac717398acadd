// Runs checks in a child process, which logs its findings to shared memory that survives a crash.
#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "report.hpp"

namespace opdock::cli::checker {

/// A fixed-size string, safe in shared memory and in a signal handler. It truncates.
class BoundedText {
 public:
  void assign(std::initializer_list<std::string_view> parts);
  std::string_view view() const { return {characters_.data(), size_}; }

 private:
  std::array<char, 2000> characters_;
  std::size_t size_ = 0;
};

class CrashLog {
 public:
  enum class Fact : char { name = 'n', version = 'v', op = 'o', backend = 'b', unchecked = 'u' };

  /// Returns what `work` wrote. A Fault, crash or hang in it is recorded as a failure, and any
  /// other exception is thrown again here.
  static std::shared_ptr<const CrashLog> run_in_child(double timeout,
                                                      const std::function<void(CrashLog&)>& work);

  /// Says which check a crash or hang would fail, and restarts the clock.
  void begin(Check check);
  /// Describes the inputs that are being tried, for a failure.
  void set_inputs(std::string_view text) { inputs_.assign({text}); }
  /// Explains the crash that is about to come. A signal handler may call it.
  void blame(Check check, std::initializer_list<std::string_view> parts);
  void record(const Finding& finding);
  void add(Fact fact, std::string_view text);

  std::vector<Finding> findings(Check first, Check last) const;
  std::vector<std::string> facts(Fact fact) const;

 private:
  struct Entry {
    Status status = Status::not_run;
    BoundedText detail;
  };

  [[noreturn]] void work_and_exit(const std::function<void(CrashLog&)>& work);
  void record_failure(Check check, std::string_view cause);
  std::string cause_of_death(int status) const;

  double timeout_ = 0;
  bool finished_ = false;
  Check current_ = Check::abi;
  BoundedText inputs_;
  BoundedText blamed_;
  BoundedText error_;
  std::array<Entry, check_count> entries_;
  /// Each fact is its kind, its text and a NUL.
  std::size_t facts_size_ = 0;
  std::array<char, 1U << 20U> facts_;
};

}  // namespace opdock::cli::checker
