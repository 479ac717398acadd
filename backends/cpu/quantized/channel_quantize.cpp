// Quantize and dequantize with parameters that come with the run, or that vary along an axis or
// from block to block.
#include <algorithm>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/sizes.hpp>

#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

/// Elements that follow each other and have the same parameters, or ones that follow each other
/// too.
struct ParameterRun {
  Index length;
  Index parameter;
  bool is_shared;
};

class Granularity {
 public:
  Granularity(const Call& call, Dims x) : inner_(element_count(x)) {
    if (call.input(1).size() != 1) {
      const AxisSplit split(x, normalize_axis(call.property<Index>("axis"), x.size()));
      extent_ = split.extent;
      inner_ = split.inner;
      block_ = std::min(call.property<Index>("block_size"), extent_);
    }
  }

  /// Calls visit(first, run) for runs that cover the elements from `begin` to `end`.
  template <class Visit>
  void for_each_run(Index begin, Index end, const Visit& visit) const {
    const Index blocks = block_ == 0 ? 0 : divide_rounding_up(extent_, block_);
    for (Index first = begin; first < end;) {
      const Index within = first % inner_;
      const Index index = first / inner_ % extent_;
      const Index row = block_ == 0 ? 0 : (first / inner_ / extent_ * blocks) + (index / block_);
      const Index last = std::min(end, first + (inner_ == 1 ? extent_ - index : inner_ - within));
      if (block_ == 0) {
        visit(first, {last - first, index, inner_ != 1});
      } else if (inner_ != 1) {
        visit(first, {last - first, (row * inner_) + within, false});
      } else {
        for (Index start = first - (index % block_), own = row; start < last; start += block_) {
          const Index from = std::max(start, first);
          visit(from, {std::min(start + block_, last) - from, own++, true});
        }
      }
      first = last;
    }
  }

 private:
  Index extent_ = 1;
  Index inner_;
  Index block_ = 0;
};

void run_with_parameters(const Call& call, bool quantizes, const QuantizedKernels& kernels) {
  constexpr Index elements_per_task = 16 << 10;
  const TensorView integers = quantizes ? call.output(0) : call.input(0);
  auto* const bytes = integers.data_as<std::uint8_t>();
  auto* const floats = (quantizes ? call.input(0) : call.output(0)).data_as<float>();
  const float* scales = call.input(1).data<float>();
  const auto* zero_points = call.has_input(2) ? call.input(2).data_as<std::uint8_t>() : nullptr;
  const std::int32_t flip = integers.dtype() == DType::int8 ? 128 : 0;
  const Granularity granularity(call, integers.dims());
  const bool has_one_zero = zero_points == nullptr || call.input(2).size() == 1;
  const std::uint8_t one_zero = has_one_zero && zero_points != nullptr ? *zero_points : 0;
  const auto convert = [&](Index first, const ParameterRun& run) {
    const ParamArrays arrays{scales + run.parameter,
                             has_one_zero ? nullptr : zero_points + run.parameter, one_zero, flip};
    const QuantParams shared{*arrays.scales, (has_one_zero ? one_zero : *arrays.zero_points) ^ flip,
                             flip};
    if (quantizes && run.is_shared) {
      kernels.quantize(floats + first, run.length, shared, bytes + first);
    } else if (quantizes) {
      kernels.quantize_each(floats + first, run.length, arrays, bytes + first);
    } else if (run.is_shared) {
      kernels.dequantize(bytes + first, run.length, shared, floats + first);
    } else {
      kernels.dequantize_each(bytes + first, run.length, arrays, floats + first);
    }
  };
  call.threads().parallel_for(integers.size(), elements_per_task, [&](Index begin, Index end) {
    granularity.for_each_run(begin, end, convert);
  });
}

}  // namespace

void claim_channel_quantize(Node node, Target target) {
  if (!converts_float32_and_int8(node)) {
    return;
  }
  // Many zero points need as many scales.
  const Value zero_point = node.input(2);
  const Index zero_points = zero_point ? element_count(zero_point.shape()) : 1;
  const Shape scales = node.input(1).shape();
  if (zero_points != 1 && (!is_known(scales) || element_count(scales) == 1)) {
    return;
  }
  Kernel kernel;
  kernel.run = [target, quantizes = node.is("quantize")](const Call& call) {
    run_with_parameters(call, quantizes, *target.integers);
  };
  node.output().graph().claim(std::string(node.op()), std::move(kernel), node);
}

}  // namespace opdock::cpu::quantized
