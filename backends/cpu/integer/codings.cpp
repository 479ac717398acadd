// Quantising and dequantising whole tensors. A `quantize` takes in the arithmetic before it and the
// `dequantize` nodes before that, so that the floats between codes stay in the L1 cache.
#include <algorithm>
#include <array>
#include <vector>

#include "../claims.hpp"
#include "../elementwise.hpp"
#include "claims.hpp"
#include "layers.hpp"

namespace opdock::cpu::integer {
namespace {

bool is_one_constant(Value value, DType dtype) {
  return value.is_constant() && value.dtype() == dtype && value.constant().size() == 1;
}

/// Up to two sources, perhaps a function of both, functions of one argument, and a coding.
class Recoding {
 public:
  Recoding(Node quantize, Target target)
      : kernels_(target.codes), result_(*constant_coding(quantize)) {
    sources_ = {quantize.input(0)};
    while (sources_.size() == 1 && sources_.front().only_user()) {
      const Node node = sources_.front().producer();
      ArrayFunction function =
          node && node.is_open() ? vector_function(node, *target.floats) : nullptr;
      if (!function) {
        break;
      }
      functions_.push_back(std::move(function));
      sources_ = node.inputs();
    }
    std::ranges::reverse(functions_);
    for (Value& source : sources_) {
      const Node node = source.producer();
      codings_.push_back(node.is("dequantize") ? constant_coding(node) : std::nullopt);
      source = codings_.back() ? node.input(0) : source;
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
      std::array<const void*, 2> reals{};
      for (std::size_t index = 0; index < codings_.size(); ++index) {
        if (codings_[index]) {
          kernels_->dequantize(tile.input<std::uint8_t>(index) + done, count, *codings_[index],
                               buffers[index].data());
        }
        reals[index] = codings_[index] ? buffers[index].data() : tile.input<float>(index) + done;
      }
      for (const ArrayFunction& function : functions_) {
        function(reals.data(), buffers[0].data(), count);
        reals[0] = buffers[0].data();
      }
      kernels_->quantize(static_cast<const float*>(reals[0]), count, result_,
                         tile.output<std::uint8_t>() + done);
    }
  }

 private:
  const CodeKernels* kernels_;
  Coding result_;
  Values sources_;
  std::vector<std::optional<Coding>> codings_;
  std::vector<ArrayFunction> functions_;
};

void replace_with_map(Node node, MapFunction map, const Values& inputs) {
  Kernel kernel;
  kernel.infer = [dtype = node.output().dtype()](const Inference& inference) {
    inference.set_output(0, dtype);
    inference.set_output(
        0, dtype,
        broadcast_shapes(inference.shape(0), inference.shape(inference.input_count() - 1)));
  };
  kernel.map = std::move(map);
  replace_with(node, std::string(node.op()), std::move(kernel), inputs);
}

}  // namespace

std::optional<Coding> constant_coding(Node node) {
  const bool quantizes = node.is("quantize");
  if (!quantizes && !node.is("dequantize")) {
    return std::nullopt;
  }
  const DType reals = (quantizes ? node.input(0) : node.output()).type().dtype;
  const DType codes = (quantizes ? node.output() : node.input(0)).type().dtype;
  const auto precision = quantizes ? node.property<std::string_view>("precision") : "auto";
  const Value zero_point = node.input(2);
  if (reals != DType::float32 || !is_byte_code(codes) ||
      (precision != "auto" && precision != "float32") ||
      !is_one_constant(node.input(1), DType::float32) ||
      (zero_point && !is_one_constant(zero_point, codes))) {
    return std::nullopt;
  }
  const std::int32_t flip = codes == DType::int8 ? 128 : 0;
  return Coding{node.input(1).constant().scalar<float>(),
                flip + (zero_point ? zero_point.constant().scalar<std::int32_t>() : 0), flip};
}

void claim_codings(Graph graph, const Kernels& kernels) {
  const Target target(kernels);
  graph.for_each_node([&](Node node) {
    if (node.is("quantize") && constant_coding(node)) {
      const Recoding recoding(node, target);
      replace_with_map(node, recoding, recoding.sources());
    }
  });
  graph.for_each_node([&](Node node) {
    if (node.is("dequantize") && constant_coding(node)) {
      const auto map = [target, coding = *constant_coding(node)](const Tile& tile) {
        target.codes->dequantize(tile.input<std::uint8_t>(0), static_cast<Index>(tile.count()),
                                 coding, tile.output<float>());
      };
      replace_with_map(node, map, {node.input(0)});
    }
  });
}

}  // namespace opdock::cpu::integer
