// TensorFlow's Multinomial. The samples are those that it draws on one thread: with more, it starts
// each thread's rows elsewhere in the stream.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/categorical.hpp>
#include <opdock/shapes/sizes.hpp>
#include <span>

#include "random_streams.hpp"

namespace opdock::dialects {
namespace {

/// Turns logits into running sums of their weights. One that is not finite weighs nothing.
void sum_finite_weights(std::span<double> row) {
  double largest = std::numeric_limits<double>::lowest();
  for (const double logit : row) {
    largest = std::isfinite(logit) ? std::max(largest, logit) : largest;
  }
  double total = 0;
  for (double& entry : row) {
    total += std::isfinite(entry) ? std::exp(entry - largest) : 0;
    entry = total;
  }
  require(total > 0, "a row of logits holds only NaN and infinities");
}

void draw_classes(const Call& call, Philox stream) {
  const TensorView result = call.output(0);
  const Tensor sums = call.input(0).cast(DType::float64);
  const Tensor drawn(DType::int64, result.shape());
  const std::int64_t classes = sums.dim(1);
  const std::int64_t samples = result.dim(1);
  std::span<double> row;
  StopCheck stop;
  for (std::int64_t index = 0; index < result.size(); ++index) {
    if (index % samples == 0) {
      row = sums.values<double>().subspan(index / samples * classes, classes);
      sum_finite_weights(row);
      stop.after(classes);
    }
    const double target = draw_fraction(stream, DType::float64) * row.back();
    drawn.data<std::int64_t>()[index] =
        std::upper_bound(row.begin(), row.end() - 1, target) - row.begin();
    stop.after(1);
  }
  result.copy_from(drawn.cast(result.dtype()));
}

/// TensorFlow rounds each row's samples up to a multiple of 4, and counts a double as two results.
void run_multinomial(const Call& call) {
  const TensorView result = call.output(0);
  const std::uint64_t row = 8 * static_cast<std::uint64_t>(divide_rounding_up(result.dim(1), 4));
  draw_classes(call, reserved_stream(call, row * result.dim(0) * blocks_per_result));
}

[[gnu::cold]] OpBuilder& drawing_classes(OpBuilder& op) {
  return op.required_property("samples", PropertyKind::integer)
      .at_least(0)
      .property("dtype", PropertyKind::dtype, DType::int64)
      .infer(infer_categorical_samples)
      .zero_gradient();
}

}  // namespace

OPDOCK_REGISTER(multinomial, registry) {
  drawing_classes(registry.op("tensorflow.Multinomial",
                              "random_categorical, from the Philox stream of two seeds"))
      .inputs({"logits"})
      .property("seed", 0)
      .property("seed2", 0)
      .trait(Trait::random)
      .kernel(run_multinomial);
  drawing_classes(registry.op("tensorflow.StatelessMultinomial",
                              "random_categorical, from the Philox stream of a key and counter"))
      .inputs({"logits", "key", "counter"})
      .kernel([](const Call& call) { draw_classes(call, keyed_stream(call, 1)); });
}

}  // namespace opdock::dialects
