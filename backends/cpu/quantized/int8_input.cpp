#include "int8_input.hpp"

#include <algorithm>
#include <cstring>
#include <opdock/kernels/buffer.hpp>

namespace opdock::cpu::quantized {
namespace {

constexpr Index bytes_per_task = 1 << 16;
/// A task copies this much at a time, and twice the reach so that it repeats at most half.
constexpr Index bytes_per_copy = 16 << 10;
/// With a longer reach, the copy would not stay in L2.
constexpr Index max_task_reach = 128 << 10;

/// The same memory for all of a thread's layers.
std::uint8_t* task_memory(Index bytes) {
  thread_local Buffer<std::uint8_t> memory;
  if (std::ssize(memory) < bytes) {
    memory.assign(bytes, 0);
  }
  return memory.data();
}

}  // namespace

Int8Input::Int8Input(const Shape& input, const Shape& strides, const Shape& before,
                     const Shape& after, ByteConversion conversion, bool reads_beyond)
    : conversion_(conversion),
      input_(input),
      strides_(strides),
      padded_(input),
      before_(Shape::filled(input.size(), 0)) {
  for (std::size_t axis = 0; axis < before.size(); ++axis) {
    before_[axis + 1] = before[axis];
    padded_[axis + 1] += before[axis] + after[axis];
  }
  const bool is_moved = padded_ != input_ || strides != strides_of(input);
  line_axis_ = is_moved ? input.size() - 2 : 0;
  copy_ = is_moved || conversion.flip != 0 || conversion.quantization || reads_beyond ? Copy::whole
                                                                                      : Copy::none;
}

void Int8Input::set_reach(Index reach, bool offsets_rise) {
  reach_ = reach;
  if (copy_ == Copy::whole && offsets_rise && reach <= max_task_reach) {
    copy_ = Copy::by_task;
  }
}

std::size_t Int8Input::scratch_bytes() const {
  return copy_ == Copy::whole ? add_dims(element_count(padded_), max_vector_bytes) : 0;
}

Int8Input::Source Int8Input::prepare(const Call& call, std::uint8_t zero_point) const {
  Source source{this, call.input(0).bytes(),
                static_cast<std::uint8_t>(zero_point ^ conversion_.flip)};
  if (copy_ == Copy::whole) {
    auto* copy = call.scratch().data_as<std::uint8_t>();
    call.threads().parallel_for(
        element_count(padded_), bytes_per_task,
        [&](Index begin, Index end) { fill(source, begin, end, copy + begin); });
    source.data = call.scratch().bytes();
  }
  return source;
}

std::optional<Index> Int8Input::start_of(Index line) const {
  Index start = 0;
  for (std::size_t axis = line_axis_; axis-- > 0; line /= padded_[axis]) {
    const Index position = (line % padded_[axis]) - before_[axis];
    if (position < 0 || position >= input_[axis]) {
      return std::nullopt;
    }
    start += position * strides_[axis];
  }
  return start;
}

void Int8Input::fill(const Source& source, Index begin, Index end, std::uint8_t* to) const {
  const Index pixel = element_count(Dims(input_).subspan(line_axis_ + 1));
  const Index width = padded_[line_axis_] * pixel;
  const Index left = before_[line_axis_] * pixel;
  // The border after one line and before the next is written at once.
  Index written = begin;
  for (Index line = begin / width; line * width < end; ++line) {
    const Index origin = (line * width) + left;
    const Index first = std::max(begin, origin);
    const Index count = std::min(end, origin + (input_[line_axis_] * pixel)) - first;
    const std::optional<Index> start = start_of(line);
    if (!start || count <= 0) {
      continue;
    }
    std::memset(to + (written - begin), source.border, first - written);
    const Index from = *start + first - origin;
    if (std::optional<QuantParams> params = conversion_.quantization) {
      params->flip ^= conversion_.flip;
      conversion_.kernels->quantize(reinterpret_cast<const float*>(source.data) + from, count,
                                    *params, to + (first - begin));
    } else {
      conversion_.kernels->copy_rows({reinterpret_cast<const std::uint8_t*>(source.data) + from, 0,
                                      to + (first - begin), 0, 1, count},
                                     conversion_.flip);
    }
    written = first + count;
  }
  std::memset(to + (written - begin), source.border, end - written);
}

Int8Input::Reader::Reader(const Source& source, const RowLayout& rows, Index end_row)
    : source_(source), rows_(rows) {
  if (source.layout->copy_ == Copy::by_task) {
    last_offset_ = offset_of(end_row - 1, rows.dims, rows.strides);
  }
}

const std::uint8_t* Int8Input::Reader::locate(Index first_row, Index count, Index* offsets) {
  const Int8Input& input = *source_.layout;
  rows_.offsets(first_row, count, offsets);
  if (input.copy_ != Copy::by_task) {
    return reinterpret_cast<const std::uint8_t*>(source_.data);
  }
  if (offsets[count - 1] + input.reach_ > end_) {
    begin_ = offsets[0];
    const Index ahead = std::min(begin_ + bytes_per_copy + input.reach_, last_offset_);
    end_ = std::max(offsets[count - 1], ahead) + input.reach_;
    // Asking for more than is usual means that the memory need not grow with another share of rows.
    const Index size = element_count(input.padded_);
    copy_ = task_memory(std::max(end_ - begin_, std::min(size + step_depth, 4 * max_task_reach)) +
                        max_vector_bytes);
    input.fill(source_, begin_, std::min(end_, size), copy_);
  }
  const Index begin = begin_;
#pragma GCC unroll 4
  for (Index row = 0; row < count; ++row) {
    offsets[row] -= begin;
  }
  return copy_;
}

}  // namespace opdock::cpu::quantized
