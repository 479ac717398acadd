// Preparing the elements of a string tensor for parsing.
#pragma once

#include <algorithm>
#include <string_view>

namespace opdock {

inline constexpr std::string_view ascii_whitespace = " \t\n\v\f\r";

/// The text without these characters at either end.
inline std::string_view trim(std::string_view text, std::string_view blanks = ascii_whitespace) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Drops the leading plus sign of a number, which std::from_chars refuses.
inline std::string_view without_plus_sign(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

}  // namespace opdock
