// Checks every table of integer kernels that this processor can run against plain loops. It needs
// only the standard library, so that it can be built for another processor. Its arguments name
// tables that must be among them.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <random>
#include <source_location>

#include "integer/vector/kernels.hpp"

namespace opdock::cpu::integer {
namespace {

std::mt19937 generator;
std::string checked_table;
int failures = 0;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds && ++failures <= 10) {
    std::printf("%s: line %u fails\n", checked_table.c_str(), where.line());
  }
}

/// Half of them are `lowest` or `highest`.
template <class T>
std::vector<T> draw(Index count, int lowest, int highest) {
  const int margin = (highest - lowest) / 2;
  std::uniform_int_distribution<int> numbers(lowest - margin, highest + margin);
  std::vector<T> values(count);
  std::ranges::generate(values, [&] { return std::clamp(numbers(generator), lowest, highest); });
  return values;
}

std::vector<std::int8_t> safe_weights(Index count, const CodeKernels& kernels, bool is_depthwise) {
  std::vector<std::int8_t> weights = draw<std::int8_t>(count, -largest_weight, largest_weight);
  for (Index index = 1; index < count; index += 2) {
    const std::int8_t first = weights[index - 1];
    weights[index] =
        std::clamp<int>(weights[index], -kernels.pair_limit - first, kernels.pair_limit - first);
  }
  for (Index index = 0; is_depthwise && index < count; ++index) {
    weights[index] = index % step_depth == 0 ? weights[index] : 0;
  }
  return weights;
}

void check_tile(const CodeKernels& kernels, Index rows, Index vectors, bool is_depthwise) {
  const Index lanes = kernels.lanes;
  const Index width = vectors * lanes;
  const std::vector<Index> row_offsets{50, 3, 41, 0, 17, 8};
  const std::vector<Index> step_offsets{9, 0, 22};
  // Vector v repeats v steps.
  const std::vector<Index> repeat_counts{0, 1, 2, 3};
  const std::vector<std::int32_t> repeated_steps{2, 0, 0, 1, 2, 2};
  const auto a = draw<std::uint8_t>(200, 0, 255);
  const auto weights = safe_weights(3 * width * step_depth, kernels, is_depthwise);
  const auto repeated = safe_weights(6 * lanes * step_depth, kernels, is_depthwise);
  std::vector<std::int32_t> sums(rows * sums_stride);
  (is_depthwise ? kernels.depthwise_tiles : kernels.tiles[rows - 1])[vectors - 1](
      {a.data(), row_offsets.data(), step_offsets.data(), 3, weights.data(), repeat_counts.data(),
       repeated_steps.data(), repeated.data(), sums.data(), weights.data(), 0});

  for (Index place = 0; place < rows * width; ++place) {
    const Index row = place / width;
    const Index column = place % width;
    int expected = 0;
    const auto add_step = [&](Index step, const std::int8_t* own) {
      for (Index depth = 0; depth < step_depth; ++depth) {
        const int code = a[row_offsets[row] + step_offsets[step] + (is_depthwise ? column : depth)];
        expected += (kernels.reads_signed ? static_cast<std::int8_t>(code) : code) * own[depth];
      }
    };
    for (Index step = 0; step < 3; ++step) {
      add_step(step, &weights[((step * width) + column) * step_depth]);
    }
    const Index vector = column / lanes;
    for (Index entry = vector * (vector - 1) / 2; entry < vector * (vector + 1) / 2; ++entry) {
      add_step(repeated_steps[entry], &repeated[((entry * lanes) + (column % lanes)) * step_depth]);
    }
    expect(sums[(row * sums_stride) + column] == expected);
  }
}

std::uint8_t encoded(float x, Coding coding) {
  const float code = std::nearbyint(x / coding.scale) + coding.zero;
  return static_cast<int>(std::isnan(code) ? 0 : std::clamp(code, 0.0F, 255.0F)) ^ coding.flip;
}

void check_codings(const CodeKernels& kernels, Coding coding) {
  constexpr Index count = 83;
  std::vector<float> x = draw<float>(count, -300, 400);
  const Range range = kernels.range(x.data(), count);
  expect(range.lowest == std::ranges::min(x) && range.highest == std::ranges::max(x));
  x.back() = NAN;
  expect(std::isnan(kernels.range(x.data(), count).lowest));

  std::vector<std::uint8_t> codes(count + 1, 7);
  std::vector<float> decoded(count + 1, 7);
  kernels.quantize(x.data(), count, coding, codes.data());
  kernels.dequantize(codes.data(), count, coding, decoded.data());
  for (Index index = 0; index < count; ++index) {
    expect(codes[index] == encoded(x[index], coding));
    expect(decoded[index] == ((codes[index] ^ coding.flip) - coding.zero) * coding.scale);
  }
  expect(codes.back() == 7 && decoded.back() == 7);
}

