// Between UTF-8, which names and string tensors hold, and code points.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace opdock {

/// Fails on a value that is no Unicode character.
std::string encode_utf8(std::u32string_view code_points);

/// Nothing if the bytes are not UTF-8.
std::optional<std::u32string> decode_utf8(std::string_view bytes);

}  // namespace opdock
