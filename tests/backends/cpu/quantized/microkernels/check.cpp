// Checks every table of int8 and int4 kernels that this processor can run against plain loops. It
// needs only the standard library, so that it can be built for another processor. Its arguments
// name tables that must be among them.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <random>
#include <source_location>

#include "quantized/microkernels/kernels.hpp"

namespace opdock::cpu::quantized {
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

std::vector<std::int8_t> safe_weights(Index count, const QuantizedKernels& kernels,
                                      bool is_depthwise) {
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

void check_microkernel(const QuantizedKernels& kernels, Index rows, Index vectors,
                       bool is_depthwise) {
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
  (is_depthwise ? kernels.depthwise_microkernels : kernels.microkernels[rows - 1])[vectors - 1](
      {a.data(), row_offsets.data(), step_offsets.data(), 3, weights.data(), repeat_counts.data(),
       repeated_steps.data(), repeated.data(), sums.data(), weights.data(), 0});

  for (Index place = 0; place < rows * width; ++place) {
    const Index row = place / width;
    const Index column = place % width;
    int expected = 0;
    const auto add_step = [&](Index step, const std::int8_t* own) {
      for (Index depth = 0; depth < step_depth; ++depth) {
        const int value =
            a[row_offsets[row] + step_offsets[step] + (is_depthwise ? column : depth)];
        expected += (kernels.reads_signed ? static_cast<std::int8_t>(value) : value) * own[depth];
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

std::uint8_t quantize_one(float x, QuantParams params) {
  const float value = std::nearbyint(x / params.scale) + params.zero_point;
  return static_cast<int>(std::isnan(value) ? 0 : std::clamp(value, 0.0F, 255.0F)) ^ params.flip;
}

void check_quantize(const QuantizedKernels& kernels, QuantParams params) {
  constexpr Index count = 83;
  std::vector<float> x = draw<float>(count, -300, 400);
  const Range range = kernels.range(x.data(), count);
  expect(range.lowest == std::ranges::min(x) && range.highest == std::ranges::max(x));
  x.back() = NAN;
  expect(std::isnan(kernels.range(x.data(), count).lowest));

  std::vector<std::uint8_t> bytes(count + 1, 7);
  std::vector<float> dequantized(count + 1, 7);
  kernels.quantize(x.data(), count, params, bytes.data());
  kernels.dequantize(bytes.data(), count, params, dequantized.data());
  for (Index index = 0; index < count; ++index) {
    expect(bytes[index] == quantize_one(x[index], params));
    expect(dequantized[index] == ((bytes[index] ^ params.flip) - params.zero_point) * params.scale);
  }
  expect(bytes.back() == 7 && dequantized.back() == 7);
}

void check_epilogue(const QuantizedKernels& kernels, QuantParams params) {
  constexpr Index rows = 2;
  constexpr Index columns = 35;
  const auto sums = draw<std::int32_t>(rows * sums_stride, -99, 99);
  const auto integers = draw<std::int32_t>(2 * columns, -9, 9);
  const auto floats = draw<float>(4 * columns, -3, 3);
  const std::vector<Index> residual_offsets{3 * columns, 2 * columns};
  std::vector<std::int32_t> as_int32(rows * columns);
  std::vector<float> as_float32(rows * columns);
  std::vector<std::uint8_t> as_int8(rows * columns);
  std::vector<std::uint8_t> as_scaled(rows * columns);
  const std::array<void*, 4> outputs{as_int32.data(), as_float32.data(), as_int8.data(),
                                     as_scaled.data()};
  for (std::size_t kind = 0; kind < outputs.size(); ++kind) {
    kernels.epilogues[kind]({sums.data(), rows, columns, integers.data(), 5, &integers[columns],
                             floats.data(), false, &floats[columns], floats.data(),
                             residual_offsets.data(), -200, 250, params, outputs[kind], columns});
  }
  for (Index place = 0; place < rows * columns; ++place) {
    const Index row = place / columns;
    const Index column = place % columns;
    const int sum =
        sums[(row * sums_stride) + column] - (5 * integers[column]) + integers[columns + column];
    const float scaled = std::clamp(
        (sum * floats[column]) + floats[columns + column] + floats[residual_offsets[row] + column],
        -200.0F, 250.0F);
    expect(as_int32[place] == sum && as_float32[place] == scaled);
    expect(as_int8[place] == quantize_one(scaled, params));
    expect(as_scaled[place] ==
           quantize_one(sum * floats[column], {1, params.zero_point, params.flip}));
  }
}

/// All numbers are small integers, so that every order of summation is exact.
void check_int4(const QuantizedKernels& kernels, Index rows, bool has_zero_points) {
  constexpr Index blocks = 3;
  constexpr Index words = 2;
  constexpr Index block_size = words * int4_per_word;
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
    for (Index position = 0; position < int4_per_word; ++position) {
      weights[(((word * int4_per_word) + position) * lanes) + (place % lanes)] =
          (((bits >> (4 * position)) & 15) - (has_zero_points ? block[lanes] : 8.0F)) * block[0];
    }
  }
  const Int4Strip strip{data.data(), blocks, words, has_zero_points};
  std::vector<float> expanded(weights.size());
  kernels.dequantize_int4(strip, expanded.data(), lanes);
  expect(expanded == weights);

  const auto x = draw<float>(rows * depth, -9, 9);
  std::vector<float> factors(rows * blocks * (block_size + 1));
  std::vector<float> expected(rows * sums_stride);
  for (Index place = 0; place < rows * depth; ++place) {
    float* block = &factors[place / block_size * (block_size + 1)];
    block[place % block_size] = x[place] / int4_place_value(place);
    block[block_size] += x[place];
    for (Index lane = 0; lane < lanes; ++lane) {
      expected[(place / depth * sums_stride) + lane] +=
          x[place] * weights[(place % depth * lanes) + lane];
    }
  }
  std::vector<float> results(expected.size());
  kernels.int4_gemvs[rows - 1](strip, factors.data(), results.data());
  expect(results == expected);
}

void check_table(const QuantizedKernels& kernels) {
  checked_table = kernels.name;
  for (Index vectors = 1; vectors <= kernels.tile_vectors; ++vectors) {
    for (Index rows = 1; rows <= kernels.tile_rows; ++rows) {
      check_microkernel(kernels, rows, vectors, false);
    }
    check_microkernel(kernels, kernels.tile_rows, vectors, true);
  }
  for (const QuantParams params : {QuantParams{}, {2, 131, 0}, {0.7F, 29, 128}}) {
    check_quantize(kernels, params);
    check_epilogue(kernels, params);
  }
  for (Index rows = 1; rows <= max_int4_gemv_rows; ++rows) {
    check_int4(kernels, rows, false);
    check_int4(kernels, rows, true);
  }
  std::printf("%s: checked\n", checked_table.c_str());
}

}  // namespace
}  // namespace opdock::cpu::quantized

int main(int count, char** names) {
  using namespace opdock::cpu::quantized;
  for (const QuantizedKernels* kernels : supported_kernels()) {
    check_table(*kernels);
  }
  for (int index = 1; index < count; ++index) {
    checked_table = names[index];
    expect(std::ranges::count(supported_kernels(), checked_table, &QuantizedKernels::name) == 1);
  }
  return failures == 0 ? 0 : 1;
}
