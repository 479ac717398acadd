// Softmax and its logarithm.
#include <cmath>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/pullback.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

/// A scalar counts as a vector of one element.
AxisSplit softmax_lines(const PropertyReader& properties, const Shape& shape) {
  const Shape dims = shape.empty() ? Shape{1} : shape;
  return {dims, normalize_axis(properties.property<std::int64_t>("axis"), dims.size())};
}

void infer_softmax(const Inference& node) {
  require_dtype(node.dtype(0), is_float);
  node.set_output(0, node.input(0).without_contents());
  softmax_lines(node, node.shape(0));
}

template <class T>
void softmax_line(const T* input, T* output, const AxisSplit& lines, bool logarithm) {
  const std::int64_t end = lines.extent * lines.inner;
  T largest = input[0];
  for (std::int64_t at = 0; at < end; at += lines.inner) {
    largest = larger(largest, input[at]);
  }
  double sum = 0;
  StopCheck stop;
  for (std::int64_t at = 0; at < end; at += lines.inner) {
    stop.after(1);
    const T shifted = input[at] - largest;
    const T term = std::exp(shifted);
    sum += term;
    output[at] = logarithm ? shifted : term;
  }
  const double log_sum = logarithm ? std::log(sum) : 0;
  for (std::int64_t at = 0; at < end; at += lines.inner) {
    output[at] = static_cast<T>(logarithm ? output[at] - log_sum : output[at] / sum);
  }
}

void run_softmax(const Call& call, bool logarithm) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  if (x.size() == 0) {
    return;
  }
  const AxisSplit lines = softmax_lines(call, x.shape());
  const auto normalize_lines = [&](std::int64_t begin, std::int64_t end) {
    dispatch<Floats>(x.dtype(), [&]<class T>() {
      for (std::int64_t line = begin; line < end; ++line) {
        const std::int64_t start = lines.line_start(line);
        softmax_line(x.data_as<T>() + start, output.data_as<T>() + start, lines, logarithm);
      }
    });
  };
  call.threads().parallel_for(lines.outer * lines.inner, grain_for(lines.extent), normalize_lines);
}

Value sum_of_each_line(const Pullback& at, Value terms) {
  const Shape axes = terms.rank() == 0 ? Shape{} : Shape{at.node.property<std::int64_t>("axis")};
  return terms.apply("reduce", {{"axes", axes}, {"keep_dims", true}});
}

/// The softmax of a wholly masked line is NaN. If the model replaces that, the line does not count.
Value counted_weights(const Pullback& at) {
  const auto zero = match_zero_mask(skip_casts(at.g));
  if (!zero) {
    return at.y;
  }
  const Node test = zero->condition.producer();
  if (zero->zero_if_true && test.is("not_equal") && test.inputs() == Values{at.y, at.y}) {
    return zero->applied_to(at.y);
  }
  const Value replaced =
      zero->zero_if_true ? zero->condition : zero->condition.apply("logical_not");
  return zeroed_where(logical_and(replaced, compare(at.y, "not_equal", at.y)), at.y);
}

Value softmax_gradient(const Pullback& at) {
  const Value weights = counted_weights(at);
  return weights * (at.g - sum_of_each_line(at, at.g * weights));
}

Value logsoftmax_gradient(const Pullback& at) {
  return at.g - (at.y.apply("exp") * sum_of_each_line(at, at.g));
}

}  // namespace

OPDOCK_REGISTER(softmax, registry) {
  registry.op("softmax", "e^x divided by its sum along an axis")
      .family(Family::transform)
      .number(38)
      .property("axis", -1)
      .trait(Trait::in_place)
      .infer(infer_softmax)
      .kernel(widen_halves([](const Call& call) { run_softmax(call, false); }))
      .gradient(by_formula(softmax_gradient));
  registry.op("logsoftmax", "The logarithm of softmax, without its underflow")
      .family(Family::transform)
      .number(40)
      .property("axis", -1)
      .trait(Trait::in_place)
      .infer(infer_softmax)
      .kernel(widen_halves([](const Call& call) { run_softmax(call, true); }))
      .gradient(by_formula(logsoftmax_gradient));
}

}  // namespace opdock::ops
