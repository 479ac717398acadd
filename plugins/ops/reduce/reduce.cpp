// The reduction primitive: sum, mean, max, min, prod, any and all along any axes.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/reduction_gradients.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>
#include <type_traits>

namespace opdock::ops {
namespace {

Shape reduced_mask(const PropertyReader& properties, std::size_t rank) {
  return properties.has("axes") ? axis_mask(properties.property<Dims>("axes"), rank)
                                : Shape::filled(rank, 1);
}

bool is_reducible(DType dtype, std::string_view kind) {
  if (kind == "any" || kind == "all") {
    return dtype == DType::boolean;
  }
  return kind == "max" || kind == "min" ? is_convertible(dtype) : is_number(dtype);
}

void infer_reduce(const Inference& node) {
  const DType dtype = node.dtype(0);
  const auto kind = node.property<std::string_view>("kind");
  require(is_reducible(dtype, kind), ErrorCode::unsupported, "dtype ", dtype,
          " is not supported by '", kind, "'");
  const bool keep_dims = node.property<bool>("keep_dims");
  node.set_output(0, keep_dims || node.has("axes") ? Type(dtype) : Type(dtype, {}));
  const Shape input = node.shape(0);
  const Shape reduced = reduced_mask(node, input.size());
  Shape shape;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (reduced[axis] == 0 || keep_dims) {
      shape.push_back(reduced[axis] == 0 ? input[axis] : 1);
    }
  }
  node.set_output(0, dtype, shape);
}

/// The input as [kept and reduced axes in any order..., run, inner], where `run` is reduced and
/// `inner` is kept. Each of those two merges as many neighbouring axes as it can.
struct ReductionLayout {
  ReductionLayout(Dims dims, const Shape& reduced) {
    std::size_t rank = dims.size();
    for (; rank > 0 && (reduced[rank - 1] == 0 || dims[rank - 1] == 1); --rank) {
      inner *= dims[rank - 1];
    }
    for (; rank > 0 && (reduced[rank - 1] != 0 || dims[rank - 1] == 1); --rank) {
      run *= dims[rank - 1];
    }
    const Shape strides = strides_of(dims);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      (reduced[axis] == 0 ? kept_sizes : reduced_sizes).push_back(dims[axis]);
      (reduced[axis] == 0 ? kept_strides : reduced_strides).push_back(strides[axis]);
    }
    runs = run == 0 ? 0 : element_count(reduced_sizes);
  }

  Shape kept_sizes;
  Shape kept_strides;
  Shape reduced_sizes;
  Shape reduced_strides;
  std::int64_t runs = 0;  ///< for each result
  std::int64_t run = 1;
  std::int64_t inner = 1;
};

constexpr std::int64_t results_per_block = 256;

/// Folds input[run, width], whose rows are `stride` apart, into totals[width].
template <class T, class Wide, class Combine>
void fold_rows(const void* data, std::int64_t run, std::int64_t stride, std::int64_t width,
               Wide* __restrict totals) {
  const T* input = static_cast<const T*>(data);
  const Combine combine;
  if (stride == 1) {
    Wide total = *totals;
    for (std::int64_t row = 0; row < run; ++row) {
      total = combine(total, static_cast<Wide>(input[row]));
    }
    *totals = total;
    return;
  }
  for (std::int64_t row = 0; row < run; ++row) {
    for (std::int64_t column = 0; column < width; ++column) {
      totals[column] = combine(totals[column], static_cast<Wide>(input[(row * stride) + column]));
    }
  }
}

constexpr auto keep_larger = [](auto x, auto y) { return larger(x, y); };
constexpr auto keep_smaller = [](auto x, auto y) { return smaller(x, y); };

/// The same for the maximum or minimum of integers, which their own width holds, so that a vector
/// has more of them.
template <class T, class Wide, class Combine>
void fold_extremes(const void* data, std::int64_t run, std::int64_t stride, std::int64_t width,
                   Wide* totals) {
  using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
  if constexpr (std::is_integral_v<T> && sizeof(T) < sizeof(Wide)) {
    std::array<Stored, results_per_block> narrow;
    std::copy_n(totals, width, narrow.begin());
    fold_rows<Stored, Stored, Combine>(data, run, stride, width, narrow.data());
    std::copy_n(narrow.begin(), width, totals);
  } else {
    fold_rows<T, Wide, Combine>(data, run, stride, width, totals);
  }
}

template <class Wide>
struct Fold {
  void (*rows)(const void*, std::int64_t, std::int64_t, std::int64_t, Wide*);
  Wide initial;
};

template <class T, class Wide>
Fold<Wide> fold_for(std::string_view kind) {
  using Limits = std::numeric_limits<T>;
  if (kind == "max" || kind == "any") {
    const Wide lowest =
        Limits::has_infinity ? -static_cast<Wide>(Limits::infinity()) : Limits::min();
    return {fold_extremes<T, Wide, decltype(keep_larger)>, lowest};
  }
  if (kind == "min" || kind == "all") {
    return {fold_extremes<T, Wide, decltype(keep_smaller)>,
            Limits::has_infinity ? Limits::infinity() : Limits::max()};
  }
  if (kind == "prod") {
    return {fold_rows<T, Wide, std::multiplies<>>, 1};
  }
  return {fold_rows<T, Wide, std::plus<>>, 0};
}

