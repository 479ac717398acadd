// The CRC with Castagnoli's polynomial.
#pragma once

#include <cstdint>
#include <string_view>

namespace opdock::tensorflow_import {

/// As checkpoints store it: rotated and offset, so that data which holds checksums hashes well.
std::uint32_t stored_checksum(std::string_view bytes);

}  // namespace opdock::tensorflow_import
