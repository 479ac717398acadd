#include "crash_log.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <opdock/error.hpp>

namespace opdock::cli::checker {

void BoundedText::assign(std::initializer_list<std::string_view> parts) {
  size_ = 0;
  for (const std::string_view part : parts) {
    size_ += part.copy(characters_.data() + size_, characters_.size() - size_);
  }
}

std::shared_ptr<const CrashLog> CrashLog::run_in_child(double timeout,
                                                       const std::function<void(CrashLog&)>& work) {
  void* memory =
      mmap(nullptr, sizeof(CrashLog), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "out of memory");
  std::shared_ptr<CrashLog> log(new (memory) CrashLog,
                                [](CrashLog* shared) { munmap(shared, sizeof(CrashLog)); });
  log->timeout_ = timeout;
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the child's status would be lost.
  const pid_t child = fork();
  if (child == 0) {
    log->work_and_exit(work);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) {
    fail("cannot run a child process: ", std::strerror(errno));
  }
  if (!log->finished_) {
    log->record_failure(log->current_, log->cause_of_death(status));
  }
  require(log->error_.view().empty(), log->error_.view());
  return log;
}

void CrashLog::work_and_exit(const std::function<void(CrashLog&)>& work) {
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a plugin prints stays out of the report.
  std::signal(SIGALRM, SIG_DFL);
  try {
    begin(current_);
    work(*this);
  } catch (const Fault& fault) {
    record_failure(fault.check(), fault.what());
  } catch (const std::exception& error) {
    error_.assign({error.what()});
  } catch (...) {
    record_failure(current_, "it throws an exception across the ABI");
  }
  finished_ = true;
  std::fflush(nullptr);
  _exit(0);
}

void CrashLog::begin(Check check) {
  current_ = check;
  const auto microseconds = std::max<std::int64_t>(static_cast<std::int64_t>(timeout_ * 1e6), 1);
  const itimerval timer{{}, {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void CrashLog::blame(Check check, std::initializer_list<std::string_view> parts) {
  current_ = check;
  blamed_.assign(parts);
}

void CrashLog::record(const Finding& finding) {
  Entry& entry = entries_.at(static_cast<std::size_t>(finding.check));
  entry.status = finding.status;
  entry.detail.assign({finding.detail});
}

void CrashLog::add(Fact fact, std::string_view text) {
  const std::string entry = static_cast<char>(fact) + std::string(text) + '\0';
  require(entry.size() <= facts_.size() - facts_size_, "the plugin provides too much to list");
  facts_size_ += entry.copy(facts_.data() + facts_size_, entry.size());
}

std::vector<Finding> CrashLog::findings(Check first, Check last) const {
  std::vector<Finding> all;
  for (auto index = static_cast<std::size_t>(first); index <= static_cast<std::size_t>(last);
       ++index) {
    const Entry& entry = entries_.at(index);
    const bool cut_short = entry.status == Status::not_run && entry.detail.view().empty();
    all.push_back({static_cast<Check>(index), entry.status,
                   std::string(cut_short ? "checking stopped at the fault" : entry.detail.view())});
  }
  return all;
}

std::vector<std::string> CrashLog::facts(Fact fact) const {
  std::vector<std::string> texts;
  for (std::size_t start = 0; start < facts_size_; start += std::strlen(&facts_[start]) + 1) {
    if (facts_[start] == static_cast<char>(fact)) {
      texts.emplace_back(&facts_[start + 1]);
    }
  }
  return texts;
}

void CrashLog::record_failure(Check check, std::string_view cause) {
  const char* advice = cause.starts_with("overrun")
                           ? ". Make `infer` refuse these shapes, or else keep the kernel in bounds"
                           : "";
  record({check, Status::failed,
          message(cause, inputs_.view().empty() ? "" : "; given ", inputs_.view(), advice)});
}

std::string CrashLog::cause_of_death(int status) const {
  if (!blamed_.view().empty()) {
    return std::string(blamed_.view());
  }
  if (WIFEXITED(status)) {
    return message("it ends the process, with status ", WEXITSTATUS(status));
  }
  return WTERMSIG(status) == SIGALRM
             ? message("it hangs: one call took more than the --timeout of ", timeout_, " s")
             : message("it crashes (", strsignal(WTERMSIG(status)), ")");
}

}  // namespace opdock::cli::checker
