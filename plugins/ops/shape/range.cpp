// Evenly spaced numbers.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/registration.hpp>
#include <type_traits>

namespace opdock::ops {
namespace {

constexpr std::int64_t longest_range = std::numeric_limits<std::int64_t>::max();

/// Each step of the quotient is rounded to `precision`, which decides whether an element that is
/// all but equal to the limit is there.
std::int64_t float_range_length(double start, double limit, double delta, DType precision) {
  require(delta != 0, "delta cannot be 0");
  const auto rounded = [&](double x) { return Tensor::of(x).cast(precision).scalar<double>(); };
  const double length = std::ceil(rounded(rounded(limit - start) / delta));
  require(!std::isnan(length), "the length of the range is not a number");
  require(length < static_cast<double>(longest_range), ErrorCode::limit, "the range is too large");
  return static_cast<std::int64_t>(std::max(length, 0.0));
}

/// Unsigned arithmetic holds the distance between any two integers.
template <class T>
std::int64_t integer_range_length(T start, T limit, T delta) {
  require(delta != 0, "delta cannot be 0");
  const bool rises = delta > 0;
  if (rises ? limit <= start : limit >= start) {
    return 0;
  }
  const auto directed = [rises](std::uint64_t value) { return rises ? value : 0 - value; };
  const std::uint64_t distance =
      directed(static_cast<std::uint64_t>(limit) - static_cast<std::uint64_t>(start));
  const std::uint64_t last = (distance - 1) / directed(static_cast<std::uint64_t>(delta));
  require(last < static_cast<std::uint64_t>(longest_range), ErrorCode::limit,
          "the range is too large");
  return static_cast<std::int64_t>(last) + 1;
}

std::int64_t range_length(const Inference& node) {
  const DType dtype = node.dtype(0);
  const TensorView start = node.constant(0);
  const TensorView delta = node.constant(2);
  const Type open_limit = node.input(1);
  if (!open_limit.value && open_limit.elements.size() == 1 && start.scalar<double>() == 0 &&
      delta.scalar<double>() == 1) {
    return dim_of_element(open_limit.elements[0]);
  }
  const TensorView limit = node.constant(1);
  const auto length_in = [&]<class T>(T /*wide*/) {
    const auto from = start.scalar<T>();
    const auto to = limit.scalar<T>();
    const auto step = delta.scalar<T>();
    require(
        node.property<bool>("allow_backwards") || step == 0 || (step > 0 ? from <= to : from >= to),
        "steps of ", step, " cannot lead from ", from, " to ", to);
    if constexpr (std::is_floating_point_v<T>) {
      return float_range_length(from, to, step,
                                node.property<bool>("count_in_dtype") ? dtype : DType::float64);
    } else {
      return integer_range_length(from, to, step);
    }
  };
  if (is_float(dtype)) {
    return length_in(double{});
  }
  return is_signed_integer(dtype) ? length_in(std::int64_t{}) : length_in(std::uint64_t{});
}

void infer_range(const Inference& node) {
  const DType dtype = require_dtype(node.common_dtype(), is_number);
  node.set_output(0, dtype, {unknown_dim});
  node.set_output(0, dtype, {range_length(node)});
}

/// Computes in `Wide` and rounds once, so that no error builds up.
template <class Wide>
void write_range(const Call& call) {
  constexpr std::int64_t chunk = 512;
  const auto start = call.input(0).scalar<Wide>();
  const auto delta = call.input(2).scalar<Wide>();
  const TensorView output = call.output(0);
  std::array<Wide, chunk> values{};
  for (std::int64_t first = 0; first < output.size(); first += chunk) {
    const std::int64_t count = std::min(chunk, output.size() - first);
    for (std::int64_t index = 0; index < count; ++index) {
      values[index] = start + (static_cast<Wide>(first + index) * delta);
    }
    convert(values.data(), dtype_of<Wide>, output.bytes() + (first * size_of(output.dtype())),
            output.dtype(), count);
  }
}

Values range_gradient(const Backward& node) {
  const Value gradient = widened(node.grad(0));
  const Value steps = cast_to(arange(extent_along(gradient, 0)), gradient.dtype());
  const auto total = [&](Value terms, std::size_t input) {
    return reshape_like(cast_to(terms.apply("reduce"), node.grad(0).dtype()), node.input(input));
  };
  return {total(gradient, 0), Value(), total(gradient * steps, 2)};
}

/// The ends are `start` and `stop` themselves, which the sum of the steps may miss.
Value decompose_linspace(const Decomposition& node) {
  const auto count = node.property<std::int64_t>("count");
  const Graph graph = node.graph();
  const Value start = node.input(0);
  const Value stop = node.input(1);
  if (count == 1) {
    return reshape_to(start, {1});
  }
  const Value last = graph.constant(Tensor::of(count - 1));
  const DType dtype = require_dtype(start.dtype(), is_float);
  const Value positions = cast_to(node.add("range", {last.like(1), last, last.like(1)}), dtype);
  const Value step = (stop - start) / cast_to(last, dtype);
  return concat({reshape_to(start, {1}), start + (positions * step), reshape_to(stop, {1})});
}

}  // namespace

OPDOCK_REGISTER(range, registry) {
  registry
      .op("range",
          "start, start + delta, ... up to but without limit; floats are counted in float64 or in "
          "their dtype, and a limit behind the start gives none or fails")
      .inputs({"start", "limit", "delta"})
      .property("count_in_dtype", false)
      .property("allow_backwards", true)
      .trait(Trait::exact_dtypes)
      .infer(infer_range)
      .kernel([](const Call& call) {
        (is_float(call.output(0).dtype()) ? write_range<double> : write_range<std::uint64_t>)(call);
      })
      .gradient(range_gradient);
  registry.op("linspace", "Evenly spaced numbers from start to stop, both included")
      .inputs({"start", "stop"})
      .required_property("count", PropertyKind::integer)
      .at_least(1)
      .decompose(decompose_linspace);
}

}  // namespace opdock::ops
