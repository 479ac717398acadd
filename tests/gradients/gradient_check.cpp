#include "gradient_check.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {
namespace {

using Elements = std::vector<double>;

/// A model at one point, and what is differentiated there.
struct CheckedPoint {
  Gradients differentiate() const { return model.gradients(fed, goal); }

  Model model;
  Tensors fed;
  GradientOptions goal;
};

Tensor operand_tensor(const Operand& operand, std::uint32_t position, DType real) {
  const Tensor tensor =
      operand.tensor
          ? operand.tensor
          : noise(operand.shape, position + 1, operand.low, operand.high).cast(DType::float64);
  return tensor.dtype() == DType::float64 ? tensor.cast(real) : tensor;
}

/// Sums the float outputs, or all if there are none, with noise or with ones as cotangents.
void choose_outputs(CheckedPoint& point, bool with_noise, std::uint32_t seed) {
  const Tensors outputs = point.model.run(point.fed);
  const bool has_floats = std::ranges::any_of(
      outputs, [](const auto& output) { return is_float(output.second.dtype()); });
  point.goal.of.clear();
  point.goal.cotangents.clear();
  for (const auto& [name, output] : outputs) {
    if (is_float(output.dtype()) || !has_floats) {
      point.goal.of.push_back(name);
    }
    if (is_float(output.dtype()) && with_noise) {
      point.goal.cotangents[name] = noise(output.shape(), ++seed).cast(output.dtype());
    }
  }
}

/// `real` takes the place of float64 in the inputs.
CheckedPoint point_of(const GradientCase& row, const Runtime& runtime,
                      DType real = DType::float64) {
  Tensors fed;
  GradientOptions goal;
  const Model model = runtime.build([&](Graph graph) {
    Values inputs(row.inputs.size());
    for (std::uint32_t index = 0; index < inputs.size(); ++index) {
      const Operand& operand = row.inputs[index];
      if (operand.kind == Operand::Kind::absent) {
        continue;
      }
      const Tensor tensor = operand_tensor(operand, index, real);
      if (operand.kind == Operand::Kind::fixed) {
        inputs[index] = graph.constant(tensor);
        continue;
      }
      const std::string name = message("input", index);
      fed[name] = tensor;
      inputs[index] =
          graph.add_input(name, Type(tensor.dtype(), Shape::filled(tensor.rank(), unknown_dim)));
      if (operand.kind == Operand::Kind::varying) {
        goal.wrt.push_back(name);
      }
    }
    const Values outputs = row.build ? row.build(graph, inputs)
                                     : graph.add(row.op, inputs, row.properties, row.outputs);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      graph.add_output(message("output", index), outputs[index]);
    }
  });
  CheckedPoint point{model, fed, goal};
  choose_outputs(point, row.expected.empty(), 100);
  return point;
}

/// The outputs and their gradients, as a function of the inputs and of the cotangents.
CheckedPoint derivative_of(CheckedPoint point) {
  const GradientOptions first = point.goal;
  point.model = point.model.extended([&](Graph graph, const TensorLookup& find) {
    Values of;
    Values cotangents;
    for (const auto& [output, cotangent] : first.cotangents) {
      const std::string name = "cotangent_of_" + output;
      of.push_back(find(output));
      cotangents.push_back(graph.add_input(name, Type(cotangent.dtype(), cotangent.shape())));
      point.fed[name] = cotangent;
      point.goal.wrt.push_back(name);
    }
    Values wrt(first.wrt.size());
    std::ranges::transform(first.wrt, wrt.begin(), find);
    const Differentiated results = graph.differentiate(of, wrt, cotangents);
    for (std::size_t index = 0; index < of.size(); ++index) {
      graph.add_output(message("value", index), results.values[index]);
    }
    for (std::size_t index = 0; index < wrt.size(); ++index) {
      graph.add_output("gradient_of_" + first.wrt[index], results.gradients[index]);
    }
  });
  choose_outputs(point, true, 200);
  return point;
}

double dot_product(TensorView tensor, const Elements& factors) {
  const Elements values = tensor.to_vector<double>();
  return std::inner_product(values.begin(), values.end(), factors.begin(), 0.0);
}

