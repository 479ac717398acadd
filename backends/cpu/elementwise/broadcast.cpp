// The output's axes are merged wherever every input steps through them evenly, and the last is the
// row. Long rows run one at a time: each input is then an array in place, or one repeated block.
// Short rows run many at a time, from a buffer in L1 into which a broadcast input is spread.
#include "broadcast.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu {
namespace {

/// A tile of short rows is at most this much of each broadcast input.
constexpr Index spread_tile_bytes = chain_chunk * sizeof(float);
/// Rows of whole blocks are long from here, since they have no last block to pad.
constexpr Index long_whole_row = 256;
/// The elements times their cost that are worth a task, and what their loads and stores add to the
/// cost.
constexpr Index elementwise_task_work = 1 << 17;
constexpr Index memory_cost = 3;

struct BroadcastInput {
  const std::byte* element(Index offset) const { return data + (offset * size); }
  BlockOperand array(const std::byte* start) const { return {start, function_block * size}; }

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
  bool has_long_rows() const {
    return dims.size() == 1 || row() >= tile ||
           (row() >= long_whole_row && row() % function_block == 0);
  }

  std::size_t input_count;
  std::array<BroadcastInput, chain_limits.inputs> inputs;
  Shape dims;
  Index tile = chain_chunk;
};

/// Gives one task the tiles of one input. It remembers what it has spread, since that repeats.
class TileReader {
 public:
  void open(const BroadcastLayout& layout, std::size_t index, const ElementwiseKernels& kernels) {
    layout_ = &layout;
    input_ = &layout.inputs[index];
    kernels_ = &kernels;
  }

  BlockOperand read(Index position, Index count, bool is_in_one_row) {
    if (input_->is_whole) {
      return input_->array(input_->element(position));
    }
    if (input_->is_single) {
      return repeated(0);
    }
    if (!is_in_one_row) {
      return input_->array(rows(position, count));
    }
    return is_constant_in_row() ? repeated(offset_at(position))
                                : input_->array(input_->element(offset_at(position)));
  }

 private:
  bool is_constant_in_row() const { return input_->strides.back() == 0; }
  Index offset_at(Index position) const {
    return offset_of(position, layout_->dims, input_->strides);
  }
  /// The rows along the axis before the last form a run, within which the input steps evenly.
  Index run_elements() const { return layout_->dims[layout_->dims.size() - 2] * layout_->row(); }
  Index row_stride() const { return input_->strides[input_->strides.size() - 2]; }

  BlockOperand repeated(Index offset) {
    if (std::exchange(held_offset_, offset) != offset) {
      repeat_each(offset, 1, function_block, buffer_.data());
    }
    return {buffer_.data(), 0};
  }

  void repeat_each(Index offset, Index count, Index times, std::byte* to) const {
    kernels_->repeat_each[std::countr_zero(static_cast<std::size_t>(input_->size))](
        input_->element(offset), count, times, to);
  }

  /// `count` rows of one run, or the first `length` elements from `offset` of one row.
  void spread_rows(Index offset, Index count, Index length, std::byte* to) const {
    if (is_constant_in_row()) {
      const bool varies = row_stride() != 0;
      repeat_each(offset, varies ? count : 1, varies ? length : length * count, to);
    } else if (row_stride() == 0) {
      kernels_->repeat_row(input_->element(offset), length * input_->size, count, to);
    } else {
      std::memcpy(to, input_->element(offset), count * length * input_->size);
    }
  }

  void spread(Index position, Index count) {
    const Index row = layout_->row();
    const Index run = run_elements();
    Index in_run = position % run;
    for (Index done = 0; done < count;) {
      const Index left = std::min(count - done, run - in_run);
      const Index column = done == 0 ? in_run % row : 0;
      const bool is_partial = column != 0 || left < row;
      const Index length = is_partial ? std::min(left, row - column) : row;
      const Index row_count = is_partial ? 1 : left / row;
      spread_rows(offset_at(position + done), row_count, length,
                  buffer_.data() + (done * input_->size));
      done += row_count * length;
      in_run += row_count * length;
      in_run = in_run == run ? 0 : in_run;
    }
  }

  const std::byte* rows(Index position, Index count) {
    const Index run = run_elements();
    const Index in_run = position % run;
    const bool is_in_one_run = in_run + count <= run;
    if (is_in_one_run && !is_constant_in_row() && row_stride() != 0) {
      return input_->element(offset_at(position));
    }
    if (!is_in_one_run || row_stride() != 0) {
      held_offset_ = -1;
      spread(position, count);
      return buffer_.data();
    }
    // One row over and over: a row more than a tile serves wherever a tile starts.
    const Index row = layout_->row();
    const Index column = in_run % row;
    const Index offset = offset_at(position - column);
    if (std::exchange(held_offset_, offset) != offset) {
      spread(position - in_run, std::min(run, layout_->tile + row));
    }
    return buffer_.data() + (column * input_->size);
  }

  alignas(64) std::array<std::byte, (2 * spread_tile_bytes) + repeat_overrun> buffer_;
  const BroadcastLayout* layout_ = nullptr;
  const BroadcastInput* input_ = nullptr;
  const ElementwiseKernels* kernels_ = nullptr;
  Index held_offset_ = -1;
};

void run_tiles(const Chain& chain, const BroadcastLayout& layout, TensorView output, Index position,
               Index end) {
  std::array<TileReader, chain_limits.inputs> readers;
  for (std::size_t index = 0; index < layout.input_count; ++index) {
    readers[index].open(layout, index, chain.kernels());
  }
  const bool by_rows = layout.has_long_rows();
  const auto size = static_cast<Index>(size_of(output.dtype()));
  std::array<BlockOperand, chain_limits.inputs> operands;
  for (Index column = position % layout.row(); position < end; column = 0) {
    const Index count = std::min(end - position, by_rows ? layout.row() - column : layout.tile);
    for (std::size_t index = 0; index < layout.input_count; ++index) {
      operands[index] = readers[index].read(position, count, by_rows);
    }
    chain.run(operands.data(), output.bytes() + (position * size), count);
    position += count;
  }
}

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
                                run_tiles(chain, layout, output, begin * function_block,
                                          std::min(end * function_block, total));
                              });
}

}  // namespace opdock::cpu
