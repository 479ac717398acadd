// The vector kernels for quantised tensors, for one instruction set. They take plain pointers and
// never allocate.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace opdock::cpu::integer {

using Index = std::int64_t;

/// A lane of 32 bits adds up this many products of codes at once.
inline constexpr Index step_depth = 4;
inline constexpr Index most_tile_rows = 6;
inline constexpr Index most_tile_vectors = 4;
/// The widest tile, and the distance between the rows of the sums that any tile writes.
inline constexpr Index sums_stride = 64;
/// No packed weight is larger in magnitude.
inline constexpr int largest_weight = 127;

/// One register tile of a product of codes. In each step, row r reads step_depth codes at
/// a + row_offsets[r] + step_offsets[step], and each column has as many weights. A depthwise tile
/// reads a code for each column there instead, in whole vectors, and uses a column's first weight.
struct CodeTile {
  const std::uint8_t* a;
  const Index* row_offsets;
  const Index* step_offsets;
  Index steps;
  const std::int8_t* weights;  ///< [step, column, step_depth]
  /// Steps that one vector of columns repeats, with what did not fit its weights the first time.
  /// They are listed for one vector after another.
  const Index* repeat_counts;
  const std::int32_t* repeated_steps;
  const std::int8_t* repeated_weights;
  std::int32_t* sums;  ///< whole vectors
  /// Weights that are needed next, fetched `prefetch_step` bytes at a time.
  const std::int8_t* prefetch;
  Index prefetch_step;
};

/// The map between float32 and bytes. An int8 is a uint8 that is 128 larger, with its top bit
/// flipped.
struct Coding {
  float scale = 1;
  std::int32_t zero = 0;  ///< as a uint8
  std::int32_t flip = 0;  ///< 128 for int8
};

/// `scaled_codes` are the scaled sums, rounded: no float bias, residual, clamp or division.
enum class Result : std::uint8_t { sums, reals, codes, scaled_codes };

/// From the sums of tiles to results. Every step rounds as the op that it stands for does.
struct SumRows {
  const std::int32_t* sums;
  Index rows;
  Index columns;
  const std::int32_t* weight_sums;
  std::int32_t zero_point;       ///< of the left operand
  const std::int32_t* sum_bias;  ///< or nullptr
  const float* scales;
  bool has_one_scale;
  const float* bias;      ///< or nullptr
  const float* residual;  ///< or nullptr
  const Index* residual_offsets;
  float low;
  float high;
  Coding coding;
  void* output;
  Index output_stride;
};

/// It holds 0. Both ends are NaN if any number was.
struct Range {
  float lowest = 0;
  float highest = 0;
};

inline constexpr Index nibbles_per_word = 8;
inline constexpr Index most_nibble_rows = 4;
inline constexpr float middle_nibble = 8;

/// One vector of columns of 4-bit weights. Each block is a vector of scales, perhaps one of zero
/// points, and vectors of 32-bit words that hold a column's next codes, lowest bits first.
struct NibbleStrip {
  const float* data;
  Index blocks;
  Index block_words;
  bool has_zero_points;
};

/// A nibble is masked where it lies in its half of a word, so it comes out this much too large.
constexpr float nibble_weight(Index position) {
  return static_cast<float>(1 << (4 * (position % 4)));
}

struct CodeKernels {
  using Tiles = std::array<void (*)(const CodeTile&), most_tile_vectors>;

  /// The backend's `instructions` that allow these kernels.
  std::string_view family;
  std::string_view name;
  Index lanes;
  Index tile_rows = 0;
  Index tile_vectors = 0;
  /// Whether tiles read the left operand as int8, and not as uint8.
  bool reads_signed;
  /// The first two weights of a step, and the last two, may add up to this much in magnitude.
  int pair_limit = 0;
  /// By rows - 1 and vectors - 1.
  std::array<Tiles, most_tile_rows> tiles = {};
  /// By vectors - 1. They have `tile_rows` rows.
  Tiles depthwise_tiles = {};
  /// By Result.
  std::array<void (*)(const SumRows&), 4> finish;
  Range (*range)(const float* x, Index count);
  /// Ties go to even, and NaN to the lowest code.
  void (*quantize)(const float* x, Index count, Coding coding, std::uint8_t* codes);
  void (*dequantize)(const std::uint8_t* codes, Index count, Coding coding, float* x);
  /// By rows - 1. A row of `factors` has, for each block, its elements divided by nibble_weight and
  /// then their plain sum. The results are a vector for each row, sums_stride apart.
  std::array<void (*)(const NibbleStrip&, const float* factors, float* results), most_nibble_rows>
      nibble_products;
  /// Writes a whole vector for each step of the depth, in order, `stride` apart.
  void (*expand_nibbles)(const NibbleStrip&, float* weights, Index stride);
};

/// Those that this processor can run, from best to worst.
const std::vector<const CodeKernels*>& supported_kernels();

}  // namespace opdock::cpu::integer
