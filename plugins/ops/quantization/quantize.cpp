// Linear quantisation and dequantisation: between floats and int8, int4, float8 and the like, by a
// scale and a zero point.
#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/narrow_formats.hpp>
#include <opdock/registration.hpp>

#include "granularity.hpp"

namespace opdock::ops {
namespace {

constexpr std::int64_t affine_chunk = 1024;

template <class T>
struct AffineChunk {
  std::int64_t count;
  std::array<T, affine_chunk> values;
  std::array<T, affine_chunk> scales;
  std::array<T, affine_chunk> zeros;
};

/// Reads x, its scales and its zero points as T, lets `apply` change the values, and stores them.
template <class T, class Apply>
void map_affine(const Call& call, Narrowing narrowing, const Apply& apply) {
  const TensorView x = call.input(0);
  const TensorView y = call.output(0);
  const BroadcastParameters<T> scales(call, x.dims(), call.input(1));
  const BroadcastParameters<T> zeros(call, x.dims(),
                                     call.has_input(2) ? call.input(2) : TensorView());
  call.threads().parallel_for(x.size(), grain_for(1), [&](std::int64_t begin, std::int64_t end) {
    AffineChunk<T> chunk;
    for (std::int64_t first = begin; first < end; first += affine_chunk) {
      chunk.count = std::min(affine_chunk, end - first);
      convert_real(x.bytes() + (first * size_of(x.dtype())), x.dtype(), chunk.values.data(),
                   dtype_of<T>, chunk.count);
      scales.expand(first, chunk.count, chunk.scales.data());
      zeros.expand(first, chunk.count, chunk.zeros.data());
      apply(chunk);
      convert_real(chunk.values.data(), dtype_of<T>, y.bytes() + (first * size_of(y.dtype())),
                   y.dtype(), chunk.count, narrowing);
    }
  });
}

/// Reads a property that is the name of a dtype, or "auto".
DType dtype_or(const PropertyReader& properties, std::string_view property, DType automatic) {
  const auto name = properties.property<std::string_view>(property);
  require(name == "auto" || dtype_named(name) != DType::unknown, "'", name, "' is not a dtype");
  return name == "auto" ? automatic : dtype_named(name);
}

void infer_affine(const Inference& node, DType result) {
  node.set_output(0, result);
  const Shape x = node.shape(0);
  node.set_output(0, result, x);
  check_granularity(node, "scale", x, node.shape(1));
  if (node.has_input(2)) {
    check_granularity(node, "zero point", x, node.shape(2));
  }
}

bool is_quantized_dtype(DType dtype) {
  return (is_integer(dtype) && bit_width(dtype) <= 32) || is_narrow_float(dtype);
}

void infer_quantize(const Inference& node) {
  require_dtype(node.dtype(0), is_number);
  require_dtype(node.dtype(1), is_real);
  require_dtype(dtype_or(node, "precision", DType::float32), is_float);
  const DType to = dtype_or(node, "to", node.has_input(2) ? node.dtype(2) : DType::uint8);
  if (node.has_input(2)) {
    require(node.dtype(2) == to, "the result is to be ", to, ", but the zero point is ",
            node.dtype(2));
  }
  infer_affine(node, require_dtype(to, is_quantized_dtype));
}

/// The dtype in which x is divided by the scale.
DType division_precision(const Call& call) {
  const DType scale = call.input(1).dtype();
  const DType x = call.input(0).dtype();
  if (is_integer(x) || is_integer(scale)) {
    return dtype_or(call, "precision", DType::float64);
  }
  return dtype_or(call, "precision", is_float(scale) ? scale : DType::float32);
}

template <class T>
void round_to_precision(T* values, std::int64_t count, DType precision) {
  if (precision != dtype_of<T>) {
    std::array<T, affine_chunk> narrow;
    convert(values, dtype_of<T>, narrow.data(), precision, count);
    convert(narrow.data(), precision, values, dtype_of<T>, count);
  }
}

/// Rounds to nearest even, adds the zero point and saturates. NaN gives the lowest value.
template <class T>
void round_and_saturate(AffineChunk<T>& chunk, IntegerRange range) {
  // Numbers of this size are 1 apart, so that adding it rounds, in a loop that vectorises.
  constexpr T rounder = T(1.5) / std::numeric_limits<T>::epsilon();
  const auto lowest = static_cast<T>(range.lowest);
  const auto highest = static_cast<T>(range.highest);
  for (std::int64_t index = 0; index < chunk.count; ++index) {
    const T rounded = ((chunk.values[index] + rounder) - rounder) + chunk.zeros[index];
    chunk.values[index] = std::min(highest, std::max(lowest, rounded));
  }
}

template <class T>
void quantize_in(const Call& call, DType precision) {
  const DType to = call.output(0).dtype();
  map_affine<T>(call, {.saturate = call.property<bool>("saturate")}, [&](AffineChunk<T>& chunk) {
    T* values = chunk.values.data();
    round_to_precision(values, chunk.count, precision);
    round_to_precision(chunk.scales.data(), chunk.count, precision);
    std::transform(values, values + chunk.count, chunk.scales.data(), values, std::divides());
    round_to_precision(values, chunk.count, precision);
    if (is_integer(to)) {
      round_and_saturate(chunk, range_of(to));
    } else {
      std::transform(values, values + chunk.count, chunk.zeros.data(), values, std::plus());
    }
  });
}

void run_quantize(const Call& call) {
  const DType precision = division_precision(call);
  if (precision == DType::float64 || bit_width(call.output(0).dtype()) > 16) {
    quantize_in<double>(call, precision);
  } else {
    quantize_in<float>(call, precision);
  }
}

void infer_dequantize(const Inference& node) {
  require_dtype(node.dtype(0), is_quantized_dtype);
  const DType scale = require_dtype(node.dtype(1), is_real);
  const DType to = dtype_or(node, "to", is_float(scale) ? scale : DType::float32);
  infer_affine(node, require_dtype(to, is_float));
}

template <class T>
void dequantize_in(const Call& call) {
  map_affine<T>(call, {}, [](AffineChunk<T>& chunk) {
    for (std::int64_t index = 0; index < chunk.count; ++index) {
      chunk.values[index] = (chunk.values[index] - chunk.zeros[index]) * chunk.scales[index];
    }
  });
}

void run_dequantize(const Call& call) {
  // float32 would round a large int32 before its zero point is taken off.
  const bool has_wide_zero = call.has_input(2) && bit_width(call.input(0).dtype()) > 16;
  if (call.output(0).dtype() == DType::float64 || has_wide_zero) {
    dequantize_in<double>(call);
  } else {
    dequantize_in<float>(call);
  }
}

/// Sums, for each scale or zero point, the terms of the elements that it serves.
Value sum_for_parameters(const Backward& node, Value terms, Value parameters) {
  Shape shape = terms.known_shape();
  Shape summed = axis_range(0, shape.size());
  if (element_count(parameters.known_shape()) != 1) {
    const auto given = node.property<std::int64_t>("axis");
    const std::size_t axis = normalize_axis(given, shape.size());
    summed.erase(axis);
    if (const auto block = std::min(node.property<std::int64_t>("block_size"), shape[axis]);
        block > 0) {
      terms = pad_along(terms, given, 0, (parameters.dim(given) * block) - shape[axis]);
      shape[axis] = block;
      shape.insert(axis, parameters.dim(given));
      summed = {static_cast<std::int64_t>(axis) + 1};
    }
  }
  const Value sums = reduce_along("sum", reshape(terms, shape), summed);
  return cast_to(reshape_like(sums, parameters), parameters.dtype());
}

/// The quantised input has no gradient. A zero point has one only if it is a float.
Values dequantize_gradient(const Backward& node) {
  const Value gradient = widened(node.grad(0));
  const Properties granularity{{"axis", node.property<std::int64_t>("axis")},
                               {"block_size", node.property<std::int64_t>("block_size")},
                               {"to", to_string(gradient.dtype())}};
  Values gradients(3);
  if (node.needs(1)) {
    const Value steps =
        node.add("dequantize", {node.input(0), gradient.like(1), node.input(2)}, granularity);
    gradients[1] = sum_for_parameters(node, gradient * steps, node.input(1));
  }
  if (node.needs(2)) {
    const Value minus_ones =
        broadcast_like(node.graph().constant(Tensor::of(std::int8_t{-1})), gradient);
    const Value slopes = node.add("dequantize", {minus_ones, node.input(1)}, granularity);
    gradients[2] = sum_for_parameters(node, gradient * slopes, node.input(2));
  }
  return gradients;
}

void infer_dynamic_quantize(const Inference& node) {
  require_dtype(node.dtype(0), is_real);
  node.set_output(0, DType::uint8);
  node.set_output(1, DType::float32, {});
  node.set_output(2, DType::uint8, {});
  node.set_output(0, DType::uint8, node.shape(0));
}

Values decompose_dynamic_quantize(const Decomposition& node) {
  const Value x = cast_to(node.input(0), DType::float32);
  const Value zero = x.like(0);
  const Value lowest = node.add("minimum", {x.apply("reduce", {{"kind", "min"}}), zero});
  const Value highest = node.add("maximum", {x.apply("reduce", {{"kind", "max"}}), zero});
  const Value scale = node.add(
      "where", {node.add("equal", {lowest, highest}), x.like(1), (highest - lowest) / 255});
  const Value zero_point = node.add("quantize", {-lowest, scale});
  return {node.add("quantize", {x, scale, zero_point}), scale, zero_point};
}

OpBuilder& with_granularity(OpBuilder& op) {
  return op.inputs({"x", "scale", "zero_point?"})
      .property("axis", 1)
      .property("block_size", 0)
      .at_least(0)
      .property("to", "auto");
}

}  // namespace

OPDOCK_REGISTER(quantize, registry) {
  with_granularity(registry.op("quantize",
                               "round(x / scale) + zero_point, saturated; ties go to even. The "
                               "parameters are per tensor, per index of an axis or per block"))
      .property("saturate", true)
      .property("precision", "auto")
      .infer(infer_quantize)
      .kernel(run_quantize);
  with_granularity(registry.op("dequantize", "(x - zero_point) * scale, the inverse of quantize"))
      .infer(infer_dequantize)
      .kernel(run_dequantize)
      .gradient(dequantize_gradient);
  registry.op("dynamic_quantize", "x in uint8, with the scale and zero point that span it and 0")
      .outputs(1, 3)
      .infer(infer_dynamic_quantize)
      .decompose(decompose_dynamic_quantize);
}

}  // namespace opdock::ops
