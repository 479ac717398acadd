#include "finite_differences.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "random_inputs.hpp"

namespace opdock::cli::checker {

WeightedSum::WeightedSum(const OpModel& model, const std::vector<Tensor>& inputs)
    : model_(model), inputs_(inputs), outputs_(model.run(inputs)), cotangents_(outputs_.size()) {
  Random random;
  bool is_sound = !output_difference(model.run(inputs), outputs_, no_tolerance);
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const Tensor& output = outputs_[index];
    if (!is_float(output.dtype())) {
      continue;
    }
    cotangents_[index] = random_tensor(output.dtype(), output.shape(), {}, random);
    is_measurable_ = is_measurable_ || output.size() > 0;
    is_double_ = is_double_ && output.dtype() == DType::float64;
    is_sound = is_sound && !is_half(output.dtype()) &&
               std::ranges::all_of(output.to_vector<double>(),
                                   [](double number) { return std::isfinite(number); });
  }
  is_measurable_ = is_measurable_ && is_sound;
}

std::vector<Slope> WeightedSum::slopes(std::size_t input, std::int64_t position) const {
  // Powers of two, so that the steps themselves are hardly rounded.
  const bool is_double = is_double_ && inputs_[input].dtype() == DType::float64;
  const double size = std::abs(inputs_[input].to_vector<double>()[position]);
  const int scale = size > 2 && std::isfinite(size) ? std::ilogb(size) : 0;
  std::vector<Slope> found;
  for (const int exponent : is_double ? std::array{-10, -18} : std::array{-6, -9}) {
    if (const auto slope = slope_by(input, position, std::ldexp(1.0, scale + exponent))) {
      found.push_back(*slope);
    }
  }
  return found;
}

std::optional<WeightedSum::Change> WeightedSum::change_by(std::size_t input, std::int64_t position,
                                                          double step) const {
  std::vector<Tensor> inputs = inputs_;
  const Tensor moved = inputs[input].cast(DType::float64);
  moved.data<double>()[position] += step;
  inputs[input] = moved.cast(inputs[input].dtype());
  std::vector<Tensor> outputs;
  try {
    outputs = model_.run(inputs);
  } catch (const Error&) {
    return std::nullopt;
  }
  double amount = 0;
  double changed_size = 0;
  double largest = 0;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index].shape() != outputs_[index].shape()) {
      return std::nullopt;
    }
    if (!cotangents_[index]) {
      continue;
    }
    const std::vector<double> before = outputs_[index].to_vector<double>();
    const std::vector<double> after = outputs[index].to_vector<double>();
    const std::vector<double> weights = cotangents_[index].to_vector<double>();
    for (std::size_t element = 0; element < before.size(); ++element) {
      const double size = std::abs(weights[element] * before[element]);
      amount += weights[element] * (after[element] - before[element]);
      changed_size += after[element] != before[element] ? size : 0;
      largest = std::max(largest, size);
    }
  }
  const double epsilon = is_double_ && inputs[input].dtype() == DType::float64
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  // The 1 stands for terms that cancel, and the largest for a change that rounding swallows.
  const Change change{amount, epsilon * (1 + changed_size + largest)};
  return std::isfinite(amount) ? std::optional(change) : std::nullopt;
}

std::optional<Slope> WeightedSum::slope_by(std::size_t input, std::int64_t position,
                                           double step) const {
  constexpr std::array<double, 4> offsets{-1, -0.5, 0.5, 1};
  std::array<double, 4> amounts{};
  double rounding = 0;
  for (std::size_t index = 0; index < offsets.size(); ++index) {
    const std::optional<Change> change = change_by(input, position, offsets.at(index) * step);
    if (!change) {
      return std::nullopt;
    }
    amounts.at(index) = change->amount;
    rounding = std::max(rounding, change->rounding);
  }
  // Four estimates, each exact for a parabola. They part at a kink or a jump.
  const auto [far_left, near_left, near_right, far_right] = amounts;
  const double narrow = (near_right - near_left) / step;
  const double wide = (far_right - far_left) / (2 * step);
  const double from_left = (far_left - (4 * near_left)) / step;
  const double from_right = ((4 * near_right) - far_right) / step;
  const double expanded = std::max(
      {std::abs(wide - narrow), std::abs(from_left - narrow), std::abs(from_right - narrow)});
  return Slope{narrow, (3 * expanded) + (2 * rounding / step)};
}

}  // namespace opdock::cli::checker
