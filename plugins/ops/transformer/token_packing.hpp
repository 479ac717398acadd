// The tensors in which the ops of sequence packing tell each other the layout.
#pragma once

#include <cstdint>
#include <opdock/tensor.hpp>

namespace opdock::ops {

/// A token's place in a batch, packed or padded, as the last axis of an int64 tensor. A negative
/// row means none.
struct TokenPlace {
  bool operator==(const TokenPlace&) const = default;

  std::int64_t row;
  std::int64_t column;
};

enum class RowUse : std::uint8_t {
  unpacked,  ///< every token stays where it is
  own,       ///< each sequence has a row of its own
  shared,    ///< a row may hold several sequences
};

/// The shape of a packed batch, as int64 [3].
struct PackedSizes {
  static PackedSizes of(TensorView list) {
    require(list.dtype() == DType::int64 && list.size() == 3, "expected three int64 sizes");
    const auto* numbers = list.data<std::int64_t>();
    require(numbers[0] >= 0 && numbers[1] >= 0 && numbers[2] >= 0 &&
                numbers[2] <= static_cast<std::int64_t>(RowUse::shared),
            "the sizes are not those of a packed batch");
    return {numbers[0], numbers[1], static_cast<RowUse>(numbers[2])};
  }
  void store(TensorView list) const {
    auto* numbers = list.data<std::int64_t>();
    numbers[0] = rows;
    numbers[1] = width;
    numbers[2] = static_cast<std::int64_t>(use);
  }

  std::int64_t rows;
  std::int64_t width;
  RowUse use;
};

}  // namespace opdock::ops
