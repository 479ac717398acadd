// The names in a model's file.
#pragma once

#include <opdock/error.hpp>
#include <string_view>

namespace opdock::importing {

/// Names cross the ABI as C strings, where this one would turn into another.
inline void refuse_nul(std::string_view name) {
  require(name.find('\0') == std::string_view::npos, "a name holds a NUL byte, after: ", name);
}

}  // namespace opdock::importing
