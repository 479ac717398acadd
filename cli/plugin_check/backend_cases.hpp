// The tables from which the test graphs of a backend are made: a primitive, then an epilogue.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "random_inputs.hpp"

namespace opdock::cli::checker {

/// One valid use of a primitive.
struct PrimitiveCase {
  const char* op;
  /// Those after the first are its weights.
  std::vector<Shape> inputs;
  Properties properties = {};
  DType dtype = DType::float32;
  Ranges ranges = {.floats = 0, .integers = 3};
  /// Whether one element of its first input is NaN, which fused activations often lose.
  bool has_nan = false;
};

/// One row of the report. The first case of each op is also tried with mismatched shapes.
struct PrimitiveGroup {
  const char* name;
  std::vector<PrimitiveCase> cases;
};

/// The cases of these ops, or of all if none is given.
std::vector<PrimitiveGroup> primitive_groups(const std::vector<std::string>& ops);

/// Ops after a primitive that a backend may fuse with it.
struct Epilogue {
  /// The further input that it takes. A bias is a weight, and a residual is always fed.
  enum class Operand : std::uint8_t { none, channel_bias, last_axis_bias, residual };

  /// In terms of y, the primitive's result.
  const char* formula;
  /// Returns the graph's outputs.
  Values (*apply)(Value y, Value operand);
  Operand operand = Operand::none;
};

/// The first one does nothing.
std::vector<Epilogue> epilogues();

}  // namespace opdock::cli::checker
