// A block of rows stays in the cache while the panels stream past it. The int32 accumulators of a
// few tiles wait in L1, where the epilogue reads them.
#include "int8_gemm.hpp"

#include <algorithm>
#include <array>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu::quantized {
namespace {

constexpr Index max_block_tiles = 22;
/// Fewer would not repay reading the weights once for each thread.
constexpr Index min_block_tiles = 6;
constexpr Index tiles_per_epilogue = 4;
/// Steps of one row of a panel that are worth a task of their own.
constexpr Index min_task_steps = 2048;

/// Some rows of the GEMM, on one thread.
class RowBlock {
 public:
  RowBlock(const Int8Gemm& gemm, const PackedInt8Weights& b, const Int8Gemm::Operands& operands)
      : gemm_(gemm), b_(b), operands_(operands), kernels_(*gemm.target.integers) {}

  void locate(Index first, Index count) {
    first_ = first;
    count_ = count;
    gemm_.rows.offsets(first, count, offsets_.data());
    // The depthwise microkernel always computes a whole tile.
    std::fill_n(offsets_.begin() + count, max_tile_rows, offsets_[count - 1]);
    if (operands_.epilogue.residual != nullptr) {
      gemm_.residual_rows.offsets(first, count, residual_offsets_.data());
    }
  }

  void multiply(const Int8Panel& panel) {
    constexpr Index cache_line = 64;
    const std::int8_t* weights = b_.weights.data_as<std::int8_t>();
    const Index bytes = b_.steps * panel.vectors * kernels_.lanes * step_depth;
    const Index next = panel.offset + bytes;
    const Index next_end = std::min(next + bytes, b_.weights.size());
    Int8Tile tile{.a = operands_.a + panel.input_offset,
                  .row_offsets = nullptr,
                  .step_offsets = gemm_.step_offsets.data(),
                  .steps = b_.steps,
                  .weights = weights + panel.offset,
                  .repeat_counts = panel.repeat_counts.data(),
                  .repeated_steps = panel.repeated_steps.data(),
                  .repeated_weights = panel.repeated_weights.data(),
                  .sums = sums_.data(),
                  .prefetch = weights + next,
                  .prefetch_step = 0};
    // The microkernel calls share the prefetching of the next panel.
    const Index tiles = divide_rounding_up(count_, kernels_.tile_rows);
    tile.prefetch_step = std::min((next_end - next) / (tiles * b_.steps), cache_line);
    for (Index row = 0, waiting = 0; row < count_;) {
      const Index height = std::min(kernels_.tile_rows, count_ - row);
      tile.row_offsets = offsets_.data() + row;
      tile.sums = sums_.data() + (waiting * sums_stride);
      (b_.is_depthwise ? kernels_.depthwise_microkernels
                       : kernels_.microkernels[height - 1])[panel.vectors - 1](tile);
      tile.prefetch += b_.steps * tile.prefetch_step;
      row += height;
      waiting += height;
      if (row == count_ || waiting == tiles_per_epilogue * kernels_.tile_rows) {
        apply_epilogue(panel, row - waiting, waiting);
        waiting = 0;
      }
    }
  }

 private:
  void apply_epilogue(const Int8Panel& panel, Index row, Index rows) const {
    const auto moved = [&](const auto* values) {
      return values != nullptr ? values + panel.first_column : nullptr;
    };
    const Index element_bytes = operands_.result >= OutputKind::int8 ? 1 : 4;
    EpilogueArgs job = operands_.epilogue;
    job.sums = sums_.data();
    job.rows = rows;
    job.columns = panel.columns;
    job.weight_sums = moved(b_.weight_sums.data());
    job.int32_bias = moved(job.int32_bias);
    job.scales = job.has_one_scale ? job.scales : moved(job.scales);
    job.bias = moved(job.bias);
    job.residual = moved(job.residual);
    job.residual_offsets = residual_offsets_.data() + row;
    job.low = operands_.activation.clamp.low;
    job.high = operands_.activation.clamp.high;
    job.output = static_cast<std::byte*>(job.output) +
                 ((((first_ + row) * b_.columns) + panel.first_column) * element_bytes);
    job.output_stride = b_.columns;
    kernels_.epilogues[static_cast<std::size_t>(operands_.result)](job);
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
  Index first_ = 0;
  Index count_ = 0;
  std::array<Index, (max_block_tiles + 1) * max_tile_rows> offsets_;
  std::array<Index, max_block_tiles * max_tile_rows> residual_offsets_;
  alignas(64) std::array<std::int32_t, tiles_per_epilogue * max_tile_rows * sums_stride> sums_;
};

}  // namespace

void Int8Gemm::run(const PackedInt8Weights& b, const Operands& operands, Threads threads) const {
  const Index row_count = element_count(rows.dims);
  const Index tiles = divide_rounding_up(row_count, target.integers->tile_rows);
  const Index panels = std::ssize(b.panels);
  const Index workers = threads.count();
  // A thread with rows of its own finds them in its cache, from the step before.
  Index blocks = divide_rounding_up(tiles, max_block_tiles);
  if (tiles >= min_block_tiles * workers) {
    blocks = divide_rounding_up(blocks, workers) * workers;
  }
  const auto start_of = [&](Index block) {
    return std::min(block * tiles / blocks * target.integers->tile_rows, row_count);
  };
  const Index grain = min_task_steps / (row_count / blocks * (b.steps + 2));
  threads.parallel_for(blocks * panels, grain, [&](Index begin, Index end) {
    RowBlock block(*this, b, operands);
    for (Index task = begin; task < end; ++task) {
      if (task == begin || task % panels == 0) {
        const Index first = start_of(task / panels);
        block.locate(first, start_of((task / panels) + 1) - first);
      }
      block.multiply(b.panels[task % panels]);
    }
  });
}

}  // namespace opdock::cpu::quantized
