// Reading numbers and runs of bytes from the front of a buffer, without passing its end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <opdock/error.hpp>
#include <string_view>

namespace opdock::tensorflow_import {

class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  std::string_view take(std::uint64_t size) {
    require(size <= rest_.size(), "it is too short: ", size, " bytes are needed where ",
            rest_.size(), " are left");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  /// A little-endian number of up to 4 bytes.
  std::uint32_t fixed(std::size_t size) {
    std::uint32_t number = 0;
    std::memcpy(&number, take(size).data(), size);
    return number;
  }

  std::uint64_t varint() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed(1);
      number |= (byte & 0x7FU) << shift;
      if (byte < 0x80) {
        return number;
      }
    }
    fail("it holds a number of more than 64 bits");
  }

 private:
  std::string_view rest_;
};

}  // namespace opdock::tensorflow_import