void check_finish(const CodeKernels& kernels, Coding coding) {
  constexpr Index rows = 2;
  constexpr Index columns = 35;
  const auto sums = draw<std::int32_t>(rows * sums_stride, -99, 99);
  const auto integers = draw<std::int32_t>(2 * columns, -9, 9);
  const auto reals = draw<float>(4 * columns, -3, 3);
  const std::vector<Index> residual_offsets{3 * columns, 2 * columns};
  std::vector<std::int32_t> as_sums(rows * columns);
  std::vector<float> as_reals(rows * columns);
  std::vector<std::uint8_t> as_codes(rows * columns);
  std::vector<std::uint8_t> as_scaled(rows * columns);
  const std::array<void*, 4> outputs{as_sums.data(), as_reals.data(), as_codes.data(),
                                     as_scaled.data()};
  for (std::size_t kind = 0; kind < outputs.size(); ++kind) {
    kernels.finish[kind]({sums.data(), rows, columns, integers.data(), 5, &integers[columns],
                          reals.data(), false, &reals[columns], reals.data(),
                          residual_offsets.data(), -200, 250, coding, outputs[kind], columns});
  }
  for (Index place = 0; place < rows * columns; ++place) {
    const Index row = place / columns;
    const Index column = place % columns;
    const int sum =
        sums[(row * sums_stride) + column] - (5 * integers[column]) + integers[columns + column];
    const float real = std::clamp(
        (sum * reals[column]) + reals[columns + column] + reals[residual_offsets[row] + column],
        -200.0F, 250.0F);
    expect(as_sums[place] == sum && as_reals[place] == real);
    expect(as_codes[place] == encoded(real, coding));
    expect(as_scaled[place] == encoded(sum * reals[column], {1, coding.zero, coding.flip}));
  }
}

/// All numbers are small integers, so that every order of summation is exact.
void check_nibbles(const CodeKernels& kernels, Index rows, bool has_zero_points) {
  constexpr Index blocks = 3;
  constexpr Index words = 2;
  constexpr Index block_size = words * nibbles_per_word;
  constexpr Index depth = blocks * block_size;
  const Index lanes = kernels.lanes;
  const Index header = has_zero_points ? 2 : 1;
  std::vector<float> data = draw<float>(blocks * (header + words) * lanes, -4, 15);
  std::vector<float> weights(depth * lanes);
  for (Index place = 0; place < blocks * words * lanes; ++place) {
    const Index word = place / lanes;
    float* block = &data[(word / words * (header + words) * lanes) + (place % lanes)];
    const auto bits = static_cast<std::uint32_t>(generator());
    block[(header + (word % words)) * lanes] = std::bit_cast<float>(bits);
    for (Index position = 0; position < nibbles_per_word; ++position) {
      weights[(((word * nibbles_per_word) + position) * lanes) + (place % lanes)] =
          (((bits >> (4 * position)) & 15) - (has_zero_points ? block[lanes] : 8.0F)) * block[0];
    }
  }
  const NibbleStrip strip{data.data(), blocks, words, has_zero_points};
  std::vector<float> expanded(weights.size());
  kernels.expand_nibbles(strip, expanded.data(), lanes);
  expect(expanded == weights);

  const auto x = draw<float>(rows * depth, -9, 9);
  std::vector<float> factors(rows * blocks * (block_size + 1));
  std::vector<float> expected(rows * sums_stride);
  for (Index place = 0; place < rows * depth; ++place) {
    float* block = &factors[place / block_size * (block_size + 1)];
    block[place % block_size] = x[place] / nibble_weight(place);
    block[block_size] += x[place];
    for (Index lane = 0; lane < lanes; ++lane) {
      expected[(place / depth * sums_stride) + lane] +=
          x[place] * weights[(place % depth * lanes) + lane];
    }
  }
  std::vector<float> results(expected.size());
  kernels.nibble_products[rows - 1](strip, factors.data(), results.data());
  expect(results == expected);
}

void check_table(const CodeKernels& kernels) {
  checked_table = kernels.name;
  for (Index vectors = 1; vectors <= kernels.tile_vectors; ++vectors) {
    for (Index rows = 1; rows <= kernels.tile_rows; ++rows) {
      check_tile(kernels, rows, vectors, false);
    }
    check_tile(kernels, kernels.tile_rows, vectors, true);
  }
  for (const Coding coding : {Coding{}, {2, 131, 0}, {0.7F, 29, 128}}) {
    check_codings(kernels, coding);
    check_finish(kernels, coding);
  }
  for (Index rows = 1; rows <= most_nibble_rows; ++rows) {
    check_nibbles(kernels, rows, false);
    check_nibbles(kernels, rows, true);
  }
  std::printf("%s: checked\n", checked_table.c_str());
}

}  // namespace
}  // namespace opdock::cpu::integer

int main(int count, char** names) {
  using namespace opdock::cpu::integer;
  for (const CodeKernels* kernels : supported_kernels()) {
    check_table(*kernels);
  }
  for (int index = 1; index < count; ++index) {
    checked_table = names[index];
    expect(std::ranges::count(supported_kernels(), checked_table, &CodeKernels::name) == 1);
  }
  return failures == 0 ? 0 : 1;
}