/// Holds any sum of 64-bit integers, whose mean must not overflow.
__extension__ using LongSum = __int128;

template <class Wide>
void store_totals(const Wide* totals, std::int64_t count, DType dtype, std::byte* target) {
  convert(totals, dtype_of<Wide>, target, dtype, count);
}

void store_totals(const LongSum* totals, std::int64_t count, DType /*dtype*/, std::byte* target) {
  for (std::int64_t index = 0; index < count; ++index) {
    const auto bits = static_cast<std::uint64_t>(totals[index]);
    std::memcpy(target + (index * sizeof(bits)), &bits, sizeof(bits));
  }
}

/// Results are made a block of neighbours at a time, so that the input is read in runs.
template <class Wide>
void reduce_with(const Call& call, Fold<Wide> fold) {
  constexpr std::int64_t block = results_per_block;
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  const ReductionLayout layout(x.dims(), reduced_mask(call, x.rank()));
  const std::int64_t terms = layout.runs * layout.run;
  const bool averages = call.property<std::string_view>("kind") == "mean";
  require(!averages || terms > 0 || is_float(x.dtype()), "no integer is the mean of no elements");

  const std::int64_t blocks = divide_rounding_up(layout.inner, block);
  const auto reduce_blocks = [&](std::int64_t begin, std::int64_t end) {
    std::array<Wide, block> totals{};
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t outer = task / blocks;
      const std::int64_t column = task % blocks * block;
      const std::int64_t width = std::min(block, layout.inner - column);
      const std::int64_t first = offset_of(outer, layout.kept_sizes, layout.kept_strides) + column;
      std::fill_n(totals.begin(), width, fold.initial);
      for (std::int64_t run = 0; run < layout.runs; ++run) {
        const std::int64_t offset = offset_of(run, layout.reduced_sizes, layout.reduced_strides);
        fold.rows(x.bytes() + ((first + offset) * size_of(x.dtype())), layout.run, layout.inner,
                  width, totals.data());
      }
      for (std::int64_t index = 0; averages && index < width; ++index) {
        totals[index] /= static_cast<Wide>(terms);
      }
      const std::int64_t position = (outer * layout.inner) + column;
      store_totals(totals.data(), width, x.dtype(),
                   output.bytes() + (position * size_of(x.dtype())));
    }
  };
  call.threads().parallel_for(element_count(layout.kept_sizes) * blocks,
                              grain_for(terms * std::min(block, layout.inner)), reduce_blocks);
}

void run_reduce(const Call& call) {
  if (call.output(0).size() == 0) {
    return;
  }
  dispatch<Numbers::With<bool>>(call.input(0).dtype(), [&]<class T>() {
    using Integer = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, Integer>;
    const auto kind = call.property<std::string_view>("kind");
    if constexpr (std::is_same_v<T, Integer>) {
      if (kind == "mean") {
        reduce_with(call, Fold<LongSum>{fold_rows<T, LongSum, std::plus<>>, 0});
        return;
      }
    }
    reduce_with(call, fold_for<T, Wide>(kind));
  });
}

Value reduce_gradient(const Backward& node) {
  const Value x = node.input(0);
  const Shape axes = node.has("axes") ? node.property<Shape>("axes") : axis_range(0, x.rank());
  const auto with_all_axes = [&](Value reduced) {
    return node.property<bool>("keep_dims") ? reduced : unsqueeze(reduced, axes);
  };
  const Value gradient = with_all_axes(node.grad(0));
  const auto kind = node.property<std::string_view>("kind");
  if (kind == "sum") {
    return broadcast_like(gradient, x);
  }
  if (kind == "mean") {
    double count = 1;
    for (const std::int64_t axis : axes) {
      count *= static_cast<double>(x.dim(axis));
    }
    return broadcast_like(cast_to(widened(gradient) / count, x.dtype()), x);
  }
  const Grouping lines{[&](const char* combination, Value members) {
                         return reduce_along(combination, members, axes, true);
                       },
                       [](Value reduced) { return reduced; }};
  const Value result = kind == "prod" ? product_gradient(lines, widened(x), widened(gradient))
                                      : extremum_gradient(lines, x, with_all_axes(node.output(0)),
                                                          widened(gradient));
  return cast_to(result, x.dtype());
}

}  // namespace

OPDOCK_REGISTER(reduce, registry) {
  registry.op("reduce", "Combines the elements along these axes: all if unset, none if empty")
      .property("kind", "sum")
      .one_of({"sum", "mean", "max", "min", "prod", "any", "all"})
      .property("axes", PropertyKind::integers)
      .property("keep_dims", false)
      .infer(infer_reduce)
      .kernel(widen_halves(run_reduce))
      .gradient(reduce_gradient);
}

}  // namespace opdock::ops
