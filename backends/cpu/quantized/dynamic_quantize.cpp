// Dynamic quantisation: one pass finds the range of a tensor, and a second quantises it.
#include <algorithm>
#include <cmath>
#include <opdock/shapes/sizes.hpp>
#include <span>

#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

constexpr Index range_chunk = 4096;

QuantParams params_for_range(std::span<const Range> ranges, const QuantizedKernels& kernels) {
  Range whole;
  for (const Range& range : ranges) {
    whole = std::isnan(range.lowest) ? range
                                     : Range{std::min(whole.lowest, range.lowest),
                                             std::max(whole.highest, range.highest)};
  }
  QuantParams params{whole.lowest == whole.highest ? 1 : (whole.highest - whole.lowest) / 255};
  const float below_zero = -whole.lowest;
  std::uint8_t zero = 0;
  kernels.quantize(&below_zero, 1, params, &zero);
  params.zero_point = zero;
  return params;
}

void run_dynamic_quantize(const Call& call, Index chunks, const QuantizedKernels& kernels) {
  constexpr Index grain = 4;
  const float* x = call.input(0).data<float>();
  const Index size = call.input(0).size();
  Range* ranges = chunks > 0 ? call.scratch().data_as<Range>() : nullptr;
  call.threads().parallel_for(chunks, grain, [&](Index begin, Index end) {
    for (Index chunk = begin; chunk < end; ++chunk) {
      const Index first = chunk * range_chunk;
      ranges[chunk] = kernels.range(x + first, std::min(range_chunk, size - first));
    }
  });
  const QuantParams params = params_for_range({ranges, static_cast<std::size_t>(chunks)}, kernels);
  auto* bytes = call.output(0).data<std::uint8_t>();
  call.threads().parallel_for(chunks, grain, [&](Index begin, Index end) {
    const Index first = begin * range_chunk;
    kernels.quantize(x + first, std::min(end * range_chunk, size) - first, params, bytes + first);
  });
  *call.output(1).data<float>() = params.scale;
  *call.output(2).data<std::uint8_t>() = static_cast<std::uint8_t>(params.zero_point);
}

}  // namespace

void claim_dynamic_quantize(Node node, Target target, NhwcLayout& layout) {
  const Value x = node.input(0);
  if (x.dtype() != DType::float32 || x.is_constant()) {
    return;
  }
  Kernel kernel;
  kernel.infer = [](const Inference& inference) {
    inference.set_output(0, DType::uint8);
    inference.set_output(1, DType::float32, {});
    inference.set_output(2, DType::uint8, {});
    inference.set_output(0, DType::uint8, inference.shape(0));
  };
  kernel.plan = [target](const Inference& inference) -> Plan {
    const Index chunks = divide_rounding_up(element_count(inference.shape(0)), range_chunk);
    return {[=](const Call& call) { run_dynamic_quantize(call, chunks, *target.integers); },
            chunks * sizeof(Range)};
  };
  const bool is_last = is_stored_as_nhwc(x);
  Values results = x.graph().add_compiled("dynamic_quantize", std::move(kernel),
                                          {is_last ? layout.to_nhwc(x, x.rank()) : x}, node, 3);
  if (is_last) {
    results.front() = layout.to_nchw(results.front());
  }
  const Values outputs = node.outputs();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (node.is_open()) {
      Graph::replace(outputs[index], results[index]);
    }
  }
}

}  // namespace opdock::cpu::quantized
