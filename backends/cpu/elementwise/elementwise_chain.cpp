// Elementwise fusion. A chain takes a chunk of elements through all its ops before the next chunk,
// so intermediate values stay in L1. To the host it is one elementwise kernel.
#include <algorithm>
#include <cstring>
#include <memory>
#include <opdock/fusion/elementwise_groups.hpp>
#include <unordered_map>

#include "elementwise.hpp"

namespace opdock::cpu {
namespace {

/// Eight buffers of this many floats fill an L1 cache, and a call for each op costs little.
constexpr Index chunk_elements = 1024;
constexpr std::size_t chunk_bytes = chunk_elements * sizeof(double);
/// The host broadcasts no more inputs than this.
constexpr GroupLimits chain_limits{.inputs = 8, .nodes = 48};

/// An op's portable kernel, with a copy of the node's properties.
class PortableCall {
 public:
  explicit PortableCall(Node node)
      : op_(node.op()), kernel_(node.kernel()), output_dtype_(node.output().dtype()) {
    const std::span<const opdock_property> properties = node.properties().raw_properties();
    kept_.reserve(properties.size());
    for (const opdock_property& property : properties) {
      kept_.push_back({property.name, TensorView(property.value)});
    }
    raw_ = detail::RawProperties(kept_);
    for (const Value input : node.inputs()) {
      dtypes_.push_back(detail::raw(input.dtype()));
    }
  }
  PortableCall(const PortableCall&) = delete;
  PortableCall& operator=(const PortableCall&) = delete;

  void operator()(const void* const* inputs, void* output, Index count) const {
    const opdock_tile tile{
        sizeof(tile),   raw_.get(), static_cast<std::size_t>(count), inputs, dtypes_.data(),
        dtypes_.size(), output,     detail::raw(output_dtype_)};
    if (kernel_->map(kernel_->state, &tile) != OPDOCK_OK) {
      fail(static_cast<ErrorCode>(detail::host().last_error_code()), op_, ": ",
           detail::host().last_error());
    }
  }

 private:
  std::string op_;
  const opdock_kernel* kernel_;
  DType output_dtype_;
  Properties kept_;
  detail::RawProperties raw_{{}};
  std::vector<opdock_dtype> dtypes_;
};

/// Arrays are numbered: the inputs, the output, and then buffers and repeated constants.
class Chain {
 public:
  Chain(const ElementwiseGroup& group, const Kernels& kernels) {
    for (const Value input : group.inputs) {
      places_[input.raw()] = arrays_.size();
      arrays_.push_back({.step = size_of(input.dtype())});
    }
    output_ = arrays_.size();
    arrays_.push_back({.step = size_of(group.result().dtype())});
    for (const Node node : group.nodes) {
      add_link(node, node.output() == group.result(), kernels);
    }
    places_.clear();
    reads_left_.clear();
  }

  void operator()(const Tile& tile) const {
    thread_local Tensor buffers;
    if (const auto bytes = static_cast<Index>(buffer_count_ * chunk_bytes);
        !buffers || buffers.size() < bytes) {
      buffers = Tensor(DType::uint8, {bytes});
    }
    const auto address = [&](std::size_t index, Index done) {
      const Array& array = arrays_[index];
      if (index > output_) {
        return array.constant ? array.constant.bytes() : buffers.bytes() + array.offset;
      }
      return (index < output_ ? const_cast<std::byte*>(tile.input<std::byte>(index))
                              : tile.output<std::byte>()) +
             (done * array.step);
    };
    const auto total = static_cast<Index>(tile.count());
    std::array<const void*, chain_limits.inputs> inputs{};
    for (Index done = 0; done < total; done += chunk_elements) {
      for (const Link& link : links_) {
        for (std::size_t index = 0; index < link.inputs.size(); ++index) {
          inputs[index] = address(link.inputs[index], done);
        }
        link.apply(inputs.data(), address(link.output, done),
                   std::min(chunk_elements, total - done));
      }
    }
  }

 private:
  struct Array {
    std::size_t step = 0;    ///< of an input or the output, in bytes
    std::size_t offset = 0;  ///< of a buffer
    Tensor constant = {};
  };

  struct Link {
    ArrayFunction apply;
    std::vector<std::size_t> inputs;
    std::size_t output = 0;
  };

  std::size_t place_of(Value input) {
    const auto [entry, is_new] = places_.try_emplace(input.raw(), arrays_.size());
    if (is_new) {
      const TensorView number = input.constant();
      const Tensor repeated(number.dtype(), {chunk_elements});
      for (Index index = 0; index < chunk_elements; ++index) {
        std::memcpy(repeated.bytes() + (index * number.byte_size()), number.bytes(),
                    number.byte_size());
      }
      arrays_.push_back({.constant = repeated});
    }
    return entry->second;
  }

  /// A binary SIMD function reads a scalar operand once, so it need not be repeated.
  std::size_t place_of_number(Value input) {
    arrays_.push_back({.constant = Tensor(input.constant())});
    return arrays_.size() - 1;
  }

  std::size_t take_buffer() {
    if (free_buffers_.empty()) {
      arrays_.push_back({.offset = buffer_count_++ * chunk_bytes});
      return arrays_.size() - 1;
    }
    const std::size_t buffer = free_buffers_.back();
    free_buffers_.pop_back();
    return buffer;
  }

  void add_link(Node node, bool is_last, const Kernels& kernels) {
    Link& link = links_.emplace_back();
    link.apply = simd_function(node, kernels);
    const bool repeats_numbers = static_cast<bool>(link.apply);
    if (!link.apply) {
      link.apply = [call = std::make_shared<PortableCall>(node)](const void* const* inputs,
                                                                 void* output, Index count) {
        (*call)(inputs, output, count);
      };
    }
    // Taken first: an op that widens its input must not write over it.
    link.output = is_last ? output_ : take_buffer();
    places_[node.output().raw()] = link.output;
    reads_left_[node.output().raw()] = node.output().users().size();
    for (const Value input : node.inputs()) {
      link.inputs.push_back(repeats_numbers && is_scalar_constant(input) ? place_of_number(input)
                                                                         : place_of(input));
      const auto left = reads_left_.find(input.raw());
      if (left != reads_left_.end() && --left->second == 0) {
        free_buffers_.push_back(link.inputs.back());
      }
    }
  }

  std::vector<Array> arrays_;
  std::size_t output_ = 0;
  std::size_t buffer_count_ = 0;
  std::vector<Link> links_;

  // While it is being built.
  std::unordered_map<const opdock_value*, std::size_t> places_;
  std::unordered_map<const opdock_value*, std::size_t> reads_left_;
  std::vector<std::size_t> free_buffers_;
};

}  // namespace

void claim_elementwise_chains(Graph graph, const Kernels& kernels) {
  const std::vector<ElementwiseGroup> groups =
      elementwise_groups(graph, chain_limits, [](Node /*node*/) { return true; });
  for (const ElementwiseGroup& group : groups) {
    if (group.nodes.size() > 1) {
      Kernel kernel;
      kernel.infer = group.inference();
      kernel.map = Chain(group, kernels);
      graph.claim("elementwise", std::move(kernel), group.inputs, group.nodes.back(),
                  {group.result()});
    }
  }
}

}  // namespace opdock::cpu
