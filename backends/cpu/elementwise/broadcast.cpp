// The output's axes are merged wherever every input steps through them evenly, and the last is the
// row. Long rows run one at a time: each input is then an array in place, or one repeated block.
// Short rows run many at a time, from a buffer in L1 into which a broadcast input is spread.
#include "broadcast.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu {
namespace {

/// A tile of short rows is at most this much of each broadcast input.
constexpr Index spread_tile_bytes = chain_chunk * sizeof(float);
/// Rows of whole blocks are long from here, since they have no last block to pad.
constexpr Index long_whole_row = 256;
/// And any row is from here, if an input would have to be spread anew for each.
constexpr Index long_spread_row = 512;
/// The elements times their cost that are worth a task, and what their loads and stores add to the
/// cost.
constexpr Index elementwise_task_work = 1 << 17;
constexpr Index memory_cost = 3;

struct BroadcastInput {
  const std::byte* element(Index offset) const { return data + (offset * size); }
  BlockOperand array(const std::byte* start) const { return {start, function_block * size}; }
  bool is_constant_in_row() const { return strides.back() == 0; }
  /// The rows along the axis before the last form a run, within which an input steps evenly.
  Index row_stride() const { return strides[strides.size() - 2]; }

  const std::byte* data;
  Index size;  ///< of an element
  bool is_whole;
  bool is_single;
  Shape strides;
};

struct BroadcastLayout {
  explicit BroadcastLayout(const Call& call) : input_count(call.input_count()) {
    const TensorView output = call.output(0);
    const Index total = output.size();
    bool is_flat = true;
    for (std::size_t index = 0; index < input_count; ++index) {
      const TensorView tensor = call.input(index);
      BroadcastInput& input = inputs[index];
      input.data = tensor.bytes();
      input.size = static_cast<Index>(size_of(tensor.dtype()));
      input.is_whole = tensor.size() == total;
      input.is_single = tensor.size() == 1;
      if (!input.is_whole && !input.is_single) {
        is_flat = false;
        tile = std::min(tile, spread_tile_bytes / input.size);
      }
    }
    if (is_flat) {
      dims.push_back(total);
    } else {
      merge_axes(call);
    }
  }

  void merge_axes(const Call& call) {
    const Dims full_dims = call.output(0).dims();
    std::array<Shape, chain_limits.inputs> full;
    for (std::size_t index = 0; index < input_count; ++index) {
      full[index] = broadcast_strides(call.input(index).dims(), full_dims.size());
    }
    for (std::size_t axis = 0; axis < full_dims.size(); ++axis) {
      if (full_dims[axis] == 1) {
        continue;
      }
      bool merges = !dims.empty();
      for (std::size_t index = 0; merges && index < input_count; ++index) {
        merges = inputs[index].strides.back() == full[index][axis] * full_dims[axis];
      }
      if (!merges) {
        dims.push_back(1);
      }
      dims.back() *= full_dims[axis];
      for (std::size_t index = 0; index < input_count; ++index) {
        inputs[index].strides.resize(dims.size());
        inputs[index].strides.back() = full[index][axis];
      }
    }
  }

  Index row() const { return dims.back(); }
  Index run_rows() const { return dims[dims.size() - 2]; }
  bool has_long_rows() const {
    const auto is_spread_anew = [](const BroadcastInput& input) {
      return input.is_constant_in_row() && input.row_stride() != 0;
    };
    return dims.size() == 1 || row() >= tile ||
           (row() >= long_whole_row && row() % function_block == 0) ||
           (row() >= long_spread_row &&
            std::any_of(inputs.begin(), inputs.begin() + input_count, is_spread_anew));
  }

  std::size_t input_count;
  std::array<BroadcastInput, chain_limits.inputs> inputs;
  Shape dims;
  Index tile = chain_chunk;
};

/// A position in the output, which moves with few divisions.
class OutputCursor {
 public:
  OutputCursor(const Shape& dims, Index position)
      : dims_(dims), index_(Shape::filled(dims.size(), 0)) {
    advance(position);
  }

  void advance(Index count) {
    for (std::size_t axis = dims_.size(); axis-- > 0 && count > 0;) {
      const Index sum = index_[axis] + count;
      const Index size = dims_[axis];
      count = sum < size ? 0 : (sum - size < size ? 1 : sum / size);
      index_[axis] = sum - (count * size);
    }
  }

  Index column() const { return index_.back(); }
  Index row_in_run() const { return index_[index_.size() - 2]; }
  Index offset_in(const BroadcastInput& input) const {
    return std::inner_product(index_.begin(), index_.end(), input.strides.begin(), Index{0});
  }

 private:
  const Shape& dims_;
  Shape index_;
};

/// Runs one task's range of the output.
class TileRunner {
 public:
  TileRunner(const Chain& chain, const BroadcastLayout& layout, TensorView output, Index position)
      : chain_(chain),
        layout_(layout),
        output_(output.bytes()),
        output_size_(static_cast<Index>(size_of(output.dtype()))),
        position_(position),
        cursor_(layout.dims, position) {
    held_offsets_.fill(-1);
  }

