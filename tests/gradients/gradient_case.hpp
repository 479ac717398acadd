// The rows of the table-driven gradient test. Each file of this folder registers a table:
//
//   const GradientTable pool_table("pools", [] {
//     return GradientCases{
//         {"pool", {varying({1, 2, 4, 4})}, {{"kernel", Shape{2, 2}}}},
//         {"gather", {varying({3, 2}), fixed_list({2, 0, 2})}},
//     };
//   });
//
// `gradients_test --gtest_filter='*.pools'` runs one, and OPDOCK_GRADIENT_OP=pool picks its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <opdock/runtime.hpp>
#include <string>
#include <utility>
#include <vector>

namespace opdock::test {

/// An input of a row. `{}` is an absent one.
struct Operand {
  enum class Kind : std::uint8_t { absent, varying, fixed, fed };

  Kind kind = Kind::absent;
  /// If there is none, float64 noise of `shape` in [low, high), different for each input.
  Tensor tensor = {};
  Shape shape = {};
  float low = -1;
  float high = 1;
};

/// Noise whose gradient is checked.
inline Operand varying(const Shape& shape, float low = -1, float high = 1) {
  return {Operand::Kind::varying, {}, shape, low, high};
}
/// Chosen numbers whose gradient is checked.
inline Operand varying_at(const Shape& shape, const std::vector<double>& values) {
  return {Operand::Kind::varying, Tensor::of(shape, values)};
}
/// A constant.
inline Operand fixed(const Tensor& tensor) { return {Operand::Kind::fixed, tensor}; }
inline Operand fixed_list(const std::vector<std::int64_t>& values) {
  return fixed(Tensor::of(values));
}
inline Operand fixed_integers(const Shape& shape, const std::vector<std::int64_t>& values) {
  return fixed(Tensor::of(shape, values));
}
inline Operand fixed_noise(const Shape& shape, float low = -1, float high = 1) {
  return {Operand::Kind::fixed, {}, shape, low, high};
}
/// An input that is only known during the run, and whose gradient is not asked for.
inline Operand fed(const Tensor& tensor) { return {Operand::Kind::fed, tensor}; }

/// The gradient of the float outputs, each times a random cotangent, is compared with float64
/// central differences for every varying input, plain and optimised. So is the gradient of that.
/// A row without `build` must also give the same gradient in float32.
struct GradientCase {
  /// The registry op that the row is about.
  std::string op;
  std::vector<Operand> inputs = {};
  Properties properties = {};
  std::size_t outputs = 1;
  /// Gives the outputs in place of one node of `op`, for a row that needs more nodes or subgraphs.
  /// Other ops that it adds with Graph::add count as tested only if `also_covers` names them.
  std::function<Values(Graph, const Values& inputs)> build = nullptr;
  std::vector<std::string> also_covers = {};
  /// If set, differentiating must fail with an error that contains this. A row without inputs is
  /// not run: it lists an op that takes no floats.
  std::string refusal = {};
  /// Why the op has neither rule nor decomposition. Such an op needs a row that says so.
  std::string not_differentiable = {};
  /// Why the second derivative is not checked.
  std::string first_order_only = {};
  /// For an op that computes in float32 whatever it is given: longer steps, float32's tolerance.
  bool single_precision = false;
  /// In place of differences, at a kink or where a convention decides: the gradient of the sum of
  /// the outputs, for each varying input.
  std::vector<std::vector<double>> expected = {};
};

using GradientCases = std::vector<GradientCase>;

/// A row for an op that has a kernel, no gradient, and no float input to have one.
inline GradientCase takes_no_floats(std::string op) {
  return {.op = std::move(op), .not_differentiable = "it takes no floats"};
}

/// Registers the test Gradients.NAME. `make` is called when a test needs the rows.
class GradientTable {
 public:
  GradientTable(const char* name, GradientCases (*make)());
};

}  // namespace opdock::test
