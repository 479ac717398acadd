#include "log_queue.hpp"

#include <atomic>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "unlocked_call.hpp"

namespace opdock::python {
namespace {

/// A run that logs in a loop must not fill the memory.
constexpr std::size_t most_queued_messages = 10'000;

struct LogMessage {
  SharedObject receiver;
  LogLevel level;
  std::string text;
};

struct LogQueue {
  std::mutex mutex;
  std::vector<LogMessage> messages;
};

std::atomic<bool> has_log_messages = false;

/// It is never destroyed, since it may hold objects after the interpreter has ended.
LogQueue& log_queue() {
  static auto* queue = new LogQueue;
  return *queue;
}

void queue_message(const SharedObject& receiver, LogLevel level, std::string_view text) {
  LogQueue& queue = log_queue();
  const std::lock_guard lock(queue.mutex);
  if (queue.messages.size() < most_queued_messages) {
    queue.messages.push_back({receiver, level, std::string(text)});
  } else if (queue.messages.size() == most_queued_messages) {
    queue.messages.push_back({receiver, LogLevel::warning, "further messages were dropped"});
  }
  has_log_messages = true;
}

std::vector<LogMessage> take_messages() {
  LogQueue& queue = log_queue();
  const std::lock_guard lock(queue.mutex);
  has_log_messages = false;
  return std::exchange(queue.messages, {});
}

}  // namespace

std::function<void(LogLevel, std::string_view)> queued_log(nb::handle receiver) {
  return [kept = share_object(receiver)](LogLevel level, std::string_view text) {
    queue_message(kept, level, text);
  };
}

void deliver_log_messages() {
  if (!has_log_messages) {
    return;
  }
  const nb::error_scope pending_error;
  bool is_interrupted = false;
  for (const LogMessage& entry : take_messages()) {
    PyObject* text = PyUnicode_DecodeUTF8(entry.text.data(), std::ssize(entry.text), "replace");
    PyObject* is_warning = entry.level == LogLevel::warning ? Py_True : Py_False;
    sleep_if_ended(
        [&] { Py_XDECREF(PyObject_CallFunction(entry.receiver.get(), "ON", is_warning, text)); });
    if (PyErr_Occurred() == nullptr) {
      continue;
    }
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) != 0) {
      PyErr_Clear();
      is_interrupted = true;
    } else {
      sleep_if_ended([&] { PyErr_WriteUnraisable(entry.receiver.get()); });
    }
  }
  if (is_interrupted) {
    PyErr_SetInterrupt();
  }
}

}  // namespace opdock::python
