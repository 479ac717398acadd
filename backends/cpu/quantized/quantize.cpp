// Quantize and dequantize. A `quantize` is fused with the elementwise ops before it and with the
// `dequantize` nodes before those, so the float32 values of a requantisation stay in L1.
#include <algorithm>
#include <array>
#include <opdock/elementwise.hpp>
#include <unordered_set>
#include <vector>

#include "byte_functions.hpp"
#include "elementwise/elementwise.hpp"
#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

bool is_one_constant(Value value) { return value.is_constant() && value.constant().size() == 1; }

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

/// Replaces `result`, whose node names the step in errors.
Value claim_as_map(const char* label, Value result, MapFunction map, const Values& inputs) {
  Kernel kernel;
  kernel.infer = [dtype = result.dtype()](const Inference& inference) {
    infer_broadcast(inference, dtype);
  };
  kernel.map = std::move(map);
  const Value compiled =
      result.graph().add_compiled(label, std::move(kernel), inputs, result.producer()).front();
  Graph::replace(result, compiled);
  return compiled;
}

void claim_lookups(Value source, Lookups& lookups, Target target) {
  const ByteFunctions functions(source);
  for (const Value result : functions.results()) {
    const std::optional<ByteTable> table = functions.table_of(result);
    if (!table) {
      Graph::replace(result, source);
      continue;
    }
    const auto map = [target, table = *table](const Tile& tile) {
      target.integers->look_up({tile.input<std::uint8_t>(0), 0, tile.output<std::uint8_t>(), 0, 1,
                                static_cast<Index>(tile.count())},
                               table);
    };
    lookups[claim_as_map("int8_lookup", result, map, {source}).raw()] = *table;
  }
}

void claim_int8_binary(const QuantizedBinary& binary, Target target) {
  const auto map = [target, arithmetic = binary.arithmetic](const Tile& tile) {
    target.integers->combine[static_cast<std::size_t>(arithmetic.op)](
        tile.input<std::uint8_t>(0), tile.input<std::uint8_t>(1), static_cast<Index>(tile.count()),
        arithmetic, tile.output<std::uint8_t>());
  };
  claim_as_map(binary.arithmetic.op == ByteOperator::add ? "int8_add" : "int8_mul", binary.result,
               map, {binary.left, binary.right});
}

}  // namespace

bool converts_float32_and_int8(Node node) {
  const bool quantizes = node.is("quantize");
  if (!quantizes && !node.is("dequantize")) {
    return false;
  }
  const DType float_dtype = (quantizes ? node.input(0) : node.output()).type().dtype;
  const DType integer_dtype = (quantizes ? node.output() : node.input(0)).type().dtype;
  const auto precision = quantizes ? node.property<std::string_view>("precision") : "auto";
  return float_dtype == DType::float32 && is_8_bit(integer_dtype) &&
         (precision == "auto" || precision == "float32") &&
         node.input(1).type().dtype == DType::float32 &&
         (!node.input(2) || node.input(2).type().dtype == integer_dtype);
}

std::optional<QuantParams> constant_quant_params(Node node) {
  if (!converts_float32_and_int8(node) || !is_one_constant(node.input(1)) ||
      (node.input(2) && !is_one_constant(node.input(2)))) {
    return std::nullopt;
  }
  const Value zero_point = node.input(2);
  const Value integers = node.is("quantize") ? node.output() : node.input(0);
  const std::int32_t flip = integers.dtype() == DType::int8 ? 128 : 0;
  return QuantParams{node.input(1).constant().scalar<float>(),
                     flip + (zero_point ? zero_point.constant().scalar<std::int32_t>() : 0), flip};
}

void claim_quantize_nodes(Graph graph, const Kernels& kernels) {
  const Target target(kernels);
  Lookups lookups;
  std::unordered_set<const opdock_value*> sources;
  graph.for_each_node([&](Node node) {
    if (node.is("dequantize") && constant_quant_params(node) &&
        sources.insert(node.input(0).raw()).second) {
      claim_lookups(node.input(0), lookups, target);
    }
  });
  graph.for_each_node([&](Node node) {
    if (node.is("concat")) {
      claim_int8_concat(node, lookups, target);
    } else if (node.is("reduce")) {
      claim_int8_mean(node, target);
    } else if (const auto binary = QuantizedBinary::at(node, *target.integers)) {
      claim_int8_binary(*binary, target);
    } else if (node.is("quantize") && constant_quant_params(node)) {
      const Requantizer requantizer(node, target);
      claim_as_map("quantize", node.output(), requantizer, requantizer.sources());
    }
  });
  graph.for_each_node([&](Node node) {
    if (node.is("dequantize") && constant_quant_params(node)) {
      const auto map = [target, params = *constant_quant_params(node)](const Tile& tile) {
        target.integers->dequantize(tile.input<std::uint8_t>(0), static_cast<Index>(tile.count()),
                                    params, tile.output<float>());
      };
      claim_as_map("dequantize", node.output(), map, {node.input(0)});
    } else {
      claim_channel_quantize(node, target);
    }
  });
}

}  // namespace opdock::cpu::quantized
