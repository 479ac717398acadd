// A block of rows stays in the cache while the panels stream past it. The microkernel requantises
// in registers. For any other output, the int32 accumulators of a few tiles wait in L1, where the
// epilogue reads them. Tables and an int8 residual are applied to the block's bytes in the end.
#include "int8_gemm.hpp"

#include <algorithm>
#include <array>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu::quantized {
namespace {

/// A block has about `block_bytes` of inputs and outputs, within these limits.
constexpr Index block_bytes = 24 << 10;
constexpr Index usual_block_tiles = 22;
constexpr Index max_block_tiles = 88;
/// Fewer would not repay reading the weights once for each thread, unless those are small.
constexpr Index min_block_tiles = 6;
constexpr Index small_weight_bytes = 384 << 10;
constexpr Index tiles_per_epilogue = 4;
/// Steps of one row of a panel that are worth a task of their own.
constexpr Index min_task_steps = 2048;

/// Some rows of the GEMM, on one thread.
class RowBlock {
 public:
  RowBlock(const Int8Gemm& gemm, const PackedInt8Weights& b, const Int8Gemm::Operands& operands,
           Index end_row)
      : gemm_(gemm),
        b_(b),
        operands_(operands),
        kernels_(*gemm.target.integers),
        reader_(operands.a, gemm.rows, end_row) {}

  void locate(Index matrix, Index first, Index count) {
    matrix_ = matrix;
    first_ = first;
    count_ = count;
    a_ = reader_.locate(first, count, offsets_.data());
    // The depthwise microkernel always computes a whole tile.
    std::fill_n(offsets_.begin() + count, max_tile_rows, offsets_[count - 1]);
    if (operands_.epilogue.residual != nullptr) {
      gemm_.residual_rows.offsets(first, count, residual_offsets_.data());
    }
  }

  void multiply(const Int8Panel& panel) {
    const bool has_small_scales = load_columns(panel);
    Int8Tiles job = tiles_of(panel);
    if (operands_.result == OutputKind::scaled_int8 && has_small_scales) {
      compute(panel, job, 0, count_);
      return;
    }
    job.sums = sums_.data();
    const Index most = tiles_per_epilogue * kernels_.tile_rows;
    for (Index row = 0; row < count_; row += most) {
      compute(panel, job, row, std::min(most, count_ - row));
      apply_epilogue(panel, row, std::min(most, count_ - row));
    }
  }

  /// Applies the ByteEpilogue to these columns.
  void finish_bytes(Index first_column, Index columns) {
    const ByteEpilogue& epilogue = *operands_.bytes;
    std::uint8_t* const start = bytes_at(0, first_column);
    const bool is_dense = columns == b_.columns;
    const ByteRows rows{start,
                        b_.columns,
                        start,
                        b_.columns,
                        is_dense ? 1 : count_,
                        is_dense ? count_ * columns : columns};
    if (epilogue.first_table) {
      kernels_.look_up(rows, *epilogue.first_table);
    }
    if (const auto& arithmetic = epilogue.with_residual) {
      Index* const offsets = residual_offsets_.data();
      gemm_.byte_residual_rows.offsets(first_, count_, offsets);
      for (Index row = 0, next = 1; row < count_; row = next++) {
        while (is_dense && next < count_ && offsets[next] == offsets[next - 1] + columns) {
          ++next;
        }
        std::uint8_t* const own = bytes_at(row, first_column);
        kernels_.combine[static_cast<std::size_t>(arithmetic->op)](
            own, operands_.byte_residual + offsets[row] + first_column, (next - row) * columns,
            *arithmetic, own);
      }
    }
    if (epilogue.last_table) {
      kernels_.look_up(rows, *epilogue.last_table);
    }
  }

 private:
  std::uint8_t* bytes_at(Index row, Index column) const {
    return static_cast<std::uint8_t*>(operands_.epilogue.output) + ((first_ + row) * b_.columns) +
           column;
  }

  bool load_columns(const Int8Panel& panel) {
    ColumnSources sources = operands_.columns;
    sources.weight_sums += matrix_ * b_.channels;
    bool has_small_scales = true;
    for (Index done = 0, count = 0; done < panel.columns; done += count) {
      const Index channel = (panel.first_column + done) % b_.channels;
      count = std::min(panel.columns - done, b_.channels - channel);
      has_small_scales &= kernels_.load_columns(sources, channel, count, params_, done);
    }
    return has_small_scales;
  }

  Int8Tiles tiles_of(const Int8Panel& panel) const {
    constexpr Index cache_line = 64;
    const std::int8_t* weights = operands_.weights + (matrix_ * b_.bytes);
    const Index bytes = panel.steps * panel.vectors * kernels_.lanes * step_depth;
    const Index next = panel.offset + bytes;
    const Index next_end = std::min(next + bytes, b_.bytes);
    // The block's tiles share the prefetching of the next panel.
    const Index all_steps = divide_rounding_up(count_, kernels_.tile_rows) * panel.steps;
    return {.a = a_ + panel.input_offset,
            .row_offsets = nullptr,
            .rows = 0,
            .step_offsets = gemm_.step_offsets.data(),
            .steps = panel.steps,
            .weights = weights + panel.offset,
            .repeat_counts = panel.repeat_counts.data(),
            .repeated_steps = panel.repeated_steps.empty() ? nullptr : panel.repeated_steps.data(),
            .repeated_weights = panel.repeated_weights.data(),
            .params = &params_,
            .sums = nullptr,
            .bytes = nullptr,
            .bytes_stride = b_.columns,
            .columns = panel.columns,
            .zero_point = operands_.epilogue.params.zero_point,
            .flip = operands_.epilogue.params.flip,
            .prefetch = weights + next,
            .prefetch_step = std::min(divide_rounding_up(next_end - next, all_steps), cache_line)};
  }

