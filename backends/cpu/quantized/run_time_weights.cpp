#include "run_time_weights.hpp"

#include <algorithm>
#include <cstring>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu::quantized {

RunTimeWeights::RunTimeWeights(DType dtype, const Shape& shape,
                               std::optional<std::uint8_t> zero_point,
                               const QuantizedKernels& kernels)
    : kernels_(&kernels),
      flip_(dtype == DType::uint8 ? 128 : 0),
      matrices_(element_count(shape.slice(0, shape.size() - 2))),
      depth_(shape[shape.size() - 2]) {
  const int zero = zero_point ? signed_zero(*zero_point) : INT8_MIN;
  const Index passes = 1 + divide_rounding_up(std::abs(zero), largest_weight);
  panels_ = std::make_shared<PackedInt8Weights>(depth_, shape.back(), passes, kernels);
}

std::size_t RunTimeWeights::scratch_bytes() const {
  return multiply_dims(matrices_, panels_->bytes + (panels_->channels * sizeof(std::int32_t)));
}

void RunTimeWeights::subtract_zero(int zero, const Int8Panel& panel, std::int8_t* weights,
                                   std::int32_t* sums) const {
  const Index step_bytes = panel.vectors * kernels_->lanes * step_depth;
  const Index pass_bytes = panels_->steps * step_bytes;
  int left = -zero;
  for (Index pass = 1; pass * panels_->steps < panel.steps; ++pass) {
    const int part = std::clamp(left, -largest_weight, largest_weight);
    left -= part;
    std::int8_t* const end = weights + ((pass + 1) * pass_bytes);
    std::memset(end - pass_bytes, part, pass_bytes);
    for (Index depth = depth_; depth < panels_->steps * step_depth; ++depth) {
      for (Index place = depth % step_depth; place < step_bytes; place += step_depth) {
        end[place - step_bytes] = 0;
      }
    }
  }
  for (Index column = 0; zero != 0 && column < panel.columns; ++column) {
    sums[column] -= static_cast<std::int32_t>(depth_ * zero);
  }
}

const std::int32_t* RunTimeWeights::pack(const std::uint8_t* values, std::uint8_t zero_point,
                                         std::byte* scratch, Threads threads) const {
  constexpr Index bytes_per_task = 32 << 10;
  const PackedInt8Weights& b = *panels_;
  const Index panels = std::ssize(b.panels);
  auto* const all_sums = reinterpret_cast<std::int32_t*>(scratch + (matrices_ * b.bytes));
  const auto pack_panels = [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index matrix = task / panels;
      const Int8Panel& panel = b.panels[task % panels];
      auto* weights = reinterpret_cast<std::int8_t*>(scratch + (matrix * b.bytes) + panel.offset);
      std::int32_t* sums = all_sums + (matrix * b.columns) + panel.first_column;
      kernels_->pack_panel({values + (matrix * depth_ * b.columns) + panel.first_column, b.columns,
                            depth_, panel.columns, flip_},
                           weights, sums);
      subtract_zero(signed_zero(zero_point), panel, weights, sums);
    }
  };
  threads.parallel_for(matrices_ * panels, bytes_per_task * panels / b.bytes, pack_panels);
  return all_sums;
}

}  // namespace opdock::cpu::quantized
