// Sum, mean, max and min over neighbouring axes, of a tensor seen as [outer, extent, inner]. Axes
// that are not neighbours take one step for each group.
#include <algorithm>
#include <limits>
#include <opdock/kernels/extrema.hpp>
#include <opdock/kernels/small_buffer.hpp>
#include <opdock/shapes/sizes.hpp>
#include <vector>

#include "claims.hpp"
#include "short_rows.hpp"

namespace opdock::cpu {
namespace {

template <class T>
class SimdReduce {
 public:
  SimdReduce(const Kernels& kernels, Reduction kind, bool averages, std::size_t first,
             std::size_t last)
      : rows_(kernels.of<T>().rows[static_cast<std::size_t>(kind)]),
        columns_(kernels.of<T>().columns[static_cast<std::size_t>(kind)]),
        kind_(kind),
        averages_(averages),
        first_(first),
        last_(last) {}

  void operator()(const Call& call) const {
    const Dims dims = call.input(0).dims();
    const Job job{
        call.input(0).data<T>(), call.output(0).data<T>(), element_count(dims.first(first_)),
        element_count(dims.subspan(first_, last_ - first_)), element_count(dims.subspan(last_))};
    if (job.extent == 0) {
      std::fill_n(job.output, job.outer * job.inner, finish(neutral(), 0));
    } else if (job.outer == 1 && job.inner <= batch && job.extent * job.inner >= split_size) {
      reduce_in_parts(job, call.threads());
    } else if (job.inner == 1 && job.extent < ShortRows<T>::max_length) {
      reduce_short_rows(job, call.threads());
    } else if (job.inner == 1) {
      reduce_rows(job, call.threads());
    } else {
      reduce_columns(job, call.threads());
    }
  }

 private:
  struct Job {
    const T* input;
    T* output;
    Index outer;
    Index extent;
    Index inner;
  };

  /// Results that are worked on at once.
  static constexpr Index batch = 1024;
  static constexpr Index split_size = 1 << 17;

  Total<T> neutral() const { return neutral_of<Total<T>>(kind_); }

  Total<T> combine(Total<T> x, Total<T> y) const {
    if (kind_ == Reduction::sum) {
      return x + y;
    }
    return kind_ == Reduction::max ? larger(x, y) : smaller(x, y);
  }

  T finish(Total<T> value, Index extent) const {
    return static_cast<T>(averages_ ? value / static_cast<Total<T>>(extent) : value);
  }

  void finish(const Total<T>* values, Index count, Index extent, T* to) const {
    if (averages_) {
      std::transform(values, values + count, to,
                     [divisor = static_cast<Total<T>>(extent)](Total<T> value) {
                       return static_cast<T>(value / divisor);
                     });
    } else {
      std::transform(values, values + count, to,
                     [](Total<T> value) { return static_cast<T>(value); });
    }
  }

  void reduce_short_rows(const Job& job, Threads threads) const {
    ShortRows<T>::for_each(threads, job.input, job.outer, job.extent, [&](ShortRows<T>& block) {
      std::array<Total<T>, ShortRows<T>::stride> results;
      results.fill(neutral());
      columns_(block.columns.data(), job.extent, block.stride, block.count, results.data());
      finish(results.data(), block.count, job.extent, job.output + block.first);
    });
  }

  void reduce_rows(const Job& job, Threads threads) const {
    threads.parallel_for(job.outer, grain_for(job.extent), [&](Index begin, Index end) {
      std::array<Total<T>, batch> results;
      for (Index first = begin; first < end; first += batch) {
        const Index count = std::min(batch, end - first);
        rows_(job.input + (first * job.extent), count, job.extent, results.data());
        finish(results.data(), count, job.extent, job.output + first);
      }
    });
  }

  void reduce_columns(const Job& job, Threads threads) const {
    const Index chunks = divide_rounding_up(job.inner, batch);
    const Index grain = grain_for(job.extent * (job.inner / std::max<Index>(chunks, 1)));
    threads.parallel_for(job.outer * chunks, grain, [&](Index begin, Index end) {
      std::array<Total<T>, batch> results;
      for (Index task = begin; task < end; ++task) {
        const Index outer = task / chunks;
        const Index first = task % chunks * job.inner / chunks;
        const Index width = ((task % chunks + 1) * job.inner / chunks) - first;
        std::fill_n(results.begin(), width, neutral());
        columns_(job.input + (outer * job.extent * job.inner) + first, job.extent, job.inner, width,
                 results.data());
        finish(results.data(), width, job.extent, job.output + (outer * job.inner) + first);
      }
    });
  }

