// JSON output.
#pragma once

#include <iostream>
#include <nlohmann/json.hpp>
#include <opdock/shape.hpp>
#include <string>
#include <string_view>

#include "text/utf8.hpp"

namespace opdock::cli {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8, which a model's names may hold, become U+FFFD.
inline std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// The characters of a name, with U+FFFD for bytes that are not UTF-8, as in JSON output.
inline std::u32string characters_of(std::string_view text) {
  return decode_utf8(Json::parse(json_text(text)).get<std::string>()).value();
}

inline void print_json(const Json& value) { std::cout << json_text(value); }

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

inline Json shape_json(Dims dims) {
  Json list = Json::array();
  for (const std::int64_t dim : dims) {
    list.push_back(is_known(dim) ? Json(dim) : Json());
  }
  return list;
}

}  // namespace opdock::cli
