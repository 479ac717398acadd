#include "errors.hpp"

#include <utility>

namespace opdock::core {

LastError& last_error() {
  thread_local LastError error;
  return error;
}

void check_plugin(opdock_status status) {
  if (status == OPDOCK_DEFERRED) {
    throw Deferred();
  }
  if (status != OPDOCK_OK) {
    const LastError error = std::exchange(last_error(), {});
    require(!error.text.empty(), ErrorCode::internal, "it failed with no message");
    fail(static_cast<ErrorCode>(error.code), error.text);
  }
}

}  // namespace opdock::core