  /// With few outputs, the threads split the reduced axis. The parts do not depend on the number of
  /// threads, so neither does the rounding.
  void reduce_in_parts(const Job& job, Threads threads) const {
    constexpr Index parts = 16;
    const SmallBuffer<Total<T>, 32768> partial(parts * job.inner);
    std::ranges::fill(partial, neutral());
    threads.parallel_for(parts, 1, [&](Index begin, Index end) {
      for (Index part = begin; part < end; ++part) {
        const Index first = part * job.extent / parts;
        const Index count = ((part + 1) * job.extent / parts) - first;
        const T* from = job.input + (first * job.inner);
        job.inner == 1 ? rows_(from, 1, count, &partial[part])
                       : columns_(from, count, job.inner, job.inner, &partial[part * job.inner]);
      }
    });
    for (Index column = 0; column < job.inner; ++column) {
      Total<T> result = neutral();
      for (Index part = 0; part < parts; ++part) {
        result = combine(result, partial[(part * job.inner) + column]);
      }
      job.output[column] = finish(result, job.extent);
    }
  }

  void (*rows_)(const T*, Index, Index, Total<T>*);
  void (*columns_)(const T*, Index, Index, Index, Total<T>*);
  Reduction kind_;
  bool averages_;
  std::size_t first_;
  std::size_t last_;
};

/// The axes [first, last).
struct AxisGroup {
  std::size_t first;
  std::size_t last;
};

/// The runs of reduced axes, between which lies a kept axis of another size than 1.
std::vector<AxisGroup> reduced_groups(const Shape& dims, const Shape& mask) {
  std::vector<AxisGroup> groups;
  bool continues = false;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) {
      continue;
    }
    if (mask[axis] != 0 && continues) {
      groups.back().last = axis + 1;
    } else if (mask[axis] != 0) {
      groups.push_back({axis, axis + 1});
    }
    continues = mask[axis] != 0;
  }
  return groups;
}

/// Reduces the largest group first, so that the later steps have the least to read.
void reduce_in_steps(Node node, const std::vector<AxisGroup>& groups, const Kernels& kernels) {
  const Value x = node.input(0);
  const AxisGroup largest = std::ranges::max(groups, {}, [&](AxisGroup group) {
    const Shape dims = x.shape().slice(group.first, group.last);
    return is_known(dims) ? element_count(dims) : std::numeric_limits<Index>::max();
  });
  const Value partial = x.apply("reduce", {{"kind", node.property<std::string_view>("kind")},
                                           {"axes", axis_range(largest.first, largest.last)},
                                           {"keep_dims", true}});
  const Value result = partial.apply("reduce", node.properties().properties());
  Graph::replace(node.output(), result);
  if (!result.is_constant()) {
    claim_reduce(partial.producer(), kernels);
    claim_reduce(result.producer(), kernels);
  }
}

}  // namespace

void claim_reduce(Node node, const Kernels& kernels) {
  const Value x = node.input(0);
  const auto name = node.property<std::string_view>("kind");
  const bool averages = name == "mean";
  const Shape mask =
      axis_mask(node.properties().property_or<Shape>("axes", axis_range(0, x.rank())), x.rank());
  if (!is_worth_simd(x) || (averages && !is_float(x.dtype())) || std::ranges::count(mask, 1) == 0 ||
      (name != "sum" && name != "max" && name != "min" && !averages)) {
    return;
  }
  const std::vector<AxisGroup> groups = reduced_groups(x.shape(), mask);
  if (groups.size() > 1) {
    reduce_in_steps(node, groups, kernels);
    return;
  }
  const Reduction kind =
      name == "max" ? Reduction::max : (name == "min" ? Reduction::min : Reduction::sum);
  const AxisGroup group = groups.empty() ? AxisGroup{0, 0} : groups.front();
  Kernel kernel;
  dispatch<SimdTypes>(x.dtype(), [&]<class T>() {
    kernel.run = SimdReduce<T>(kernels, kind, averages, group.first, group.last);
  });
  x.graph().claim("reduce", std::move(kernel), node);
}

}  // namespace opdock::cpu
