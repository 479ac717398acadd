// The table of elementwise functions of one instruction set.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace opdock::cpu {

using Index = std::int64_t;

/// Functions take whole blocks, so they need no code for the end of an array. A block of bytes
/// fills the widest vector.
inline constexpr Index function_block = 64;
inline constexpr std::size_t max_operands = 4;

/// An array, or one block that stands for all the blocks: that is how a number is broadcast.
struct BlockOperand {
  const std::byte* data;
  Index step;  ///< from block to block, in bytes
};

/// The output may be an operand whose elements have the same size. False if a divisor is 0.
using BlockFunction = bool (*)(const BlockOperand* operands, std::byte* output, Index blocks);
/// In place, on rows of any length. `parameters` are the operands after the first.
using RowsFunction = void (*)(float* values, const Index* offsets, Index rows, Index columns,
                              const float* parameters);

/// The nodes that a function computes.
struct FunctionSignature {
  /// Or the name of a form in elementwise/steps.cpp, which several nodes spell.
  std::string_view op;
  /// The op's properties that follow its inputs as operands.
  std::array<std::string_view, 2> properties = {};
  /// For a power: the constant exponent that the formula has built in.
  std::optional<double> exponent = {};
  /// The time that it takes, where an addition takes 1.
  int cost = 1;
  /// What to report if the function returns false.
  std::string_view failure = {};
};

struct ElementwiseFunction : FunctionSignature {
  /// NumPy's names of the dtypes. Those beyond the last operand are empty.
  std::array<std::string_view, max_operands> operands;
  std::string_view result;
  BlockFunction apply;
  /// For an activation in float32; otherwise null.
  RowsFunction apply_to_rows;
};

using FunctionTable = std::vector<ElementwiseFunction>;

/// Out of line, since hundreds of entries are made with it.
void append_function(FunctionTable& table, const FunctionSignature& signature,
                     const std::array<std::string_view, max_operands>& operands,
                     std::string_view result, BlockFunction apply, RowsFunction apply_to_rows);
void sort_functions(FunctionTable& table);

/// The most bytes that `repeat_each` may write beyond its result.
inline constexpr Index repeat_overrun = 64;

struct ElementwiseKernels {
  /// Sorted by op. Of the entries that fit a node, the first is the fastest.
  FunctionTable functions;
  /// Writes each of `count` elements `times` times. By the logarithm of an element's size.
  std::array<void (*)(const std::byte* elements, Index count, Index times, std::byte* to), 4>
      repeat_each;
  /// Writes one row `times` times.
  void (*repeat_row)(const std::byte* row, Index bytes, Index times, std::byte* to);
  /// Copy rows to consecutive memory, and back.
  void (*gather_rows)(const float* values, const Index* offsets, Index rows, Index columns,
                      float* to);
  void (*scatter_rows)(const float* from, const Index* offsets, Index rows, Index columns,
                       float* values);
};

}  // namespace opdock::cpu
