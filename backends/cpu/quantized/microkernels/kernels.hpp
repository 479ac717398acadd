// The table of int8 and int4 microkernels of one instruction set. They take plain pointers and
// never allocate.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace opdock::cpu::quantized {

using Index = std::int64_t;

/// A step of the microkernel adds this many 8-bit products to each int32 lane.
inline constexpr Index step_depth = 4;
inline constexpr Index max_tile_rows = 6;
inline constexpr Index max_tile_vectors = 4;
/// The width of the widest tile, and the row stride of every tile's int32 accumulators.
inline constexpr Index sums_stride = 64;
/// No packed weight is larger in magnitude.
inline constexpr int largest_weight = 127;

/// The arguments of the int8 GEMM microkernel. In each step, row r reads step_depth bytes at a +
/// row_offsets[r] + step_offsets[step], and each column has as many weights. The depthwise
/// microkernel reads a byte for each column there instead, in whole vectors, and uses a column's
/// first weight.
struct Int8Tile {
  const std::uint8_t* a;
  const Index* row_offsets;
  const Index* step_offsets;
  Index steps;
  const std::int8_t* weights;  ///< [step, column, step_depth]
  /// The steps that are repeated with the remainder of their weights (see int8_weights.hpp), listed
  /// for one vector of columns after another.
  const Index* repeat_counts;
  const std::int32_t* repeated_steps;
  const std::int8_t* repeated_weights;
  std::int32_t* sums;  ///< whole vectors
  /// The weights that are needed next, which are prefetched `prefetch_step` bytes apart.
  const std::int8_t* prefetch;
  Index prefetch_step;
};

/// Per-tensor quantisation parameters. An int8 is handled as a uint8 that is 128 larger, with its
/// top bit flipped.
struct QuantParams {
  float scale = 1;
  std::int32_t zero_point = 0;  ///< as a uint8
  std::int32_t flip = 0;        ///< 128 for int8
};

/// What the epilogue writes. `scaled_int8` is a requantisation by the scale alone: no float bias,
/// residual, clamp or division.
enum class OutputKind : std::uint8_t { int32, float32, int8, scaled_int8 };

/// The arguments of the epilogue, which turns int32 accumulators into outputs. Each of its stages
/// rounds as the op that it replaces does.
struct EpilogueArgs {
  const std::int32_t* sums;
  Index rows;
  Index columns;
  const std::int32_t* weight_sums;
  std::int32_t zero_point;         ///< of the left operand
  const std::int32_t* int32_bias;  ///< or nullptr
  const float* scales;
  bool has_one_scale;
  const float* bias;      ///< or nullptr
  const float* residual;  ///< or nullptr
  const Index* residual_offsets;
  float low;
  float high;
  QuantParams params;
  void* output;
  Index output_stride;
};

/// The range of some numbers, widened to hold 0. Both ends are NaN if any number is.
struct Range {
  float lowest = 0;
  float highest = 0;
};

inline constexpr Index int4_per_word = 8;
inline constexpr Index max_int4_gemv_rows = 4;
inline constexpr float default_int4_zero_point = 8;

/// One vector of columns of int4 weights. Each block is a vector of scales, perhaps one of zero
/// points, and vectors of 32-bit words that hold a column's next eight weights, lowest bits first.
struct Int4Strip {
  const float* data;
  Index blocks;
  Index block_words;
  bool has_zero_points;
};

/// The GEMV masks an int4 where it lies in its half of a word, so it comes out this much too large.
constexpr float int4_place_value(Index position) {
  return static_cast<float>(1 << (4 * (position % 4)));
}

struct QuantizedKernels {
  using Microkernels = std::array<void (*)(const Int8Tile&), max_tile_vectors>;

  /// The backend's `instructions` that allow these kernels.
  std::string_view family;
  std::string_view name;
  Index lanes;
  Index tile_rows = 0;
  Index tile_vectors = 0;
  /// Whether the microkernels read the left operand as int8, and not as uint8.
  bool reads_signed;
  /// The first two weights of a step, and the last two, may add up to this much in magnitude.
  int pair_limit = 0;
  /// By rows - 1 and vectors - 1.
  std::array<Microkernels, max_tile_rows> microkernels = {};
  /// By vectors - 1. They have `tile_rows` rows.
  Microkernels depthwise_microkernels = {};
  /// By OutputKind.
  std::array<void (*)(const EpilogueArgs&), 4> epilogues;
  Range (*range)(const float* x, Index count);
  /// Ties go to even, and NaN to the lowest value.
  void (*quantize)(const float* x, Index count, QuantParams params, std::uint8_t* bytes);
  void (*dequantize)(const std::uint8_t* bytes, Index count, QuantParams params, float* x);
  /// The int4 GEMV, by rows - 1. A row of `factors` has, for each block, its elements divided by
  /// int4_place_value and then their plain sum. The results are a vector for each row, sums_stride
  /// apart.
  std::array<void (*)(const Int4Strip&, const float* factors, float* results), max_int4_gemv_rows>
      int4_gemvs;
  /// Writes a whole vector of weights for each step of the depth, in order, `stride` apart.
  void (*dequantize_int4)(const Int4Strip&, float* weights, Index stride);
};

/// Those that this processor can run, from best to worst.
const std::vector<const QuantizedKernels*>& supported_kernels();

}  // namespace opdock::cpu::quantized
