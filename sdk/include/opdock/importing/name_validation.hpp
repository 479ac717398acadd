// Validation of the names that an importer reads from a file.
#pragma once

#include <opdock/error.hpp>
#include <string_view>

namespace opdock::importing {

/// Fails if the name holds a NUL byte. Names cross the ABI as C strings, which would cut it short
/// and could turn it into another name.
inline void validate_name(std::string_view name) {
  require(name.find('\0') == std::string_view::npos, "a name holds a NUL byte, after: ", name);
}

}  // namespace opdock::importing
