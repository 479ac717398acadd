// Turning the failures of plugins and of the system into errors that say where they arose.
#pragma once

#include <opdock/abi.h>

#include <filesystem>
#include <opdock/error.hpp>
#include <string>
#include <system_error>

namespace opdock::core {

/// A failure on its way across the ABI.
struct LastError {
  std::string text;
  opdock_error_code code = OPDOCK_ERROR_UNSPECIFIED;
};

/// What opdock_host::fail stored for the calling thread.
LastError& last_error();

/// Fails with the plugin's message unless `status` is OPDOCK_OK, and forgets that message.
void check_plugin(opdock_status status);

/// Runs `body`, and puts `where()` before the message of an Error from it. Deferred passes.
template <class Where, class Body>
decltype(auto) in_context(const Where& where, const Body& body) {
  try {
    return body();
  } catch (const Deferred&) {
    throw;
  } catch (const Error& error) {
    throw error.within(where());
  }
}

/// As in_context, for the public API: a failure of the system becomes an Error too.
template <class Where, class Body>
decltype(auto) as_error(const Where& where, const Body& body) {
  return in_context(where, [&]() -> decltype(auto) {
    try {
      return body();
    } catch (const std::bad_alloc&) {
      fail(ErrorCode::limit, "out of memory");
    } catch (const std::length_error&) {
      fail(ErrorCode::limit, "out of memory: a size is too large");
    } catch (const std::system_error& error) {
      fail(ErrorCode::internal, error.what());
    }
  });
}

/// Runs `body`, which reads a config, plugins or mappings. These are to blame for any failure but
/// that of a limit, a stop or the system.
template <class Body>
decltype(auto) as_config_error(const Body& body) {
  return as_error([] { return std::string(); },
                  [&]() -> decltype(auto) {
                    try {
                      return body();
                    } catch (const std::filesystem::filesystem_error& error) {
                      fail(ErrorCode::config, error.what());
                    } catch (const Error& error) {
                      const ErrorCode code = error.code();
                      const bool is_kept = code == ErrorCode::limit || code == ErrorCode::stopped ||
                                           code == ErrorCode::internal;
                      fail(is_kept ? code : ErrorCode::config, error.what());
                    }
                  });
}

}  // namespace opdock::core
