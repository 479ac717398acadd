// Telling what arrives in the place of a file whose download went wrong.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace opdock::importing {

/// How much of a file's start is enough to tell.
inline constexpr std::size_t telling_size = 256;

inline bool is_web_page(std::string_view bytes) {
  constexpr std::array<std::string_view, 7> openings{"<!doctype", "<html",   "<?xml", "<head",
                                                     "<body",     "<script", "<!-- "};
  std::string start(bytes.substr(0, telling_size));
  start.erase(0, start.find_first_not_of(" \t\r\n\xEF\xBB\xBF"));
  for (char& letter : start) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return std::ranges::any_of(openings,
                             [&](std::string_view opening) { return start.starts_with(opening); });
}

/// "a Git LFS pointer; ..." and what to do about it, or nothing.
inline std::string_view describe_failed_download(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer; fetch the file itself with `git lfs pull`";
  }
  if (is_web_page(bytes)) {
    return "a web page (HTML); download the file itself, not the page that shows it";
  }
  return {};
}

}  // namespace opdock::importing
