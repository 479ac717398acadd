#include "errors.hpp"

#include <utility>

namespace opdock::core {

std::string& last_error() {
  thread_local std::string text;
  return text;
}

void check_plugin(opdock_status status) {
  if (status == OPDOCK_DEFERRED) {
    throw Deferred();
  }
  if (status != OPDOCK_OK) {
    const std::string text = std::exchange(last_error(), "");
    fail(text.empty() ? "it failed with no message" : text);
  }
}

}  // namespace opdock::core
