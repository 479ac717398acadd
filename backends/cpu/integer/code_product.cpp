// A block of rows stays in cache while the panels stream past it. The sums of a few tiles wait in
// the L1 cache, and become results from there.
#include "code_product.hpp"

#include <algorithm>
#include <array>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu::integer {
namespace {

constexpr Index most_block_tiles = 22;
/// Fewer would not repay reading the weights once for each thread.
constexpr Index least_block_tiles = 6;
constexpr Index tiles_per_finish = 4;
/// Steps of one row of a panel that are worth a task of their own.
constexpr Index least_task_steps = 2048;

/// Some rows of a product, on one thread.
class RowBlock {
 public:
  RowBlock(const CodeProduct& product, const PackedCodes& b, const CodeProduct::Operands& operands)
      : product_(product), b_(b), operands_(operands), kernels_(*product.target.codes) {}

  void locate(Index first, Index count) {
    first_ = first;
    count_ = count;
    product_.rows.offsets(first, count, offsets_.data());
    // A depthwise tile is always whole.
    std::fill_n(offsets_.begin() + count, most_tile_rows, offsets_[count - 1]);
    if (operands_.finish.residual != nullptr) {
      product_.residual_rows.offsets(first, count, residual_offsets_.data());
    }
  }

  void multiply(const CodePanel& panel) {
    constexpr Index cache_line = 64;
    const std::int8_t* weights = b_.weights.data_as<std::int8_t>();
    const Index bytes = b_.steps * panel.vectors * kernels_.lanes * step_depth;
    const Index next = panel.offset + bytes;
    const Index next_end = std::min(next + bytes, b_.weights.size());
    CodeTile tile{.a = operands_.a + panel.input_offset,
                  .row_offsets = nullptr,
                  .step_offsets = product_.step_offsets.data(),
                  .steps = b_.steps,
                  .weights = weights + panel.offset,
                  .repeat_counts = panel.repeat_counts.data(),
                  .repeated_steps = panel.repeated_steps.data(),
                  .repeated_weights = panel.repeated_weights.data(),
                  .sums = sums_.data(),
                  .prefetch = weights + next,
                  .prefetch_step = 0};
    // The tiles share the fetching of the next panel.
    const Index tiles = divide_rounding_up(count_, kernels_.tile_rows);
    tile.prefetch_step = std::min((next_end - next) / (tiles * b_.steps), cache_line);
    for (Index row = 0, waiting = 0; row < count_;) {
      const Index height = std::min(kernels_.tile_rows, count_ - row);
      tile.row_offsets = offsets_.data() + row;
      tile.sums = sums_.data() + (waiting * sums_stride);
      (b_.is_depthwise ? kernels_.depthwise_tiles
                       : kernels_.tiles[height - 1])[panel.vectors - 1](tile);
      tile.prefetch += b_.steps * tile.prefetch_step;
      row += height;
      waiting += height;
      if (row == count_ || waiting == tiles_per_finish * kernels_.tile_rows) {
        finish(panel, row - waiting, waiting);
        waiting = 0;
      }
    }
  }

 private:
  void finish(const CodePanel& panel, Index row, Index rows) const {
    const auto moved = [&](const auto* values) {
      return values != nullptr ? values + panel.first_column : nullptr;
    };
    const Index element_bytes = operands_.result >= Result::codes ? 1 : 4;
    SumRows job = operands_.finish;
    job.sums = sums_.data();
    job.rows = rows;
    job.columns = panel.columns;
    job.weight_sums = moved(b_.weight_sums.data());
    job.sum_bias = moved(job.sum_bias);
    job.scales = job.has_one_scale ? job.scales : moved(job.scales);
    job.bias = moved(job.bias);
    job.residual = moved(job.residual);
    job.residual_offsets = residual_offsets_.data() + row;
    job.low = operands_.activation.clamp.low;
    job.high = operands_.activation.clamp.high;
    job.output = static_cast<std::byte*>(job.output) +
                 ((((first_ + row) * b_.columns) + panel.first_column) * element_bytes);
    job.output_stride = b_.columns;
    kernels_.finish[static_cast<std::size_t>(operands_.result)](job);
    if (operands_.activation.function) {
      std::array<Index, tiles_per_finish * most_tile_rows> starts;
      RowLayout{{rows}, {b_.columns}}.offsets(0, rows, starts.data());
      operands_.activation.apply_function(*product_.target.floats, static_cast<float*>(job.output),
                                          starts.data(), rows, panel.columns);
    }
  }

  const CodeProduct& product_;
  const PackedCodes& b_;
  const CodeProduct::Operands& operands_;
  const CodeKernels& kernels_;
  Index first_ = 0;
  Index count_ = 0;
  std::array<Index, (most_block_tiles + 1) * most_tile_rows> offsets_;
  std::array<Index, most_block_tiles * most_tile_rows> residual_offsets_;
  alignas(64) std::array<std::int32_t, tiles_per_finish * most_tile_rows * sums_stride> sums_;
};

}  // namespace

void CodeProduct::run(const PackedCodes& b, const Operands& operands, Threads threads) const {
  const Index row_count = element_count(rows.dims);
  const Index tiles = divide_rounding_up(row_count, target.codes->tile_rows);
  const Index panels = std::ssize(b.panels);
  const Index workers = threads.count();
  // A thread with rows of its own finds them in its cache, from the step before.
  Index blocks = divide_rounding_up(tiles, most_block_tiles);
  if (tiles >= least_block_tiles * workers) {
    blocks = divide_rounding_up(blocks, workers) * workers;
  }
  const auto start_of = [&](Index block) {
    return std::min(block * tiles / blocks * target.codes->tile_rows, row_count);
  };
  const Index grain = least_task_steps / (row_count / blocks * (b.steps + 2));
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

}  // namespace opdock::cpu::integer
