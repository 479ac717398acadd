// Argmax and argmin: a SIMD reduction finds the extreme value, and a second pass its position.
#include <algorithm>
#include <cmath>
#include <limits>
#include <opdock/kernels/small_buffer.hpp>
#include <opdock/shapes/sizes.hpp>

#include "claims.hpp"
#include "short_rows.hpp"

namespace opdock::cpu {
namespace {

template <class T>
class SimdArgReduce {
 public:
  SimdArgReduce(const Kernels& kernels, Node node, std::size_t axis)
      : kernels_(kernels.of<T>()),
        largest_(node.property<std::string_view>("kind") == "max"),
        skips_nan_(node.property<bool>("skip_nan")),
        kind_(static_cast<std::size_t>(largest_ ? Reduction::max : Reduction::min)),
        axis_(axis) {}

  void operator()(const Call& call) const {
    const AxisSplit split(call.input(0).dims(), axis_);
    const T* x = call.input(0).data<T>();
    auto* positions = call.output(0).data<Index>();
    if (split.inner != 1) {
      search_columns(x, split, positions, call.threads());
    } else if (split.extent < ShortRows<T>::max_length) {
      ShortRows<T>::for_each(call.threads(), x, split.outer, split.extent,
                             [&](ShortRows<T>& block) {
                               search_block(block.columns.data(), split.extent, block.stride,
                                            block.count, positions + block.first);
                             });
    } else if (split.extent > segment) {
      search_long_rows(x, split, positions, call.threads());
    } else {
      search_rows(x, split, positions, call.threads());
    }
  }

 private:
  /// Long rows are cut into segments, so that the second pass reads one segment, from the cache.
  static constexpr Index segment = 4096;
  static constexpr Index batch = 512;

  bool beats(double challenger, double holder) const {
    if (std::isnan(challenger) || std::isnan(holder)) {
      return std::isnan(holder) == skips_nan_ && std::isnan(challenger) != std::isnan(holder);
    }
    return largest_ ? challenger > holder : challenger < holder;
  }

  Index one_by_one(const T* line, Index length, Index stride) const {
    Index best = 0;
    for (Index index = 1; index < length; ++index) {
      best = beats(line[index * stride], line[best * stride]) ? index : best;
    }
    return best;
  }

  /// `extreme` is NaN if the row holds one.
  Index position_in(const T* row, Index length, double extreme) const {
    return std::isnan(extreme) ? one_by_one(row, length, 1)
                               : kernels_.find(row, length, static_cast<T>(extreme));
  }

  void search_rows(const T* x, const AxisSplit& split, Index* positions, Threads threads) const {
    const Index length = split.extent;
    const Index rows = std::min(batch, segment / length);
    threads.parallel_for(split.outer, grain_for(length), [&](Index begin, Index end) {
      std::array<double, batch> extremes;
      for (Index first = begin; first < end; first += rows) {
        const Index count = std::min(rows, end - first);
        kernels_.rows[kind_](x + (first * length), count, length, extremes.data());
        for (Index row = first; row < first + count; ++row) {
          positions[row] = position_in(x + (row * length), length, extremes[row - first]);
        }
      }
    });
  }

  void search_long_rows(const T* x, const AxisSplit& split, Index* positions,
                        Threads threads) const {
    const Index segments = divide_rounding_up(split.extent, segment);
    const auto length_of = [&](Index part) {
      return std::min(segment, split.extent - (part * segment));
    };
    const SmallBuffer<double> extremes(split.outer * segments);
    threads.parallel_for(std::ssize(extremes), grain_for(segment), [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const T* from = x + (task / segments * split.extent) + (task % segments * segment);
        const Index length = length_of(task % segments);
        kernels_.rows[kind_](from, 1, length, &extremes[task]);
        if (std::isnan(extremes[task])) {
          extremes[task] = from[one_by_one(from, length, 1)];
        }
      }
    });
    for (Index row = 0; row < split.outer; ++row) {
      const double* own = &extremes[row * segments];
      Index best = 0;
      for (Index part = 1; part < segments; ++part) {
        best = beats(own[part], own[best]) ? part : best;
      }
      const Index start = best * segment;
      positions[row] =
          start + position_in(x + (row * split.extent) + start, length_of(best), own[best]);
    }
  }

  /// Searches at most `batch` columns.
  void search_block(const T* x, Index rows, Index stride, Index width, Index* positions) const {
    std::array<double, batch> extremes;
    std::array<T, batch> values;
    std::array<T, batch> found;
    std::fill_n(extremes.begin(), width, neutral_of<double>(static_cast<Reduction>(kind_)));
    kernels_.columns[kind_](x, rows, stride, width, extremes.data());
    std::copy_n(extremes.begin(), width, values.begin());
    kernels_.find_in_columns(x, rows, stride, width, values.data(), found.data());
    const bool counts_exactly = rows < Index{1} << std::numeric_limits<T>::digits;
    for (Index column = 0; column < width; ++column) {
      positions[column] = counts_exactly && !std::isnan(values[column])
                              ? static_cast<Index>(found[column])
                              : one_by_one(x + column, rows, stride);
    }
  }

  void search_columns(const T* x, const AxisSplit& split, Index* positions, Threads threads) const {
    const Index chunks = divide_rounding_up(split.inner, batch);
    const Index grain = grain_for(split.extent * std::min(split.inner, batch));
    threads.parallel_for(split.outer * chunks, grain, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const Index first = task % chunks * batch;
        search_block(x + (task / chunks * split.extent * split.inner) + first, split.extent,
                     split.inner, std::min(batch, split.inner - first),
                     positions + (task / chunks * split.inner) + first);
      }
    });
  }

  const ElementKernels<T>& kernels_;
  bool largest_;
  bool skips_nan_;
  std::size_t kind_;
  std::size_t axis_;
};

}  // namespace

void claim_arg_reduce(Node node, const Kernels& kernels) {
  const Value x = node.input(0);
  if (!Floats::contains(x.dtype()) || node.property<bool>("select_last")) {
    return;
  }
  const std::size_t axis = normalize_axis(node.property<Index>("axis"), x.rank());
  Kernel kernel;
  dispatch<Floats>(x.dtype(),
                   [&]<class T>() { kernel.run = SimdArgReduce<T>(kernels, node, axis); });
  x.graph().claim("arg_reduce", std::move(kernel), node);
}

}  // namespace opdock::cpu
