// Calls into the core, which run without the GIL, and what signals, forks and the interpreter's
// exit do to them.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "casters.hpp"

namespace opdock::python {

/// Any thread may set it to end the runs that were given it.
struct Flag {
  std::atomic<bool> is_set = false;
};

/// A reference that needs no GIL to be copied, or to be dropped within an UnlockedCall.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject share_object(nb::handle object);

/// Runs a `body` that asks for the GIL or runs Python code, and throws nothing. Before 3.14, Python
/// ends a daemon thread that does so at exit by unwinding it, which would abort in the first frame
/// that cannot throw. Such a thread sleeps here instead.
template <class Body>
[[gnu::noinline]] void sleep_if_ended(const Body& body) {
  struct SleepIfUnwound {
    ~SleepIfUnwound() {
      if (!has_returned) {
        for (;;) {
          pause();
        }
      }
    }
    bool has_returned = false;
  } guard;
  body();
  guard.has_returned = true;
}

/// Releases the GIL while it lives. Every call that may take a lock of the core needs one. When it
/// ends, the messages that the core has logged are delivered.
class UnlockedCall {
 public:
  UnlockedCall();
  UnlockedCall(const UnlockedCall&) = delete;
  UnlockedCall& operator=(const UnlockedCall&) = delete;
  ~UnlockedCall();

  /// Ends a run after `timeout` seconds, by the flag, at exit, or when a signal's handler raises.
  Stop stop(std::optional<double> timeout, const Flag* flag);

 private:
  friend SharedObject share_object(nb::handle object);
  static void release_object(PyObject* object);
  bool is_cancelled();

  PyThreadState* thread_state_;
  /// The references that were dropped without the GIL.
  std::vector<PyObject*> dropped_;
  const Flag* flag_ = nullptr;
  std::chrono::nanoseconds next_signal_check_ = std::chrono::nanoseconds::max();
};

template <class Body>
auto without_gil(const Body& body) {
  const UnlockedCall call;
  return body();
}

/// As without_gil, for a `body(stop)` that runs a model.
template <class Body>
auto stoppable(std::optional<double> timeout, const Flag* flag, const Body& body) {
  auto result = [&] {
    UnlockedCall call;
    return body(call.stop(timeout, flag));
  }();
  if (PyErr_Occurred() != nullptr) {
    throw nb::python_error();
  }
  return result;
}

/// A fork waits for the calls in progress, whose locks the child would inherit. The interpreter's
/// exit cancels them and waits, before the static objects that they use are destroyed.
void guard_forks_and_exit();

}  // namespace opdock::python