  /// Whole tiles, and then a shorter one.
  void compute(const Int8Panel& panel, Int8Tiles& job, Index first, Index count) {
    for (Index done = 0; done < count; done += job.rows) {
      const Index height = std::min(kernels_.tile_rows, count - done);
      job.rows = b_.is_depthwise ? count : (count - done) / height * height;
      job.row_offsets = offsets_.data() + first + done;
      if (job.sums != nullptr) {
        job.sums = sums_.data() + (done * sums_stride);
      } else {
        job.bytes = bytes_at(first + done, panel.first_column);
      }
      (b_.is_depthwise ? kernels_.depthwise_microkernel
                       : kernels_.microkernels[height - 1][panel.vectors - 1])(job);
      job.prefetch += job.rows / height * job.steps * job.prefetch_step;
    }
  }

  void apply_epilogue(const Int8Panel& panel, Index row, Index rows) {
    const auto moved = [&](const auto* values) {
      return values != nullptr ? values + panel.first_column : nullptr;
    };
    const Index element_bytes = operands_.result >= OutputKind::int8 ? 1 : 4;
    EpilogueArgs job = operands_.epilogue;
    job.sums = sums_.data();
    job.rows = rows;
    job.columns = panel.columns;
    job.scales = params_.scales.data();
    job.bias = moved(job.bias);
    job.residual = moved(job.residual);
    job.residual_offsets = residual_offsets_.data() + row;
    job.low = operands_.activation.clamp.low;
    job.high = operands_.activation.clamp.high;
    job.output = static_cast<std::byte*>(job.output) +
                 ((((first_ + row) * b_.columns) + panel.first_column) * element_bytes);
    job.output_stride = b_.columns;
    kernels_.epilogues[static_cast<std::size_t>(std::min(operands_.result, OutputKind::int8))](job);
    if (operands_.activation.function) {
      std::array<Index, tiles_per_epilogue * max_tile_rows> starts;
      RowLayout{{rows}, {b_.columns}}.offsets(0, rows, starts.data());
      operands_.activation.apply_function(*gemm_.target.floats, static_cast<float*>(job.output),
                                          starts.data(), rows, panel.columns);
    }
  }

  const Int8Gemm& gemm_;
  const PackedInt8Weights& b_;
  const Int8Gemm::Operands& operands_;
  const QuantizedKernels& kernels_;
  Int8Input::Reader reader_;
  const std::uint8_t* a_ = nullptr;
  Index matrix_ = 0;
  Index first_ = 0;
  Index count_ = 0;
  std::array<Index, (max_block_tiles + 1) * max_tile_rows> offsets_;
  std::array<Index, max_block_tiles * max_tile_rows> residual_offsets_;
  ColumnParams params_;
  alignas(64) std::array<std::int32_t, tiles_per_epilogue * max_tile_rows * sums_stride> sums_;
};

}  // namespace

void Int8Gemm::run(const PackedInt8Weights& b, const Operands& operands, Threads threads) const {
  const Index tile_rows = target.integers->tile_rows;
  const Index batches = element_count(matrices.dims);
  const Index batch_rows = element_count(rows.dims) / batches;
  const Index tiles = divide_rounding_up(batch_rows, tile_rows);
  const Index panels = std::ssize(b.panels);
  const Index workers = threads.count();
  const Index tile_bytes = (rows.strides.back() + b.columns) * tile_rows;
  Index blocks = divide_rounding_up(
      tiles, std::clamp(block_bytes / tile_bytes, usual_block_tiles, max_block_tiles));
  // A thread with rows of its own finds them in its cache, from the step before.
  const Index min_tiles = b.bytes <= small_weight_bytes ? 2 : min_block_tiles;
  if (batches == 1 && tiles >= min_tiles * workers) {
    blocks = divide_rounding_up(blocks, workers) * workers;
  }
  const auto start_of = [&](Index block) {
    return (block / blocks * batch_rows) + (block % blocks * tiles / blocks * tile_rows);
  };
  const Index grain = min_task_steps / (batch_rows / blocks * (b.steps + 2));
  threads.parallel_for(batches * blocks * panels, grain, [&](Index begin, Index end) {
    RowBlock block(*this, b, operands, start_of(((end - 1) / panels) + 1));
    for (Index task = begin; task < end;) {
      const Index index = task / panels;
      const Index first = start_of(index);
      block.locate(offset_of(index / blocks, matrices.dims, matrices.strides), first,
                   start_of(index + 1) - first);
      const Index first_column = b.panels[task % panels].first_column;
      Index columns = 0;
      for (; task < std::min(end, (index + 1) * panels); ++task) {
        const Int8Panel& panel = b.panels[task - (index * panels)];
        block.multiply(panel);
        columns += panel.columns;
      }
      if (operands.result >= OutputKind::int8) {
        block.finish_bytes(first_column, columns);
      }
    }
  });
}

}  // namespace opdock::cpu::quantized
