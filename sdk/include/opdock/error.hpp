// Errors, and their passage across the C ABI in both directions.
#pragma once

#include <opdock/abi.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace opdock {

/// See OPDOCK_ERROR_INVALID_ARGUMENT and its siblings.
enum class ErrorCode : std::uint8_t {
  unspecified = OPDOCK_ERROR_UNSPECIFIED,
  invalid_argument = OPDOCK_ERROR_INVALID_ARGUMENT,
  invalid_model = OPDOCK_ERROR_INVALID_MODEL,
  unsupported = OPDOCK_ERROR_UNSUPPORTED,
  limit = OPDOCK_ERROR_LIMIT,
  stopped = OPDOCK_ERROR_STOPPED,
  state = OPDOCK_ERROR_STATE,
  config = OPDOCK_ERROR_CONFIG,
  internal = OPDOCK_ERROR_INTERNAL,
};

/// "invalid_argument" and so on.
inline std::string_view to_string(ErrorCode code) {
  constexpr std::array<std::string_view, 9> names{
      "unspecified", "invalid_argument", "invalid_model", "unsupported", "limit", "stopped",
      "state",       "config",           "internal"};
  const auto index = static_cast<std::size_t>(code);
  return names[index < names.size() ? index : 0];
}

enum class LogLevel : std::uint8_t { info = OPDOCK_LOG_INFO, warning = OPDOCK_LOG_WARNING };

/// Every failure that opdock reports.
class OPDOCK_EXPORT Error : public std::runtime_error {
 public:
  explicit Error(const std::string& text, ErrorCode code = ErrorCode::unspecified)
      : std::runtime_error(text), code_(code) {}

  /// What the failure is due to. One that nobody has classified is a bad argument.
  ErrorCode code() const { return code_or(ErrorCode::invalid_argument); }
  /// The code that it was given, or else `otherwise`.
  ErrorCode code_or(ErrorCode otherwise) const {
    return code_ != ErrorCode::unspecified ? code_ : otherwise;
  }
  /// The same error with "place: " before its message, unless the place is empty.
  Error within(const std::string& place) const {
    return Error(place.empty() ? what() : place + ": " + what(), code_);
  }

 private:
  ErrorCode code_;
};

/// Thrown by an accessor that needs a rank, size or value which is not known yet. Let it pass:
/// the host repeats the inference or decomposition when it knows more.
class Deferred : public Error {
 public:
  Deferred() : Error("a shape or value is needed that is not known yet") {}
};

namespace detail {

/// Each shared object has its own copy, set by its entry point or by runtime.hpp.
__attribute__((visibility("hidden"))) inline const opdock_host* host_table = nullptr;

inline const opdock_host& host() { return *host_table; }

template <class T>
void append_text(std::string& text, const T& part) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    text += std::string_view(part);
  } else if constexpr (std::is_same_v<T, bool>) {
    text += part ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), part).ptr);
  } else {
    text += to_string(part);
  }
}

}  // namespace detail

/// Joins strings, numbers, dtypes and shapes.
template <class... Parts>
std::string message(const Parts&... parts) {
  std::string text;
  (detail::append_text(text, parts), ...);
  return text;
}

/// Throws an Error. The host adds the plugin, op and node, so say only what is wrong.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(message(parts...));
}

/// The same with a code. Without one, a failure to load or compile blames the model, and a failure
/// to run blames the inputs.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(message(parts...), code);
}

/// Fails with the message, which an ErrorCode may precede, unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail(parts...);
  }
}

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_last_error() {
  throw Error(host().last_error(), static_cast<ErrorCode>(host().last_error_code()));
}

/// Turns a status from across the ABI into an exception.
inline void check(opdock_status status) {
  if (status == OPDOCK_DEFERRED) {
    throw Deferred();
  }
  if (status != OPDOCK_OK) {
    throw_last_error();
  }
}

template <class T>
T* check(T* result) {
  if (result == nullptr) {
    throw_last_error();
  }
  return result;
}

/// Turns the exception being handled into a status for the ABI.
inline opdock_status current_exception_status() noexcept {
  try {
    throw;
  } catch (const Deferred& deferred) {
    host().fail(deferred.what());
    return OPDOCK_DEFERRED;
  } catch (const Error& error) {
    return host().fail_with(static_cast<opdock_error_code>(error.code_or(ErrorCode::unspecified)),
                            error.what());
  } catch (const std::bad_alloc&) {
    return host().fail_with(OPDOCK_ERROR_LIMIT, "out of memory");
  } catch (const std::length_error&) {
    return host().fail_with(OPDOCK_ERROR_LIMIT, "out of memory: a size is too large");
  } catch (const std::exception& error) {
    return host().fail_with(OPDOCK_ERROR_INTERNAL, error.what());
  } catch (...) {
    return host().fail_with(OPDOCK_ERROR_INTERNAL, "an exception of unknown type was thrown");
  }
}

template <class Body>
opdock_status guard(const Body& body) noexcept {
  try {
    body();
    return OPDOCK_OK;
  } catch (...) {
    return current_exception_status();
  }
}

/// As guard, for a body that returns a pointer: NULL means failure.
template <class Body>
auto guard_pointer(const Body& body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    current_exception_status();
    return nullptr;
  }
}

template <class T>
void destroy(void* state) {
  delete static_cast<T*>(state);
}

}  // namespace detail

/// Runs `body`, and gives this code to an Error from it that has none. Deferred passes.
template <class Body>
decltype(auto) with_error_code(ErrorCode code, const Body& body) {
  try {
    return body();
  } catch (const Deferred&) {
    throw;
  } catch (const Error& error) {
    throw Error(error.what(), error.code_or(code));
  }
}

/// "a, b, c".
inline std::string joined(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    text += &name == names.data() ? name : ", " + name;
  }
  return text;
}

}  // namespace opdock
