// The boundary of each function: an exception becomes an opdock_error, and the results are cleared.
#pragma once

#include <opdock/c_api.h>

#include <algorithm>
#include <cstddef>

#include "arguments.hpp"

namespace opdock::c_api {

/// The exception that is being handled.
opdock_error* current_error(const char* function) noexcept;

/// An array of results, as the caller passed it.
template <class T>
struct Results {
  T* entries;
  std::size_t count;
};
template <class T>
Results(T*, std::size_t) -> Results<T>;

template <class T>
void clear_result(T* result) {
  if (result != nullptr) {
    *result = {};
  }
}

template <class T>
void clear_result(Results<T> results) {
  if (results.entries != nullptr && results.count <= max_count) {
    std::fill_n(results.entries, results.count, T{});
  }
}

/// All but its size, if that is set.
void clear_result(opdock_tensor_info* info);

/// Runs `body`, which must store an owned result only once nothing more can fail. The results are
/// not cleared beforehand, since a caller may pass one array as both inputs and outputs.
template <class Body, class... Outs>
opdock_error* guarded(const char* function, const Body& body, Outs... results) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    (clear_result(results), ...);
    return current_error(function);
  }
}

/// For a function with one result, which `make` returns.
template <class T, class Make>
opdock_error* guarded_result(const char* function, T* result, const char* name, const Make& make) {
  const auto body = [&] {
    T& destination = required(result, name);
    destination = make();
  };
  return guarded(function, body, result);
}

}  // namespace opdock::c_api
