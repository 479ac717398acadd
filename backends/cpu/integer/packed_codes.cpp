#include "packed_codes.hpp"

#include <algorithm>

#include "../weight_memory.hpp"
#include "common/sizes.hpp"

namespace opdock::cpu::integer {
namespace {

/// The weights of one vector of columns in one step: [column, step_depth].
using StepWeights = std::array<std::int16_t, step_depth * sums_stride / most_tile_vectors>;

/// Moves as much of each weight as is safe to `packed`, and tells whether anything is left.
bool take_safe_part(StepWeights& weights, const CodeKernels& kernels, std::int8_t* packed) {
  using Short = std::int16_t;
  const auto limit = static_cast<Short>(kernels.pair_limit);
  const auto within = [](Short weight, Short below, Short above) {
    return std::min(std::max(weight, static_cast<Short>(-std::min<Short>(below, largest_weight))),
                    std::min<Short>(above, largest_weight));
  };
  const Index count = step_depth * kernels.lanes;
  Short left = 0;
  for (Index index = 0; index < count; index += 2) {
    const Short first = within(weights[index], limit, limit);
    const Short second = within(weights[index + 1], limit + std::min<Short>(first, 0),
                                limit - std::max<Short>(first, 0));
    packed[index] = static_cast<std::int8_t>(first);
    packed[index + 1] = static_cast<std::int8_t>(second);
    weights[index] -= first;
    weights[index + 1] -= second;
    left |= weights[index] | weights[index + 1];
  }
  return left != 0;
}

class PanelPacker {
 public:
  PanelPacker(const CodeMatrix& matrix, const CodeKernels& kernels, PackedCodes& packed)
      : matrix_(matrix),
        kernels_(kernels),
        packed_(packed),
        flip_(matrix.codes.dtype() == DType::int8 ? 128 : 0) {
    if (matrix.zero_points) {
      zero_points_ = matrix.zero_points.to_vector<std::int16_t>();
    }
    zero_points_.resize(matrix.columns, zero_points_.empty() ? 0 : zero_points_.front());
  }

  void pack(CodePanel& panel) const {
    const Index vector_bytes = step_depth * kernels_.lanes;
    std::int8_t* to = packed_.weights.data<std::int8_t>() + panel.offset;
    for (Index vector = 0; vector < panel.vectors; ++vector) {
      const Index before = vector * kernels_.lanes;
      for (Index step = 0; step < packed_.steps; ++step) {
        StepWeights weights = gather(step, panel.first_column + before,
                                     std::min(kernels_.lanes, panel.columns - before));
        std::int8_t* place = to + (((step * panel.vectors) + vector) * vector_bytes);
        while (take_safe_part(weights, kernels_, place)) {
          ++panel.repeat_counts[vector];
          panel.repeated_steps.push_back(static_cast<std::int32_t>(step));
          panel.repeated_weights.resize(panel.repeated_steps.size() * vector_bytes);
          place = &*(panel.repeated_weights.end() - vector_bytes);
        }
      }
    }
    panel.repeated_weights.shrink_to_fit();
  }

 private:
  StepWeights gather(Index step, Index first_column, Index count) const {
    std::array<Index, step_depth> places;
    std::copy_n(&matrix_.places[step * step_depth], step_depth, places.begin());
    const auto* codes = matrix_.codes.data_as<std::uint8_t>();
    StepWeights weights{};
    for (Index lane = 0; lane < count; ++lane) {
      const Index column = first_column + lane;
      const std::uint8_t* own = codes + (column * matrix_.column_stride);
      const int zero = zero_points_[column] + flip_;
      int sum = 0;
#pragma GCC unroll 4
      for (Index depth = 0; depth < step_depth; ++depth) {
        const int weight =
            places[depth] != CodeMatrix::no_weight ? (own[places[depth]] ^ flip_) - zero : 0;
        weights[(lane * step_depth) + depth] = static_cast<std::int16_t>(weight);
        sum += weight;
      }
      packed_.weight_sums[column] += sum;
    }
    return weights;
  }

  const CodeMatrix& matrix_;
  const CodeKernels& kernels_;
  PackedCodes& packed_;
  Index flip_;
  std::vector<std::int16_t> zero_points_;
};

}  // namespace

PackedCodes::PackedCodes(const CodeMatrix& matrix, const CodeKernels& kernels, Threads threads)
    : steps(std::ssize(matrix.places) / step_depth),
      columns(matrix.columns),
      is_depthwise(matrix.is_depthwise),
      weight_sums(matrix.columns) {
  const Index group_columns = columns / matrix.groups;
  const Index widest = kernels.tile_vectors * kernels.lanes;
  Index size = 0;
  for (Index group = 0; group < matrix.groups; ++group) {
    for (Index first = 0; first < group_columns; first += widest) {
      const Index count = std::min(widest, group_columns - first);
      const Index vectors = ops::divide_rounding_up(count, kernels.lanes);
      panels.push_back({(group * group_columns) + first, count, vectors,
                        is_depthwise ? first : group * matrix.group_inputs, size});
      size += steps * vectors * kernels.lanes * step_depth;
    }
  }
  weights = allocate_weights(DType::int8, size);
  const PanelPacker packer(matrix, kernels, *this);
  threads.parallel_for(std::ssize(panels), ops::grain_for(steps * step_depth * widest),
                       [&](Index begin, Index end) {
                         for (Index panel = begin; panel < end; ++panel) {
                           packer.pack(panels[panel]);
                         }
                       });
}

}  // namespace opdock::cpu::integer