  void run_until(Index end) {
    const bool by_rows = layout_.has_long_rows();
    while (position_ < end) {
      const Index count =
          std::min(end - position_, by_rows ? layout_.row() - cursor_.column() : layout_.tile);
      to_spread_.resize(0);
      for (std::size_t index = 0; index < layout_.input_count; ++index) {
        operands_[index] = operand(index, count, by_rows);
      }
      if (to_spread_.empty()) {
        cursor_.advance(count);
      } else {
        spread_and_advance(count);
      }
      chain_.run(operands_.data(), output_ + (position_ * output_size_), count);
      position_ += count;
    }
  }

 private:
  struct alignas(64) SpreadBuffer {
    std::array<std::byte, (2 * spread_tile_bytes) + repeat_overrun> bytes;
  };

  /// A buffer is kept for as long as it is wanted for the same offset.
  bool must_fill(std::size_t index, Index offset) {
    return std::exchange(held_offsets_[index], offset) != offset;
  }

  BlockOperand operand(std::size_t index, Index count, bool is_in_one_row) {
    const BroadcastInput& input = layout_.inputs[index];
    if (input.is_whole) {
      return input.array(input.element(position_));
    }
    if (input.is_single) {
      return repeated_element(index, 0);
    }
    const Index offset = cursor_.offset_in(input);
    if (is_in_one_row) {
      return input.is_constant_in_row() ? repeated_element(index, offset)
                                        : input.array(input.element(offset));
    }
    const Index run_left = (layout_.run_rows() - cursor_.row_in_run()) * layout_.row();
    if (cursor_.column() + count <= run_left) {
      if (input.row_stride() == 0) {
        return input.is_constant_in_row() ? repeated_element(index, offset)
                                          : repeated_row(index, offset - cursor_.column());
      }
      if (!input.is_constant_in_row()) {
        return input.array(input.element(offset));
      }
    }
    held_offsets_[index] = -1;
    to_spread_.push_back(static_cast<Index>(index));
    return input.array(buffers_[index].bytes.data());
  }

  BlockOperand repeated_element(std::size_t index, Index offset) {
    if (must_fill(index, offset)) {
      repeat_each(index, offset, 1, function_block, 0);
    }
    return {buffers_[index].bytes.data(), 0};
  }

  /// A row more than a tile serves wherever a tile starts.
  BlockOperand repeated_row(std::size_t index, Index offset) {
    const Index row = layout_.row();
    if (must_fill(index, offset)) {
      const Index rows = std::min((layout_.tile / row) + 1, layout_.run_rows());
      spread_rows(index, offset, rows, row, 0);
      spread_rows(index, offset, 1, layout_.tile % row, rows * row);
    }
    const BroadcastInput& input = layout_.inputs[index];
    return input.array(buffers_[index].bytes.data() + (cursor_.column() * input.size));
  }

  void repeat_each(std::size_t index, Index offset, Index count, Index times, Index place) {
    const BroadcastInput& input = layout_.inputs[index];
    chain_.kernels().repeat_each[std::countr_zero(static_cast<std::size_t>(input.size))](
        input.element(offset), count, times, buffers_[index].bytes.data() + (place * input.size));
  }

  /// Whole rows of one run, or `length` elements of one row, to this place in the buffer.
  void spread_rows(std::size_t index, Index offset, Index rows, Index length, Index place) {
    const BroadcastInput& input = layout_.inputs[index];
    std::byte* to = buffers_[index].bytes.data() + (place * input.size);
    const bool varies = input.row_stride() != 0;
    if (input.is_constant_in_row()) {
      repeat_each(index, offset, varies ? rows : 1, varies ? length : length * rows, place);
    } else if (varies) {
      std::memcpy(to, input.element(offset), rows * length * input.size);
    } else {
      chain_.kernels().repeat_row(input.element(offset), length * input.size, rows, to);
    }
  }

  void spread_and_advance(Index count) {
    const Index row = layout_.row();
    for (Index done = 0; done < count;) {
      const Index left = count - done;
      const Index length = std::min(left, row - cursor_.column());
      Index rows = length < row ? 1 : layout_.run_rows() - cursor_.row_in_run();
      rows = rows * length <= left ? rows : left / row;
      for (const Index index : to_spread_) {
        spread_rows(index, cursor_.offset_in(layout_.inputs[index]), rows, length, done);
      }
      cursor_.advance(rows * length);
      done += rows * length;
    }
  }

  std::array<SpreadBuffer, chain_limits.inputs> buffers_;
  const Chain& chain_;
  const BroadcastLayout& layout_;
  std::byte* output_;
  Index output_size_;
  Index position_;
  OutputCursor cursor_;
  std::array<Index, chain_limits.inputs> held_offsets_;
  std::array<BlockOperand, chain_limits.inputs> operands_;
  Shape to_spread_;
};

}  // namespace

void run_broadcast(const Chain& chain, const Call& call) {
  const TensorView output = call.output(0);
  const Index total = output.size();
  if (total == 0) {
    return;
  }
  const BroadcastLayout layout(call);
  const Index grain = elementwise_task_work / function_block / (memory_cost + chain.cost());
  call.threads().parallel_for(divide_rounding_up(total, function_block), std::max<Index>(grain, 1),
                              [&](Index begin, Index end) {
                                TileRunner runner(chain, layout, output, begin * function_block);
                                runner.run_until(std::min(end * function_block, total));
                              });
}

}  // namespace opdock::cpu
