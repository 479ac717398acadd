// The input of an int8 layer, in the form that its kernel reads. It is copied only if it needs
// padding, quantising, the other signedness, or room after its end for a read of whole steps or
// vectors. Each task then copies the part that it is about to read, which stays in its own cache.
#pragma once

#include <opdock/kernel.hpp>
#include <optional>

#include "gemm/gemm.hpp"
#include "quantized/microkernels/kernels.hpp"

namespace opdock::cpu::quantized {

/// How an input's elements become the bytes that a kernel reads.
struct ByteConversion {
  const QuantizedKernels* kernels;
  std::uint8_t flip = 0;
  /// For an input of float32. The flip follows it.
  std::optional<QuantParams> quantization = {};
};

class Int8Input {
 public:
  /// Axis i of `input` has stride strides[i], and the last two are dense. `before` and `after` have
  /// an entry for each axis between the first and the last, or none.
  Int8Input(const Shape& input, const Shape& strides, const Shape& before, const Shape& after,
            ByteConversion conversion, bool reads_beyond);

  /// Of what the kernel reads, which is dense.
  const Shape& shape() const { return padded_; }
  /// Tells it that each row of the kernel reads from its offset to `reach` bytes beyond, and
  /// whether those offsets rise. Only then do tasks make their own copies.
  void set_reach(Index reach, bool offsets_rise);
  std::size_t scratch_bytes() const;

  /// One call's input.
  struct Source {
    const Int8Input* layout;
    /// What the kernel reads, unless tasks copy it.
    const std::byte* data;
    std::uint8_t border;
  };
  /// The border gets `zero_point`, as the input would store it.
  Source prepare(const Call& call, std::uint8_t zero_point) const;

  /// One task's view of the input.
  class Reader {
   public:
    /// The task's rows end before `end_row`.
    Reader(const Source& source, const RowLayout& rows, Index end_row);
    /// Gives what some rows' offsets refer to, and may change them for that. It outdates the last.
    const std::uint8_t* locate(Index first_row, Index count, Index* offsets);

   private:
    const Source& source_;
    const RowLayout& rows_;
    Index last_offset_ = 0;
    Index begin_ = 0;
    Index end_ = 0;
    std::uint8_t* copy_ = nullptr;
  };

 private:
  enum class Copy : std::uint8_t { none, whole, by_task };

  /// Writes the bytes from `begin` to `end` of the padded input.
  void fill(const Source& source, Index begin, Index end, std::uint8_t* to) const;
  /// Where a line begins in the input, or nothing if it is all border.
  std::optional<Index> start_of(Index line) const;

  ByteConversion conversion_;
  Shape input_;
  Shape strides_;
  Shape padded_;
  Shape before_;
  /// A line is the last padded axis with its channels, or all of an input that is only converted.
  std::size_t line_axis_ = 0;
  Index reach_ = 0;
  Copy copy_;
};

}  // namespace opdock::cpu::quantized
