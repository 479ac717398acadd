#include "int8_input.hpp"

#include <algorithm>
#include <cstring>

namespace opdock::cpu::quantized {
namespace {

constexpr Index bytes_per_task = 1 << 16;

void copy_flipped(const std::uint8_t* __restrict from, Index count, std::uint8_t flip,
                  std::uint8_t* __restrict to) {
  if (flip == 0) {
    std::copy_n(from, count, to);
    return;
  }
#pragma GCC unroll 4
  for (Index index = 0; index < count; ++index) {
    to[index] = from[index] ^ flip;
  }
}

}  // namespace

Int8Input::Int8Input(const Shape& input, const Shape& before, const Shape& after, std::uint8_t flip,
                     bool reads_beyond)
    : input_(input), padded_(input), before_(Shape::filled(input.size(), 0)), flip_(flip) {
  for (std::size_t axis = 0; axis < before.size(); ++axis) {
    before_[axis + 1] = before[axis];
    padded_[axis + 1] += before[axis] + after[axis];
  }
  is_copied_ = flip != 0 || reads_beyond || padded_ != input_;
}

std::size_t Int8Input::scratch_bytes() const {
  return is_copied_ ? add_dims(element_count(padded_), sums_stride) : 0;
}

const std::uint8_t* Int8Input::prepare(const Call& call, std::uint8_t zero_point) const {
  const auto* input = call.input(0).data_as<std::uint8_t>();
  if (!is_copied_) {
    return input;
  }
  auto* staged = call.scratch().data_as<std::uint8_t>();
  if (padded_ != input_) {
    pad(call, zero_point ^ flip_);
    return staged;
  }
  call.threads().parallel_for(element_count(input_), bytes_per_task, [&](Index begin, Index end) {
    copy_flipped(input + begin, end - begin, flip_, staged + begin);
  });
  return staged;
}

void Int8Input::pad(const Call& call, std::uint8_t border) const {
  const auto* input = call.input(0).data_as<std::uint8_t>();
  auto* staged = call.scratch().data_as<std::uint8_t>();
  const Index size = element_count(padded_);
  if (element_count(input_) == 0) {
    std::memset(staged, border, size);
    return;
  }
  // A line is the last padded axis with its channels. Each is followed by the border up to the
  // next.
  const std::size_t outer = input_.size() - 2;
  const Shape strides = strides_of(padded_);
  const Shape line_dims = input_.slice(0, outer);
  const Index lines = element_count(line_dims);
  const Index length = input_[outer] * input_.back();
  Index corner = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    corner += before_[axis] * strides[axis];
  }
  const auto start_of = [&](Index line) {
    return line < lines ? corner + offset_of(line, line_dims, strides) : size;
  };
  std::memset(staged, border, corner);
  call.threads().parallel_for(lines, bytes_per_task / length, [&](Index begin, Index end) {
    for (Index line = begin, start = start_of(begin); line < end; ++line) {
      const Index next = start_of(line + 1);
      copy_flipped(input + (line * length), length, flip_, staged + start);
      std::memset(staged + start + length, border, next - start - length);
      start = next;
    }
  });
}

}  // namespace opdock::cpu::quantized
