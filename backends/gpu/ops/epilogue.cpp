#include "epilogue.hpp"

#include <opdock/fusion/node_queries.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::gpu {
namespace {

constexpr std::string_view epilogue_functions = R"(
FUNCTION float activated(int activation, float x) {
  if (activation == 1) return x < 0.0f ? 0.0f : x;
  if (activation == 2) return gelu(x);
  return activation == 3 ? gelu_tanh(x) : x;
}
#define BIAS (s.has_bias ? bias[i / s.bias_run % s.bias_size] : 0.0f)
#define EPILOGUE(x) activated(s.activation, (x) + BIAS + (s.has_residual ? residual[i] : 0.0f))
)";

/// Moves `result` past the activation that follows it, if the libraries have that one.
Activation take_activation(Value& result) {
  const Node user = result.only_user();
  const bool is_relu = user.is("relu") && user.property<double>("cutoff") == 0;
  if (!is_relu && !user.is("gelu") && !user.is("gelu_tanh")) {
    return Activation::none;
  }
  result = user.output();
  if (is_relu) {
    return Activation::relu;
  }
  return user.is("gelu") ? Activation::gelu_erf : Activation::gelu_tanh;
}

bool lies_along_last_axis(const Shape& addend, const Shape& result) {
  return !addend.empty() && addend.size() <= result.size() && is_known(addend) &&
         addend.back() == result.back() && element_count(addend) == addend.back();
}

bool has_same_sizes(const Shape& addend, const Shape& result) { return same_dims(addend, result); }

}  // namespace

Activation take_epilogue(DeviceNode& fused, bool takes_bias) {
  Value& result = fused.results.front();
  fused.inputs.resize(residual_input + 1);
  const auto take_addend = [&](std::size_t input, bool (*fits)(const Shape&, const Shape&)) {
    const Node user = result.only_user();
    if (!user.is("add")) {
      return;
    }
    const Value addend = other_operand(user, result);
    if (addend.type().ranked && result.type().ranked && fits(addend.shape(), result.shape())) {
      fused.inputs[input] = addend;
      result = user.output();
    }
  };
  if (takes_bias) {
    take_addend(bias_input, lies_along_last_axis);
  }
  take_addend(residual_input, has_same_sizes);
  return take_activation(result);
}

PendingEpilogue::PendingEpilogue(const Planner& plan, Activation function, std::size_t bias_axis)
    : bias(plan.input(bias_input)), residual(plan.input(residual_input)), activation(function) {
  const Shape shape = plan.output_shape();
  if (bias) {
    const AxisSplit split(shape, bias_axis);
    bias_size = split.extent;
    bias_run = split.inner;
  }
  if (residual) {
    require(plan.node.shape(residual_input) == shape, "an addend of shape ",
            plan.node.shape(residual_input), " does not fit a result of shape ", shape);
  }
}

void PendingEpilogue::declare(Launch& launch) const {
  launch.uses(epilogue_functions)
      .reads("bias", DType::float32, bias)
      .reads("residual", DType::float32, residual)
      .number("has_bias", bias ? 1 : 0)
      .number("has_residual", residual ? 1 : 0)
      .number("activation", static_cast<int>(activation))
      .number("bias_size", bias_size)
      .number("bias_run", bias_run);
}

void PendingEpilogue::apply(Planner& plan, Place result, std::int64_t count) const {
  if (bias || residual || activation != Activation::none) {
    Launch launch;
    declare(launch.writes("y", DType::float32, result));
    plan.for_each(count, launch, "  y[i] = EPILOGUE(y[i]);");
  }
}

bool PendingEpilogue::after_routine(Planner& plan,
                                    const std::function<Routine(const Epilogue&)>& routine_for,
                                    RoutinePlaces places, std::int64_t count) const {
  const Epilogue whole{static_cast<bool>(bias), static_cast<bool>(residual), activation};
  std::vector<Epilogue> offers{whole, {whole.bias, whole.residual}, {}};
  offers.erase(std::unique(offers.begin(), offers.end()), offers.end());
  for (const Epilogue& offer : offers) {
    if (Routine routine = routine_for(offer); routine.run) {
      PendingEpilogue rest = *this;
      places.bias = offer.bias ? std::exchange(rest.bias, {}) : Place();
      places.residual = offer.residual ? std::exchange(rest.residual, {}) : Place();
      rest.activation = offer.activation == Activation::none ? activation : Activation::none;
      plan.call(std::move(routine), places);
      rest.apply(plan, places.result, count);
      return true;
    }
  }
  return false;
}

}  // namespace opdock::gpu
