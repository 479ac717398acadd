// Recognises what a failed download leaves instead of the file: a Git LFS pointer or a web page.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace opdock::importing {

/// describe_failed_download looks at no more than this many bytes at the start of a file.
inline constexpr std::size_t sniff_size = 256;

namespace detail {

inline bool is_web_page(std::string_view bytes) {
  constexpr std::array<std::string_view, 7> openings{"<!doctype", "<html",   "<?xml", "<head",
                                                     "<body",     "<script", "<!-- "};
  std::string start(bytes.substr(0, sniff_size));
  start.erase(0, start.find_first_not_of(" \t\r\n\xEF\xBB\xBF"));
  for (char& letter : start) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return std::ranges::any_of(openings,
                             [&](std::string_view opening) { return start.starts_with(opening); });
}

}  // namespace detail

/// Says what the file is and what to do, in words that follow "it is": "a Git LFS pointer; fetch
/// ...". Returns an empty string for any other file.
inline std::string_view describe_failed_download(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer; fetch the file itself with `git lfs pull`";
  }
  if (detail::is_web_page(bytes)) {
    return "a web page (HTML); download the file itself, not the page that shows it";
  }
  return {};
}

}  // namespace opdock::importing
