// Checks of the pointers and numbers that a caller in C passes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <opdock/dtype.hpp>
#include <opdock/error.hpp>
#include <opdock/shape.hpp>
#include <span>
#include <string>
#include <string_view>

namespace opdock::c_api {

/// A call that breaks the header's rules. Its message gets the function's name before it.
class Misuse : public Error {
 public:
  explicit Misuse(const std::string& text) : Error(text, ErrorCode::invalid_argument) {}
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  throw Misuse(message(parts...));
}

template <class... Parts>
void expect(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    refuse(parts...);
  }
}

/// A parameter as the header names it, or one entry of an array.
struct Argument {
  static constexpr std::size_t whole = std::numeric_limits<std::size_t>::max();

  Argument(const char* parameter, std::size_t entry = whole) : name(parameter), index(entry) {}

  friend std::string to_string(Argument argument) {
    return argument.index == whole ? argument.name
                                   : message(argument.name, "[", argument.index, "]");
  }

  const char* name;
  std::size_t index;
};

/// A count above this is taken for a negative or an unset one, and its array is not touched.
inline constexpr std::size_t max_count = std::numeric_limits<std::int32_t>::max();

template <class T>
T& required(T* pointer, Argument argument) {
  expect(pointer != nullptr, argument, " is NULL");
  return *pointer;
}

inline std::string_view text_of(const char* text, Argument argument) {
  return &required(text, argument);
}

inline void check_count(std::size_t count, Argument argument) {
  expect(count <= max_count, argument, " cannot have ", count, " entries");
}

template <class T>
std::span<T> array_of(T* entries, std::size_t count, Argument argument) {
  check_count(count, argument);
  expect(entries != nullptr || count == 0, argument, " is NULL");
  return {entries, count};
}

inline std::span<const std::byte> bytes_of(const void* data, std::size_t size, Argument argument) {
  expect(data != nullptr || size == 0, argument, " is NULL");
  expect(size <= std::size_t{std::numeric_limits<std::ptrdiff_t>::max()}, argument, " cannot have ",
         size, " bytes");
  return {static_cast<const std::byte*>(data), size};
}

/// Kernels would take any other byte for a number that no bool has.
inline void check_bools(DType dtype, const void* data, std::size_t size, Argument argument) {
  if (dtype == DType::boolean) {
    expect(std::ranges::all_of(bytes_of(data, size, argument),
                               [](std::byte flag) { return flag <= std::byte{1}; }),
           "a bool must be 0 or 1, but ", argument, " holds another byte");
  }
}

inline Dims dims_of(std::int32_t rank, const std::int64_t* dims, Argument argument) {
  constexpr std::int32_t max_rank = 64;
  expect(rank >= 0 && rank <= max_rank, "a rank is from 0 to ", max_rank, ", but ", rank,
         " is given");
  const Dims shape = array_of(dims, static_cast<std::size_t>(rank), argument);
  if (!is_known(shape)) {
    refuse("the shape ", list_text(shape), " has a negative size");
  }
  return shape;
}

inline void check_index(std::size_t index, std::size_t count, const char* plural) {
  expect(index < count, "index ", index, " is out of range for ", count, " ", plural);
}

template <class List>
const auto& entry_at(const List& list, std::size_t index, const char* plural) {
  check_index(index, list.size(), plural);
  return list[index];
}

}  // namespace opdock::c_api
