// The checksum of a checkpoint's blocks and tensors.
#pragma once

#include <cstdint>
#include <string_view>

namespace opdock::tensorflow_import {

/// CRC32C as checkpoints store it: rotated and offset, so that data which holds checksums hashes
/// well.
std::uint32_t masked_crc32c(std::string_view bytes);

}  // namespace opdock::tensorflow_import
