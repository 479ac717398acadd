#include "winograd_filter_statistics.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

namespace opdock::cpu {
namespace {

/// The weights of one output channel, with each input's taps together.
void copy_filter(const FilterLayout& layout, const float* weights, Index group, Index output,
                 std::vector<float>& filter) {
  const Index taps_per_input = std::ssize(layout.tap_offsets);
  filter.resize(layout.inputs * taps_per_input);
  weights += (group * layout.group_stride) + (output * layout.output_stride);
  for (Index input = 0; input < layout.inputs; ++input) {
    std::copy_n(weights + (input * layout.input_stride), taps_per_input,
                &filter[input * taps_per_input]);
  }
}

bool has_few_magnitudes(std::span<const float> filter) {
  std::array<float, 24> seen{};
  auto* end = seen.begin();
  for (const float weight : filter) {
    if (std::find(seen.begin(), end, std::abs(weight)) == end) {
      if (end == seen.end()) {
        return false;
      }
      *end++ = std::abs(weight);
    }
  }
  return true;
}

bool is_trained(std::span<const float> filter) {
  std::uint32_t positive = 0;
  std::uint32_t negative = 0;
  std::uint32_t unbounded = 0;
  std::uint32_t tiny = 0;
  for (const float weight : filter) {
    positive += weight > 0 ? 1 : 0;
    negative += weight < 0 ? 1 : 0;
    unbounded += std::isfinite(weight) ? 0 : 1;
    tiny += weight != 0 && std::abs(weight) < 1e-6F ? 1 : 0;
  }
  const std::size_t zeros = filter.size() - positive - negative;
  if (unbounded == 0 && zeros == filter.size()) {
    return true;  // Its results are exact zeros either way.
  }
  // Beside tiny weights, some zeros are those that underflowed in float16.
  const bool is_masked = zeros > 2 && (tiny == 0 || zeros * 10 >= filter.size());
  // An integer, or a fraction with fewer significant bits than bfloat16 has.
  const auto is_round = [](float weight) {
    return (std::bit_cast<std::uint32_t>(weight) & 0x1FFFFU) == 0 || weight == std::trunc(weight);
  };
  return unbounded == 0 && positive > 0 && negative > 0 && !is_masked &&
         !std::ranges::all_of(filter, is_round) && !has_few_magnitudes(filter);
}

}  // namespace

bool are_trained_filters(const FilterLayout& layout, const float* weights) {
  std::vector<float> filter;
  for (Index index = 0; index < layout.groups * layout.outputs; ++index) {
    copy_filter(layout, weights, index / layout.outputs, index % layout.outputs, filter);
    if (!is_trained(filter)) {
      return false;
    }
  }
  return true;
}

void measure_channel_importance(const FilterLayout& layout, const float* weights, Index group,
                                float* importance) {
  std::vector<float> filter;
  const Index taps_per_input = std::ssize(layout.tap_offsets);
  std::vector<double> squares(layout.inputs);
  std::fill_n(importance, layout.inputs, 0.0F);
  for (Index output = 0; output < layout.outputs; ++output) {
    copy_filter(layout, weights, group, output, filter);
    double total = 0;
    for (Index input = 0; input < layout.inputs; ++input) {
      squares[input] = 0;
      for (const double tap : std::span(&filter[input * taps_per_input], taps_per_input)) {
        squares[input] += tap * tap;
      }
      total += squares[input];
    }
    const double share = total > 0 ? 1 / total : 0;
    for (Index input = 0; input < layout.inputs; ++input) {
      importance[input] += static_cast<float>(squares[input] * share);
    }
  }
}

}  // namespace opdock::cpu
