// Gives a Winograd tile that holds infinities or NaNs the result of a direct convolution.
#include <cmath>
#include <limits>

#include "winograd_plan.hpp"

namespace opdock::cpu {
namespace {

/// The sign of a filter's tap, or 0, from its first transformed cell. Along each axis the outer
/// taps are multiples of the outer cells, and the middle one of the difference of cells 1 and 2.
float tap_sign(const WinogradWeights& weights, const float* first, const Panel& panel, Index tap) {
  const Index tile = weights.tile;
  const auto share = [&](Index position, Index cell) {
    if (position != 1) {
      return cell == position / 2 * (tile + 1) ? 1 : 0;
    }
    return (cell == 1 ? 1 : (cell == 2 ? -1 : 0)) * (tile == 2 ? 1 : -1);
  };
  double sum = 0;
  double rounding = 0;
  for (Index cell = 0; cell < weights.cells(); ++cell) {
    if (const int factor = share(tap / 3, cell % (tile + 2)) * share(tap % 3, cell / (tile + 2))) {
      const double weight = first[cell * weights.inputs * panel.width];
      sum += factor * weight;
      rounding += 4 * std::abs(weight) * std::numeric_limits<float>::epsilon();
    }
  }
  return std::abs(sum) > rounding ? static_cast<float>(std::copysign(1, sum)) : 0;
}

}  // namespace

void WinogradPlan::repair_tile(const LayerCall& call, const Panel& panel,
                               const Pixel& first) const {
  const auto [image, top, left] = first;
  Workspace alone;
  for (Index y = top; y < std::min(top + weights_->tile, window_.output[0]); ++y) {
    for (Index x = left; x < std::min(left + weights_->tile, window_.output[1]); ++x) {
      alone.pixels.push_back({image, y, x});
    }
  }
  // In a 4x4 tile a NaN reaches pixels whose windows do not hold it. So each is computed again,
  // from a patch that is zero outside its window.
  if (weights_->tile == 4) {
    prepare(alone, panel.group, 0, std::ssize(alone.pixels));
    spread(call, alone);
    multiply(call, alone, panel);
    gather(call, alone, panel);
  }
  for (const Pixel& pixel : alone.pixels) {
    sum_infinities(call, panel, pixel);
  }
}

std::vector<WinogradPlan::WindowTerm> WinogradPlan::unbounded_terms(const LayerCall& call,
                                                                    Index group,
                                                                    const Pixel& pixel) const {
  std::vector<WindowTerm> terms;
  for (Index tap = 0; tap < 9; ++tap) {
    const Index y = pixel[1] + (tap / 3) - window_.pad_begin[0];
    const Index x = pixel[2] + (tap % 3) - window_.pad_begin[1];
    if (y < 0 || y >= input_[1] || x < 0 || x >= input_[2]) {
      continue;
    }
    Index input = 0;
    for (std::size_t part = 0; part < part_count(call); ++part) {
      const WinogradPatch source = part_of(call, part, group);
      const Index cell = (((pixel[0] * input_[1]) + y) * input_[2]) + x;
      for (Index channel = 0; channel < source.channels; ++channel, ++input) {
        const float value = source.input[(cell * source.pixel_stride) + channel];
        if (std::isnan(value)) {
          return {{value, input, tap}};
        }
        if (std::isinf(value)) {
          terms.push_back({value, input, tap});
        }
      }
    }
  }
  return terms;
}

void WinogradPlan::sum_infinities(const LayerCall& call, const Panel& panel,
                                  const Pixel& pixel) const {
  const std::vector<WindowTerm> terms = unbounded_terms(call, panel.group, pixel);
  if (terms.empty() || std::isnan(terms.front().value)) {
    return;
  }
  const Index cell = (((pixel[0] * window_.output[0]) + pixel[1]) * window_.output[1]) + pixel[2];
  const Index position = (cell * weights_->groups * weights_->outputs) + panel.first_column;
  const Clamp clamp = call.activation.clamp;
  for (Index column = 0; column < panel.columns; ++column) {
    float sum = call.bias != nullptr ? call.bias[panel.first_column + column] : 0;
    sum += call.residual != nullptr ? call.residual[position + column] : 0;
    for (auto term = terms.begin(); term != terms.end() && !std::isnan(sum); ++term) {
      const float* cells = call.weights + panel.offset + (term->input * panel.width) + column;
      sum += term->value * tap_sign(*weights_, cells, panel, term->tap);
    }
    call.output[position + column] = std::min(std::max(sum, clamp.low), clamp.high);
  }
  call.activation.apply_function(kernels_, call.output + position, panel.columns);
}

}  // namespace opdock::cpu
