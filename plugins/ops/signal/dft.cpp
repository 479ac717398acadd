// Fourier transforms of tensors whose last axis holds a real part and perhaps an imaginary one.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>

#include "fourier_transform.hpp"

namespace opdock::ops {
namespace {

struct Direction {
  explicit Direction(const PropertyReader& properties)
      : inverse(properties.property<bool>("inverse")),
        onesided(properties.property<bool>("onesided")) {}

  bool reads_half() const { return onesided && inverse; }
  bool writes_half() const { return onesided && !inverse; }

  /// The length of the transform if none is given.
  std::int64_t length_for(std::int64_t extent) const {
    if (!reads_half()) {
      return extent;
    }
    return is_known(extent) ? multiply_dims(2, std::max<std::int64_t>(extent - 1, 0)) : unknown_dim;
  }

  bool inverse;
  bool onesided;
};

std::int64_t given_length(TensorView length) {
  require(is_integer(length.dtype()), "the length must be an integer, but is ", length.dtype());
  return std::max<std::int64_t>(length.scalar<std::int64_t>(), 0);
}

void infer_dft(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), is_float);
  node.set_output(0, dtype);
  Shape shape = node.shape(0);
  const Direction direction(node);
  const std::size_t axis = indexed_axis(node, shape.size());
  require(axis + 1 < shape.size(), "the last axis holds the parts of a number, not a signal");
  require(may_equal(shape.back(), 1) || (shape.back() == 2 && !direction.writes_half()),
          "the last axis must have size 1, or 2 unless the result is one-sided, but the shape is ",
          shape);
  const std::int64_t extent = std::exchange(shape[axis], unknown_dim);
  shape.back() = direction.reads_half() ? 1 : 2;
  node.set_output(0, dtype, shape);
  const std::int64_t length =
      node.has_input(1) ? given_length(node.constant(1)) : direction.length_for(extent);
  require(length != 0, "the length of a transform must be positive");
  if (is_known(length)) {
    shape[axis] = direction.writes_half() ? (length / 2) + 1 : length;
    node.set_output(0, dtype, shape);
  }
}

/// The signals of a tensor of float32 or float64, along one axis.
class Signals {
 public:
  Signals(TensorView tensor, std::size_t axis)
      : tensor_(tensor),
        parts_(tensor.dim(-1)),
        split_(tensor.dims().first(tensor.rank() - 1), axis) {}

  std::int64_t count() const { return split_.outer * split_.inner; }

  /// Reads up to `wanted` samples, and multiplies their imaginary parts by `sign`.
  void read(std::int64_t line, std::int64_t wanted, double sign, Samples& samples) const {
    dispatch<Floats>(tensor_.dtype(), [&]<class T>() {
      const T* number = start_of<T>(line);
      for (std::int64_t index = 0; index < std::min(wanted, split_.extent);
           ++index, number += step()) {
        samples[index] = {number[0], parts_ == 2 ? sign * number[1] : 0};
      }
    });
  }

  void write(std::int64_t line, const Samples& samples, double sign, double divisor) const {
    dispatch<Floats>(tensor_.dtype(), [&]<class T>() {
      T* number = start_of<T>(line);
      for (std::int64_t index = 0; index < split_.extent; ++index, number += step()) {
        number[0] = static_cast<T>(samples[index].real() / divisor);
        if (parts_ == 2) {
          number[1] = static_cast<T>(sign * samples[index].imag() / divisor);
        }
      }
    });
  }

 private:
  template <class T>
  T* start_of(std::int64_t line) const {
    return tensor_.data_as<T>() + (split_.line_start(line) * parts_);
  }
  std::int64_t step() const { return split_.inner * parts_; }

  TensorView tensor_;
  std::int64_t parts_;
  AxisSplit split_;
};

