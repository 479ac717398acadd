// Errors, and their passage across the C ABI in both directions.
#pragma once

#include <opdock/abi.h>

#include <array>
#include <charconv>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace opdock {

/// Every failure that opdock reports.
class OPDOCK_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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

/// Fails with the message unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail(parts...);
  }
}

namespace detail {

/// Turns a status from across the ABI into an exception.
inline void check(opdock_status status) {
  if (status == OPDOCK_DEFERRED) {
    throw Deferred();
  }
  if (status != OPDOCK_OK) {
    throw Error(host().last_error());
  }
}

template <class T>
T* check(T* result) {
  if (result == nullptr) {
    throw Error(host().last_error());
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
  } catch (const std::bad_alloc&) {
    return host().fail("out of memory");
  } catch (const std::exception& error) {
    return host().fail(error.what());
  } catch (...) {
    return host().fail("an exception of unknown type was thrown");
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
/// "a, b, c".
inline std::string joined(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    text += &name == names.data() ? name : ", " + name;
  }
  return text;
}

}  // namespace opdock
