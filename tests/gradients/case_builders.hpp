// Short ways to write the rows that need more than an op and its inputs.
#pragma once

#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "gradient_case.hpp"

namespace opdock::test {

inline constexpr double endless = std::numeric_limits<double>::infinity();

inline Operand varying_list(const std::vector<double>& values) {
  return varying_at({std::ssize(values)}, values);
}
inline Operand fixed_number(double value) { return fixed(Tensor::of(value)); }
inline Operand fixed_integer(std::int64_t value) { return fixed(Tensor::of(value)); }
inline Operand fed_list(const std::vector<std::int64_t>& values) { return fed(Tensor::of(values)); }

/// The row, checked against these gradients of its sum.
inline GradientCase giving(GradientCase row, std::vector<std::vector<double>> expected) {
  row.expected = std::move(expected);
  return row;
}

inline GradientCase refused(GradientCase row, std::string cause) {
  row.refusal = std::move(cause);
  return row;
}

/// A row for an op with floats among its inputs, and no gradient for this reason.
inline GradientCase underivable(GradientCase row, std::string reason) {
  row.not_differentiable = std::move(reason);
  return refused(std::move(row), "has no gradient");
}

inline GradientCase in_single_precision(GradientCase row) {
  row.single_precision = true;
  return row;
}

/// The row with `finish` applied to its inputs and outputs.
inline GradientCase finished_with(GradientCase row,
                                  Values (*finish)(const Values& inputs, const Values& outputs)) {
  row.build = [own = row, finish](Graph graph, const Values& inputs) {
    return finish(inputs, graph.add(own.op, inputs, own.properties, own.outputs));
  };
  return row;
}

/// For an op with a discrete result: input 0 is multiplied by its sum, which counts as a constant.
inline GradientCase as_factor(GradientCase row) {
  return finished_with(std::move(row), [](const Values& inputs, const Values& outputs) {
    const Value numbers = outputs[0].graph().add("cast_like", {outputs[0], inputs[0]});
    return Values{inputs[0] * numbers.apply("reduce")};
  });
}

/// The row, with its op taken as TensorFlow's and imported by the mappings.
inline GradientCase from_tensorflow(const char* name, GradientCase row) {
  row.build = [name, own = row](Graph graph, const Values& inputs) {
    return graph.add_foreign({"tensorflow", "", name, 1, "node"}, inputs, own.properties,
                             own.outputs);
  };
  return row;
}

}  // namespace opdock::test
