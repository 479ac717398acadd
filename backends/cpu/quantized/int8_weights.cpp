#include "int8_weights.hpp"

#include <algorithm>
#include <cstring>
#include <opdock/shapes/sizes.hpp>
#include <span>

#include "gemm/weight_memory.hpp"

namespace opdock::cpu::quantized {
namespace {

/// Loops over lanes have this fixed length, so that they vectorise.
constexpr Index max_lanes = sums_stride / max_tile_vectors;
template <class T>
using PerLane = std::array<T, max_lanes>;
using StepWeights = std::array<PerLane<std::int16_t>, step_depth>;

/// Moves as much of each weight as is safe to `packed`, and tells whether anything is left.
bool take_safe_part(StepWeights& weights, const QuantizedKernels& kernels, std::int8_t* packed) {
  using Short = std::int16_t;
  const auto limit = static_cast<Short>(kernels.pair_limit);
  const auto take = [limit](Short& weight, Short partner) {
    const Short lowest = std::max<Short>(-largest_weight, -limit - partner);
    const Short highest = std::min<Short>(largest_weight, limit - partner);
    const Short part = std::min(std::max(weight, lowest), highest);
    weight -= part;
    return part;
  };
  PerLane<std::array<std::int8_t, step_depth>> parts;
  Short left = 0;
  for (Index lane = 0; lane < max_lanes; ++lane) {
#pragma GCC unroll 2
    for (Index depth = 0; depth < step_depth; depth += 2) {
      const Short first = take(weights[depth][lane], 0);
      parts[lane][depth] = static_cast<std::int8_t>(first);
      parts[lane][depth + 1] = static_cast<std::int8_t>(take(weights[depth + 1][lane], first));
      left |= weights[depth][lane] | weights[depth + 1][lane];
    }
  }
  std::memcpy(packed, parts.data(), step_depth * kernels.lanes);
  return left != 0;
}

/// Reads one vector of columns less their zero points, and adds them up.
class ColumnReader {
 public:
  ColumnReader(const Int8Matrix& matrix, std::span<const std::int16_t> zero_points, Index first,
               Index count)
      : matrix_(matrix),
        values_(matrix.values.data_as<std::uint8_t>() + (first * matrix.column_stride)),
        count_(count),
        flip_(matrix.values.dtype() == DType::int8 ? 128 : 0) {
    // The lanes beyond `count` read the byte 0, which must come out as no weight.
    zeros_.fill(flip_);
    for (Index lane = 0; lane < count && !zero_points.empty(); ++lane) {
      zeros_[lane] += zero_points[zero_points.size() == 1 ? 0 : first + lane];
    }
  }

  const PerLane<std::int32_t>& sums() const { return sums_; }

  StepWeights read(Index step) {
    StepWeights weights{};
    for (Index depth = 0; depth < step_depth; ++depth) {
      const Index place = matrix_.places[(step * step_depth) + depth];
      if (place != Int8Matrix::no_weight) {
        const PerLane<std::uint8_t> bytes = bytes_at(place);
        for (Index lane = 0; lane < max_lanes; ++lane) {
          weights[depth][lane] = static_cast<std::int16_t>((bytes[lane] ^ flip_) - zeros_[lane]);
          sums_[lane] += weights[depth][lane];
        }
      }
    }
    return weights;
  }

 private:
  PerLane<std::uint8_t> bytes_at(Index place) const {
    const Index stride = matrix_.column_stride;
    PerLane<std::uint8_t> bytes{};
    if (stride == 1 && count_ == max_lanes) {
      std::memcpy(bytes.data(), values_ + place, max_lanes);
      return bytes;
    }
#pragma GCC unroll 8
    for (Index lane = 0; lane < count_; ++lane) {
      bytes[lane] = values_[place + (lane * stride)];
    }
    return bytes;
  }