void run_dft(const Call& call) {
  const TensorView output = call.output(0);
  if (output.size() == 0) {
    return;
  }
  const Direction direction(call);
  const std::size_t axis = indexed_axis(call, output.rank());
  const TensorView source = call.input(0);
  const Signals from(source, axis);
  const Signals to(output, axis);
  const std::int64_t length =
      call.has_input(1) ? given_length(call.input(1)) : direction.length_for(source.dims()[axis]);
  const std::int64_t independent = direction.reads_half() ? (length / 2) + 1 : length;
  const double sign = direction.inverse ? -1 : 1;
  const FourierTransform transform(length);
  const auto transform_lines = [&](std::int64_t begin, std::int64_t end) {
    Samples samples;
    Samples spare;
    for (std::int64_t line = begin; line < end; ++line) {
      samples.assign(length, 0);
      from.read(line, independent, sign, samples);
      for (std::int64_t index = independent; index < length; ++index) {
        samples[index] = std::conj(samples[length - index]);
      }
      transform.apply(samples, spare);
      to.write(line, samples, sign, direction.inverse ? static_cast<double>(length) : 1);
    }
  };
  call.threads().parallel_for(to.count(), grain_for(16 * length), transform_lines);
}

/// The transform is linear, and its transpose is the opposite one, scaled.
Value dft_gradient(const Backward& node) {
  const Graph graph = node.graph();
  const Value x = node.input(0);
  const Direction direction(node);
  const auto axis = static_cast<std::int64_t>(indexed_axis(node, x.rank()));
  const std::int64_t length =
      node.input(1) ? given_length(node.input(1).constant()) : direction.length_for(x.dim(axis));
  const Value gradient = widened(node.grad(0));
  Value result = node.add(
      "dft", {gradient, graph.constant(Tensor::of(length))},
      {{"axis", axis}, {"inverse", !direction.inverse}, {"onesided", direction.reads_half()}});
  const auto size = static_cast<double>(length);
  result = direction.inverse ? result / size : result * size;
  if (direction.reads_half()) {
    // All bins but the first and the middle one also stand for their mirror images.
    check_room(length / 2, sizeof(double), "weighting the bins");
    Buffer<double> copies((length / 2) + 1, 2);
    copies.front() = 1;
    copies.back() = length % 2 == 0 ? 1 : copies.back();
    const Value weights = graph.constant(tensor_of(copies).cast(result.dtype()));
    result = result * with_trailing_axes(weights, 1, x.rank() - 1 - axis);
  }
  result = pad_along(result, axis, 0, x.dim(axis) - result.dim(axis));
  return cast_to(pad_along(result, -1, 0, x.dim(-1) - 2), x.dtype());
}

AxisSize frame_length(const Decomposition& node) {
  if (node.has("frame_length")) {
    return node.property<std::int64_t>("frame_length");
  }
  return node.input(1) ? AxisSize(node.input(1), 0) : AxisSize(node.input(0), 1);
}

Value decompose_stft(const Decomposition& node) {
  const Graph graph = node.graph();
  const std::size_t rank = node.input(0).rank();
  require(rank == 2 || rank == 3, "expected [batch, samples, 1 or 2], but got ",
          node.input(0).type());
  const Value signal = with_trailing_axes(node.input(0), rank, 3 - rank);
  const AxisSize length = frame_length(node);
  const Value size = length.value(graph);
  const Value step = AxisSize(node.property<std::int64_t>("frame_step")).value(graph);
  const Value starts = node.add("range", {size.like(0), size_along(signal, 1) - size + 1, step});
  const Value positions = with_trailing_axes(starts, 1, 1) + positions_below(size);
  Value frames = gather(signal, positions, 1);
  if (const Value window = node.input(1)) {
    frames = frames * reshape_to(window, {length, 1});
  }
  return frames.apply("dft", {{"onesided", node.property<bool>("onesided")}});
}

}  // namespace

OPDOCK_REGISTER(dft, registry) {
  registry
      .op("dft",
          "The Fourier transform along an axis of x [..., 1 or 2], cut or padded to a length; a "
          "one-sided spectrum is the first half of a real signal's")
      .inputs({"x", "length?"})
      .property("axis", -2)
      .property("inverse", false)
      .property("onesided", false)
      .infer(infer_dft)
      .kernel(widen_halves(run_dft))
      .gradient(dft_gradient);
  registry.op("stft", "The dft of each windowed frame of a signal [batch, samples, 1 or 2]")
      .inputs({"signal", "window?"})
      .required_property("frame_step", PropertyKind::integer)
      .at_least(1)
      .property("frame_length", PropertyKind::integer)
      .at_least(1)
      .property("onesided", true)
      .decompose(decompose_stft);
}

}  // namespace opdock::ops
