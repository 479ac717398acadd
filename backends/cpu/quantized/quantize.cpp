// Quantize and dequantize. A `quantize` is fused with the elementwise ops before it and with the
// `dequantize` nodes before those, so the float32 values of a requantisation stay in L1.
#include <algorithm>
#include <array>
#include <opdock/elementwise.hpp>
#include <vector>

#include "elementwise/elementwise.hpp"
#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

bool is_one_constant(Value value, DType dtype) {
  return value.is_constant() && value.dtype() == dtype && value.constant().size() == 1;
}

/// Dequantises up to two inputs, applies at most one binary op and any unary ones, and quantises.
class Requantizer {
 public:
  Requantizer(Node quantize, Target target)
      : kernels_(target.integers), result_(*constant_quant_params(quantize)) {
    sources_ = {quantize.input(0)};
    while (sources_.size() == 1 && sources_.front().only_user()) {
      const Node node = sources_.front().producer();
      ArrayFunction function =
          node && node.is_open() ? simd_function(node, *target.floats) : nullptr;
      if (!function) {
        break;
      }
      functions_.push_back(std::move(function));
      sources_ = node.inputs();
    }
    std::ranges::reverse(functions_);
    for (Value& source : sources_) {
      const Node node = source.producer();
      input_params_.push_back(node.is("dequantize") ? constant_quant_params(node) : std::nullopt);
      source = input_params_.back() ? node.input(0) : source;
    }
  }

  /// Valid only while the graph is being compiled.
  const Values& sources() const { return sources_; }

  void operator()(const Tile& tile) const {
    constexpr Index chunk = 1024;
    alignas(64) std::array<std::array<float, chunk>, 2> buffers;
    const auto total = static_cast<Index>(tile.count());
    for (Index done = 0; done < total; done += chunk) {
      const Index count = std::min(chunk, total - done);
      std::array<const void*, 2> floats{};
      for (std::size_t index = 0; index < input_params_.size(); ++index) {
        if (input_params_[index]) {
          kernels_->dequantize(tile.input<std::uint8_t>(index) + done, count, *input_params_[index],
                               buffers[index].data());
        }
        floats[index] =
            input_params_[index] ? buffers[index].data() : tile.input<float>(index) + done;
      }
      for (const ArrayFunction& function : functions_) {
        function(floats.data(), buffers[0].data(), count);
        floats[0] = buffers[0].data();
      }
      kernels_->quantize(static_cast<const float*>(floats[0]), count, result_,
                         tile.output<std::uint8_t>() + done);
    }
  }

 private:
  const QuantizedKernels* kernels_;
  QuantParams result_;
  Values sources_;
  std::vector<std::optional<QuantParams>> input_params_;
  std::vector<ArrayFunction> functions_;
};

void claim_as_map(Node node, MapFunction map, const Values& inputs) {
  Kernel kernel;
  kernel.infer = [dtype = node.output().dtype()](const Inference& inference) {
    infer_broadcast(inference, dtype);
  };
  kernel.map = std::move(map);
  node.output().graph().claim(std::string(node.op()), std::move(kernel), inputs, node,
                              node.outputs());
}

}  // namespace

std::optional<QuantParams> constant_quant_params(Node node) {
  const bool quantizes = node.is("quantize");
  if (!quantizes && !node.is("dequantize")) {
    return std::nullopt;
  }
  const DType float_dtype = (quantizes ? node.input(0) : node.output()).type().dtype;
  const DType integer_dtype = (quantizes ? node.output() : node.input(0)).type().dtype;
  const auto precision = quantizes ? node.property<std::string_view>("precision") : "auto";
  const Value zero_point = node.input(2);
  if (float_dtype != DType::float32 || !is_8_bit(integer_dtype) ||
      (precision != "auto" && precision != "float32") ||
      !is_one_constant(node.input(1), DType::float32) ||
      (zero_point && !is_one_constant(zero_point, integer_dtype))) {
    return std::nullopt;
  }
  const std::int32_t flip = integer_dtype == DType::int8 ? 128 : 0;
  return QuantParams{node.input(1).constant().scalar<float>(),
                     flip + (zero_point ? zero_point.constant().scalar<std::int32_t>() : 0), flip};
}

void claim_quantize_nodes(Graph graph, const Kernels& kernels) {
  const Target target(kernels);
  graph.for_each_node([&](Node node) {
    if (node.is("quantize") && constant_quant_params(node)) {
      const Requantizer requantizer(node, target);
      claim_as_map(node, requantizer, requantizer.sources());
    }
  });
  graph.for_each_node([&](Node node) {
    if (node.is("dequantize") && constant_quant_params(node)) {
      const auto map = [target, params = *constant_quant_params(node)](const Tile& tile) {
        target.integers->dequantize(tile.input<std::uint8_t>(0), static_cast<Index>(tile.count()),
                                    params, tile.output<float>());
      };
      claim_as_map(node, map, {node.input(0)});
    }
  });
}

}  // namespace opdock::cpu::quantized