double objective_after_step(const CheckedPoint& point, const std::string& input,
                            const Elements& direction, double step) {
  Tensors fed = point.fed;
  Tensor& moved = fed.at(input);
  Elements values = moved.to_vector<double>();
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] += step * direction[index];
  }
  moved = Tensor::of(moved.shape(), values).cast(moved.dtype());
  const Tensors outputs = point.model.run(fed);
  double sum = 0;
  for (const auto& [name, cotangent] : point.goal.cotangents) {
    sum += dot_product(outputs.at(name), cotangent.to_vector<double>());
  }
  return sum;
}

/// One for each element, or else two of noise.
std::vector<Elements> probe_directions(const Tensor& input, bool each_element) {
  if (!each_element) {
    return {noise(input.shape(), 301).to_vector<double>(),
            noise(input.shape(), 302).to_vector<double>()};
  }
  std::vector<Elements> directions(input.size(), Elements(input.size()));
  for (std::size_t index = 0; index < directions.size(); ++index) {
    directions[index][index] = 1;
  }
  return directions;
}

void compare_with_differences(const GradientCase& row, const CheckedPoint& plain,
                              const CheckedPoint& tuned, bool is_first_order) {
  const double step = row.single_precision ? 0x1p-9 : 1e-6;
  const double tolerance = row.single_precision ? 2e-3 : 1e-6;
  const std::map<std::string, Tensors> answers{{"plain", plain.differentiate().gradients},
                                               {"optimised", tuned.differentiate().gradients}};
  for (const std::string& input : plain.goal.wrt) {
    const std::vector<Elements> directions = probe_directions(plain.fed.at(input), is_first_order);
    for (std::size_t index = 0; index < directions.size(); ++index) {
      const double slope = (objective_after_step(plain, input, directions[index], step) -
                            objective_after_step(plain, input, directions[index], -step)) /
                           (2 * step);
      for (const auto& [way, gradients] : answers) {
        ASSERT_EQ(gradients.at(input).shape(), plain.fed.at(input).shape());
        ASSERT_NEAR(dot_product(gradients.at(input), directions[index]), slope,
                    tolerance * (1 + std::abs(slope)))
            << (is_first_order ? "element " : "second derivative, direction ") << index << " of "
            << input << ", " << way;
      }
    }
  }
}

void compare_with_expected(const GradientCase& row, const CheckedPoint& point) {
  const Tensors gradients = point.differentiate().gradients;
  ASSERT_EQ(row.expected.size(), point.goal.wrt.size());
  for (std::size_t index = 0; index < row.expected.size(); ++index) {
    const std::string& name = point.goal.wrt[index];
    const Tensor& input = point.fed.at(name);
    EXPECT_TRUE(matches(gradients.at(name),
                        Tensor::of(input.shape(), row.expected[index]).cast(input.dtype())))
        << name;
  }
}

void compare_in_float32(const GradientCase& row, const CheckedPoint& plain) {
  const Tensors narrow = point_of(row, tuned_runtime(), DType::float32).differentiate().gradients;
  for (const auto& [name, wide] : plain.differentiate().gradients) {
    EXPECT_TRUE(matches(narrow.at(name), wide.cast(narrow.at(name).dtype())))
        << name << " in float32";
  }
}

}  // namespace

void check_gradient_case(const GradientCase& row) {
  const CheckedPoint plain = point_of(row, plain_runtime());
  const CheckedPoint tuned = point_of(row, tuned_runtime());
  if (!row.refusal.empty()) {
    for (const CheckedPoint& point : {plain, tuned}) {
      EXPECT_THAT(error_of([&] { point.differentiate(); }), testing::HasSubstr(row.refusal));
    }
    return;
  }
  if (!row.build) {
    compare_in_float32(row, plain);
  }
  if (!row.expected.empty()) {
    compare_with_expected(row, plain);
    compare_with_expected(row, tuned);
    return;
  }
  compare_with_differences(row, plain, tuned, true);
  if (row.first_order_only.empty()) {
    compare_with_differences(row, derivative_of(plain), derivative_of(tuned), false);
  }
}

}  // namespace opdock::test
