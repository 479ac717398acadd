#include "unlocked_call.hpp"

#include <cmath>
#include <ctime>
#include <thread>

#include "log_queue.hpp"

namespace opdock::python {
namespace {

using namespace std::chrono_literals;

/// A check needs the GIL, for which it may have to wait 5 ms.
constexpr std::chrono::nanoseconds signal_interval = 100ms;

// Waiting polls these counts, since a mutex or a condition variable would not survive a fork.
std::atomic<int> calls_in_progress = 0;
std::atomic<int> new_calls_blocked = 0;
std::atomic<bool> is_exiting = false;
std::atomic<unsigned long> main_thread = 0;
thread_local UnlockedCall* current_call = nullptr;

void enter_call() {
  for (++calls_in_progress; new_calls_blocked > 0; ++calls_in_progress) {
    --calls_in_progress;
    while (new_calls_blocked > 0) {
      std::this_thread::sleep_for(1ms);
    }
  }
}

void block_and_drain_calls() {
  ++new_calls_blocked;
  while (calls_in_progress > int{current_call != nullptr}) {
    std::this_thread::sleep_for(1ms);
  }
}

void take_gil(PyThreadState* state) {
  sleep_if_ended([&] { PyEval_RestoreThread(state); });
}

/// It is read before every node, and this clock costs a fraction of the steady one.
std::chrono::nanoseconds coarse_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void before_fork() {
  PyThreadState* state = PyEval_SaveThread();
  block_and_drain_calls();
  take_gil(state);
}

void after_fork_in_parent() { --new_calls_blocked; }

void after_fork_in_child() {
  calls_in_progress = int{current_call != nullptr};
  new_calls_blocked = 0;
  main_thread = PyThread_get_thread_ident();
}

void at_interpreter_exit() {
  is_exiting = true;
  block_and_drain_calls();
}

}  // namespace

SharedObject share_object(nb::handle object) {
  return {object.inc_ref().ptr(), UnlockedCall::release_object};
}

void UnlockedCall::release_object(PyObject* object) {
  if (current_call != nullptr) {
    current_call->dropped_.push_back(object);
  } else {
    const nb::gil_scoped_acquire gil;
    Py_DECREF(object);
  }
}

UnlockedCall::UnlockedCall() {
  require(current_call == nullptr, ErrorCode::state,
          "a signal's handler cannot use opdock while it interrupts a run");
  current_call = this;
  thread_state_ = PyEval_SaveThread();
  enter_call();
}

UnlockedCall::~UnlockedCall() {
  --calls_in_progress;
  current_call = nullptr;
  take_gil(thread_state_);
  for (PyObject* object : dropped_) {
    sleep_if_ended([&] { Py_DECREF(object); });
  }
  deliver_log_messages();
}

Stop UnlockedCall::stop(std::optional<double> timeout, const Flag* flag) {
  flag_ = flag;
  if (PyThread_get_thread_ident() == main_thread) {
    next_signal_check_ = coarse_time() + signal_interval;
  }
  Stop stop{.cancelled = [this] { return is_cancelled(); }};
  if (timeout && (std::isnan(*timeout) || *timeout < 0)) {
    fail(ErrorCode::invalid_argument, "the timeout cannot be ", *timeout);
  }
  // A longer one would overflow the clock.
  if (constexpr double century = 3e9; timeout && *timeout < century) {
    stop.deadline = std::chrono::steady_clock::now() +
                    std::chrono::ceil<std::chrono::nanoseconds>(*timeout * 1.0s);
  }
  return stop;
}

bool UnlockedCall::is_cancelled() {
  if (is_exiting || (flag_ != nullptr && flag_->is_set)) {
    return true;
  }
  if (coarse_time() < next_signal_check_) {
    return false;
  }
  take_gil(thread_state_);
  const bool has_raised = PyErr_CheckSignals() != 0;
  thread_state_ = PyEval_SaveThread();
  next_signal_check_ = coarse_time() + signal_interval;
  return has_raised;
}

void guard_forks_and_exit() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before_fork),
      nb::arg("after_in_parent") = nb::cpp_function(after_fork_in_parent),
      nb::arg("after_in_child") = nb::cpp_function(after_fork_in_child));
  require(Py_AtExit(at_interpreter_exit) == 0, ErrorCode::internal,
          "Python has no room for another exit function");
}

}  // namespace opdock::python
