#include "crc32c.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace opdock::tensorflow_import {
namespace {

constexpr std::array<std::uint32_t, 256> byte_remainders = [] {
  constexpr std::uint32_t reversed_polynomial = 0x82F63B78;
  std::array<std::uint32_t, 256> remainders{};
  for (std::uint32_t byte = 0; byte < remainders.size(); ++byte) {
    std::uint32_t remainder = byte;
    for (int bit = 0; bit < 8; ++bit) {
      remainder = (remainder >> 1U) ^ ((remainder & 1U) * reversed_polynomial);
    }
    remainders[byte] = remainder;
  }
  return remainders;
}();

#ifdef __x86_64__
/// Consumes the whole 8-byte words of `bytes`.
[[gnu::target("sse4.2")]] std::uint32_t extend_by_words(std::uint32_t crc,
                                                        std::string_view& bytes) {
  std::uint64_t word = 0;
  std::string_view rest = bytes;
  for (; rest.size() >= sizeof(word); rest.remove_prefix(sizeof(word))) {
    std::memcpy(&word, rest.data(), sizeof(word));
    crc = __builtin_ia32_crc32di(crc, word);
  }
  bytes = rest;
  return crc;
}
#endif

std::uint32_t crc32c(std::string_view bytes) {
  std::uint32_t crc = ~0U;
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) {
    crc = extend_by_words(crc, bytes);
  }
#endif
  for (const unsigned char byte : bytes) {
    crc = (crc >> 8U) ^ byte_remainders[(crc ^ byte) & 0xFFU];
  }
  return ~crc;
}

}  // namespace

std::uint32_t stored_checksum(std::string_view bytes) {
  constexpr std::uint32_t offset = 0xA282EAD8;
  return std::rotr(crc32c(bytes), 15) + offset;
}

}  // namespace opdock::tensorflow_import
