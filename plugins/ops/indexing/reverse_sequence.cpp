// Reversing sequences of different lengths.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

struct SequenceAxes {
  SequenceAxes(const PropertyReader& properties, std::size_t rank)
      : batch(normalize_axis(properties.property<std::int64_t>("batch_axis"), rank)),
        time(normalize_axis(properties.property<std::int64_t>("time_axis"), rank)) {
    require(batch != time, "the batch axis and the time axis must differ");
  }

  std::size_t batch;
  std::size_t time;
};

void infer_reverse_sequence(const Inference& node) {
  infer_indexed_dtype(node);
  node.set_output(0, node.input(0).without_contents());
  const Shape shape = node.shape(0);
  const SequenceAxes axes(node, shape.size());
  const Shape lengths = node.shape(1);
  require(lengths.size() == 1 && may_equal(lengths[0], shape[axes.batch]), "lengths of shape ",
          lengths, " do not fit axis ", axes.batch, " of shape ", shape);
}

void run_reverse_sequence(const Call& call) {
  const TensorView x = call.input(0);
  const SequenceAxes axes(call, x.rank());
  const std::int64_t steps = x.dims()[axes.time];
  const Elements<std::int64_t> lengths(call.input(1));
  for (const std::int64_t length : lengths) {
    require(length >= 0 && length <= steps, "a length of ", length, " is out of range for ", steps,
            " steps");
  }
  if (x.size() == 0) {
    return;
  }
  const Shape strides = strides_of(x.dims());
  const std::int64_t width = strides[std::max(axes.batch, axes.time)];
  const std::size_t element_size = size_of(x.dtype());
  std::byte* output = call.output(0).bytes();
  const auto copy_runs = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t target = begin * width; target < end * width; target += width) {
      const std::int64_t length = lengths[target / strides[axes.batch] % std::ssize(lengths)];
      const std::int64_t step = target / strides[axes.time] % steps;
      const std::int64_t shift = step < length ? length - 1 - (2 * step) : 0;
      std::copy_n(x.bytes() + ((target + (shift * strides[axes.time])) * element_size),
                  width * element_size, output + (target * element_size));
    }
  };
  call.threads().parallel_for(x.size() / width, grain_for(width), copy_runs);
}

}  // namespace

OPDOCK_REGISTER(reverse_sequence, registry) {
  registry.op("reverse_sequence", "Reverses the first lengths[i] time steps of batch item i")
      .inputs({"x", "lengths"})
      .property("batch_axis", 1)
      .property("time_axis", 0)
      .infer(infer_reverse_sequence)
      .kernel(run_reverse_sequence)
      .gradient([](const Backward& node) {
        return node.add("reverse_sequence", {node.grad(0), node.input(1)}, node.properties());
      });
}

}  // namespace opdock::ops
