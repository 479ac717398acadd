#include "checksum.hpp"

#include <isa-l/crc.h>

#include <bit>

namespace opdock::tensorflow_import {

std::uint32_t masked_crc32c(std::string_view bytes) {
  constexpr std::size_t longest_chunk = std::size_t{1} << 30U;  // ISA-L takes the length as an int
  constexpr std::uint32_t mask_offset = 0xA282EAD8;
  std::uint32_t crc = ~0U;
  while (!bytes.empty()) {
    const std::string_view chunk = bytes.substr(0, longest_chunk);
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(chunk.data())),
                      static_cast<int>(chunk.size()), crc);
    bytes.remove_prefix(chunk.size());
  }
  return std::rotr(~crc, 15) + mask_offset;
}

}  // namespace opdock::tensorflow_import