  const Int8Matrix& matrix_;
  const std::uint8_t* values_;
  Index count_;
  std::uint8_t flip_;
  PerLane<std::int16_t> zeros_;
  PerLane<std::int32_t> sums_{};
};

void pack_int8_panel(const Int8Matrix& matrix, std::span<const std::int16_t> zero_points,
                     const QuantizedKernels& kernels, Int8Panel& panel, PackedInt8Weights& packed) {
  const Index vector_bytes = step_depth * kernels.lanes;
  std::int8_t* to = packed.weights.data<std::int8_t>() + panel.offset;
  for (Index vector = 0; vector < panel.vectors; ++vector) {
    const Index first = panel.first_column + (vector * kernels.lanes);
    const Index count = std::min(kernels.lanes, panel.first_column + panel.columns - first);
    ColumnReader reader(matrix, zero_points, first, count);
    for (Index step = 0; step < packed.steps; ++step) {
      StepWeights weights = reader.read(step);
      std::int8_t* place = to + (((step * panel.vectors) + vector) * vector_bytes);
      while (take_safe_part(weights, kernels, place)) {
        ++panel.repeat_counts[vector];
        panel.repeated_steps.push_back(static_cast<std::int32_t>(step));
        panel.repeated_weights.resize(panel.repeated_steps.size() * vector_bytes);
        place = &*(panel.repeated_weights.end() - vector_bytes);
      }
    }
    std::copy_n(reader.sums().begin(), count, packed.weight_sums.begin() + first);
  }
  panel.repeated_weights.shrink_to_fit();
}

/// Appends the panel to `bytes`, and all its steps again for as long as any has a remainder.
/// `channels` has the steps of one vector of channels after another.
void pack_depthwise_panel(const std::vector<StepWeights>& channels, const QuantizedKernels& kernels,
                          const PackedInt8Weights& packed, Int8Panel& panel,
                          std::vector<std::int8_t>& bytes) {
  const Index lanes = kernels.lanes;
  std::vector<StepWeights> vectors(packed.steps * panel.vectors);
  for (Index place = 0; place < panel.vectors * lanes; ++place) {
    const Index column = depthwise_column(place / lanes, place % lanes);
    const Index channel = (panel.first_column + column) % packed.channels;
    for (Index tap = 0; column < panel.columns && tap < packed.steps * step_depth; ++tap) {
      const Index step = tap / step_depth;
      vectors[(step * panel.vectors) + (place / lanes)][tap % step_depth][place % lanes] =
          channels[(channel / lanes * packed.steps) + step][tap % step_depth][channel % lanes];
    }
  }
  panel.offset = std::ssize(bytes);
  for (bool has_remainder = true; has_remainder; panel.steps += packed.steps) {
    has_remainder = false;
    for (StepWeights& weights : vectors) {
      bytes.resize(bytes.size() + (step_depth * lanes));
      has_remainder |= take_safe_part(weights, kernels, &*(bytes.end() - (step_depth * lanes)));
    }
  }
}

void pack_depthwise(const Int8Matrix& matrix, std::span<const std::int16_t> zero_points,
                    const QuantizedKernels& kernels, PackedInt8Weights& packed) {
  std::vector<StepWeights> channels;
  for (Index first = 0; first < packed.channels; first += kernels.lanes) {
    const Index count = std::min(kernels.lanes, packed.channels - first);
    ColumnReader reader(matrix, zero_points, first, count);
    for (Index step = 0; step < packed.steps; ++step) {
      channels.push_back(reader.read(step));
    }
    std::copy_n(reader.sums().begin(), count, packed.weight_sums.begin() + first);
  }
  const Index width = step_depth * kernels.lanes;
  std::vector<std::int8_t> bytes;
  for (Index first = 0; first < packed.columns; first += width) {
    Int8Panel panel{first, std::min(width, packed.columns - first), step_depth, first, 0, 0};
    pack_depthwise_panel(channels, kernels, packed, panel, bytes);
    packed.max_steps = std::max(packed.max_steps, panel.steps);
    packed.panels.push_back(panel);
  }
  packed.bytes = std::ssize(bytes);
  packed.weights = Tensor::of(bytes);
}

/// The panels of a group are as equal as can be, since a narrow tile is slower.
void add_dense_panels(Index groups, Index group_inputs, const QuantizedKernels& kernels,
                      PackedInt8Weights& packed) {
  const Index group_columns = packed.columns / groups;
  for (Index group = 0; group < groups; ++group) {
    for (Index first = 0; first < group_columns; first += packed.panels.back().columns) {
      const Index left = divide_rounding_up(group_columns - first, kernels.lanes);
      const Index panels_left = divide_rounding_up(left, kernels.tile_vectors);
      const Index vectors =
          panels_left > 2 ? kernels.tile_vectors : divide_rounding_up(left, panels_left);
      packed.panels.push_back({(group * group_columns) + first,
                               std::min(vectors * kernels.lanes, group_columns - first), vectors,
                               group * group_inputs, packed.bytes, packed.max_steps});
      packed.bytes += packed.max_steps * vectors * kernels.lanes * step_depth;
    }
  }
}

void pack_dense(const Int8Matrix& matrix, std::span<const std::int16_t> zero_points,
                const QuantizedKernels& kernels, PackedInt8Weights& packed, Threads threads) {
  add_dense_panels(matrix.groups, matrix.group_inputs, kernels, packed);
  packed.weights = allocate_weights(DType::int8, packed.bytes);
  threads.parallel_for(
      std::ssize(packed.panels), grain_for(packed.bytes / std::ssize(packed.panels)),
      [&](Index begin, Index end) {
        for (Index panel = begin; panel < end; ++panel) {
          pack_int8_panel(matrix, zero_points, kernels, packed.panels[panel], packed);
        }
      });
}

}  // namespace

PackedInt8Weights::PackedInt8Weights(const Int8Matrix& matrix, const QuantizedKernels& kernels,
                                     Threads threads)
    : steps(std::ssize(matrix.places) / step_depth),
      channels(matrix.columns),
      columns(matrix.columns * matrix.pixels),
      is_depthwise(matrix.is_depthwise),
      max_steps(steps),
      weight_sums(matrix.columns) {
  const auto zero_points = matrix.zero_points ? matrix.zero_points.to_vector<std::int16_t>()
                                              : std::vector<std::int16_t>();
  if (is_depthwise) {
    pack_depthwise(matrix, zero_points, kernels, *this);
  } else {
    pack_dense(matrix, zero_points, kernels, *this, threads);
  }
  weights = weights.shared();
}

PackedInt8Weights::PackedInt8Weights(Index depth, Index channel_count, Index passes,
                                     const QuantizedKernels& kernels)
    : steps(std::max<Index>(divide_rounding_up(depth, step_depth), 1)),
      channels(channel_count),
      columns(channel_count),
      is_depthwise(false),
      max_steps(steps * passes) {
  add_dense_panels(1, 0, kernels, *this);
}

}  // namespace opdock::cpu::quantized
