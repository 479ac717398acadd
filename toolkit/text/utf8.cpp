#include "utf8.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <opdock/error.hpp>

namespace opdock {
namespace {

/// glibc's WCHAR_T, unlike its UTF-32, needs no module to be loaded, but it goes beyond Unicode.
bool is_unicode(std::u32string_view code_points) {
  return std::ranges::all_of(code_points, [](char32_t point) { return point <= 0x10FFFF; });
}

/// Nothing if the text is invalid. No character takes more than four bytes in either encoding.
template <class To, class From>
std::optional<std::basic_string<To>> transcode(std::basic_string_view<From> text, const char* to,
                                               const char* from) {
  using Converter = std::unique_ptr<void, int (*)(iconv_t)>;
  thread_local const Converter converter = [&] {
    iconv_t opened = iconv_open(to, from);
    require(reinterpret_cast<std::intptr_t>(opened) != -1, ErrorCode::internal,
            "iconv cannot convert to ", to);
    return Converter(opened, iconv_close);
  }();
  std::basic_string<To> result(text.size() * 4 / sizeof(To), 0);
  auto* source = reinterpret_cast<char*>(const_cast<From*>(text.data()));
  auto* target = reinterpret_cast<char*>(result.data());
  std::size_t unread = text.size() * sizeof(From);
  std::size_t room = result.size() * sizeof(To);
  if (iconv(converter.get(), &source, &unread, &target, &room) != 0) {
    return std::nullopt;
  }
  return result.substr(0, result.size() - (room / sizeof(To)));
}

}  // namespace

std::string encode_utf8(std::u32string_view code_points) {
  const std::optional<std::string> bytes = transcode<char>(code_points, "UTF-8", "WCHAR_T");
  require(bytes && is_unicode(code_points), "a string holds a value that is no Unicode character");
  return *bytes;
}

std::optional<std::u32string> decode_utf8(std::string_view bytes) {
  std::optional<std::u32string> code_points = transcode<char32_t>(bytes, "WCHAR_T", "UTF-8");
  return code_points && is_unicode(*code_points) ? code_points : std::nullopt;
}

}  // namespace opdock
