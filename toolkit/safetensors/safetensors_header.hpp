// The JSON header of a safetensors file, which says where each tensor lies in the bytes after it.
#pragma once

#include <cstdint>
#include <opdock/weights.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::toolkit {

struct StoredWeight {
  std::string name;
  DType dtype = DType::unknown;
  Shape shape = {};
  /// In bytes from the end of the header.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

struct WeightsHeader {
  /// In the order of their data, each starting where the one before ends.
  std::vector<StoredWeight> weights;
  WeightsMetadata metadata;
};

/// Fails unless the tensors fill exactly `data_size` bytes.
WeightsHeader parse_weights_header(std::string_view text, std::uint64_t data_size);

std::string format_weights_header(const WeightsHeader& header);

}  // namespace opdock::toolkit
