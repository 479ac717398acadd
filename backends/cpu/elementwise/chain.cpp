#include "chain.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>
#include <unordered_map>

namespace opdock::cpu {
namespace {

/// The extra cache lines keep buffers from competing for the same sets.
constexpr std::size_t chain_buffer_bytes = (chain_chunk * sizeof(double)) + 320;
/// Most of the ops that have no function call the C library for each element.
constexpr Index portable_cost = 100;

Index element_size(Value value) { return static_cast<Index>(size_of(value.dtype())); }

/// Completes a block with copies of its first element, which can cause no error of their own.
void pad_block(const std::byte* elements, Index count, Index size, ElementBlock& block,
               const ElementwiseKernels& kernels) {
  block.repeat(elements, size, kernels);
  std::memcpy(block.bytes.data(), elements, count * size);
}

std::byte* chain_buffers(std::size_t count) {
  thread_local Tensor buffers;
  if (const auto bytes = static_cast<Index>(count * chain_buffer_bytes);
      !buffers || buffers.size() < bytes) {
    buffers = Tensor(DType::uint8, {bytes});
  }
  return buffers.bytes();
}

}  // namespace

BlockOperand ElementBlock::repeat(const std::byte* element, Index size,
                                  const ElementwiseKernels& kernels) {
  kernels.repeat_each[std::countr_zero(static_cast<std::size_t>(size))](element, 1, function_block,
                                                                        bytes.data());
  return {bytes.data(), 0};
}

/// An op's portable kernel, with a copy of the node's properties.
class Chain::PortableCall {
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

class Chain::Builder {
 public:
  Builder(Chain& chain, const ElementwiseGroup& group, StepMatcher& matcher)
      : chain_(chain), result_(group.result()) {
    for (const Value input : group.inputs) {
      places_[input.raw()] = {Place::Kind::input, chain.input_sizes_.size(), element_size(input)};
      chain.input_sizes_.push_back(element_size(input));
    }
    std::vector<ElementwiseStep> steps;
    std::vector<Node> covered;
    for (const Node node : group.nodes | std::views::reverse) {
      if (std::ranges::count(covered, node) == 0) {
        const ElementwiseStep& step = steps.emplace_back(matcher.step_ending_at(node, group.nodes));
        covered.insert(covered.end(), step.nodes.begin(), step.nodes.end());
        for (const Value input : step.inputs) {
          ++reads_left_[input.raw()];
        }
      }
    }
    for (const ElementwiseStep& step : steps | std::views::reverse) {
      add_step(step);
    }
  }

 private:
  Place add_constant(TensorView number) {
    const auto size = static_cast<Index>(number.byte_size());
    chain_.constants_.emplace_back().repeat(number.bytes(), size, chain_.kernels());
    return {Place::Kind::constant, chain_.constants_.size() - 1, size};
  }

  /// It takes the buffer of a spent operand only if their elements have one size.
  Place take_buffer(Index size, const std::vector<Place>& spent) {
    const auto reused = std::ranges::find(spent, size, &Place::size);
    if (reused != spent.end()) {
      return *reused;
    }
    if (free_buffers_.empty()) {
      return {Place::Kind::buffer, chain_.buffer_count_++, size};
    }
    const Place place{Place::Kind::buffer, free_buffers_.back(), size};
    free_buffers_.pop_back();
    return place;
  }

  Place add_link(Link link, Index size, bool is_last, const std::vector<Place>& spent) {
    link.result = is_last ? Place{Place::Kind::output, 0, size} : take_buffer(size, spent);
    for (const Place& place : spent) {
      if (is_last || place.index != link.result.index) {
        free_buffers_.push_back(place.index);
      }
    }
    chain_.cost_ += link.function != nullptr ? link.function->cost : portable_cost;
    return chain_.links_.emplace_back(std::move(link)).result;
  }

  void add_step(const ElementwiseStep& step) {
    Link link{};
    link.function = step.function;
    if (step.function == nullptr) {
      link.portable = std::make_shared<PortableCall>(step.nodes.front());
    }
    std::vector<Place> spent;
    for (const Value input : step.inputs) {
      const auto known = places_.find(input.raw());
      const Place place = known != places_.end() ? known->second : add_constant(input.constant());
      link.operands.push_back(place);
      if (place.kind == Place::Kind::buffer && --reads_left_[input.raw()] == 0) {
        spent.push_back(place);
      }
    }
    for (const Tensor& parameter : step.parameters) {
      link.operands.push_back(add_constant(parameter));
    }
    if (step.then != nullptr) {
      spent = {add_link(std::move(link), sizeof(float), false, spent)};
      link = {step.then, nullptr, spent, {}};
    }
    places_[step.result().raw()] =
        add_link(std::move(link), element_size(step.result()), step.result() == result_, spent);
  }

  Chain& chain_;
  Value result_;
  std::unordered_map<const opdock_value*, Place> places_;
  std::unordered_map<const opdock_value*, std::size_t> reads_left_;
  std::vector<std::size_t> free_buffers_;
};

Chain::Chain(const ElementwiseGroup& group, StepMatcher& matcher) : kernels_(&matcher.kernels()) {
  const Builder builder(*this, group, matcher);
}

/// A portable kernel reads only arrays, so beside a repeated block it takes a block at a time.
void Chain::run_portable(const Link& link, const BlockOperand* operands, std::byte* result,
                         Index count) const {
  const std::span given(operands, link.operands.size());
  const bool repeats = std::ranges::count(given, 0, &BlockOperand::step) > 0;
  const Index stride = repeats ? function_block : count;
  std::array<const void*, chain_limits.inputs> arrays{};
  for (Index done = 0; done < count; done += stride) {
    std::ranges::transform(given, arrays.begin(), [&](const BlockOperand& operand) {
      return operand.data + (done / function_block * operand.step);
    });
    (*link.portable)(arrays.data(), result + (done * link.result.size),
                     std::min(stride, count - done));
  }
  if (count < function_block) {
    ElementBlock block;
    pad_block(result, count, link.result.size, block, *kernels_);
    std::memcpy(result, block.bytes.data(), function_block * link.result.size);
  }
}

/// `count` is a number of whole blocks, or the part of one that is not padding.
void Chain::run_links(const BlockOperand* inputs, Index first_block, std::byte* output, Index count,
                      std::byte* buffers) const {
  const Index blocks = (count + function_block - 1) / function_block;
  std::array<BlockOperand, chain_limits.inputs> operands;
  for (const Link& link : links_) {
    for (BlockOperand* operand = operands.data(); const Place& place : link.operands) {
      if (place.kind == Place::Kind::input) {
        const BlockOperand& input = inputs[place.index];
        *operand++ = {input.data + (first_block * input.step), input.step};
      } else if (place.kind == Place::Kind::buffer) {
        *operand++ = {buffers + (place.index * chain_buffer_bytes), function_block * place.size};
      } else {
        *operand++ = {constants_[place.index].bytes.data(), 0};
      }
    }
    std::byte* result = link.result.kind == Place::Kind::output
                            ? output
                            : buffers + (link.result.index * chain_buffer_bytes);
    if (link.function == nullptr) {
      run_portable(link, operands.data(), result, count);
    } else if (!link.function->apply(operands.data(), result, blocks)) {
      fail(links_.size() > 1 ? message(link.function->op, ": ") : "", link.function->failure);
    }
  }
}

void Chain::run_last_block(const BlockOperand* inputs, Index block, std::byte* output, Index count,
                           std::byte* buffers) const {
  std::array<ElementBlock, chain_limits.inputs + 1> copies;
  std::array<BlockOperand, chain_limits.inputs> padded;
  for (std::size_t index = 0; index < input_sizes_.size(); ++index) {
    padded[index] = inputs[index];
    if (inputs[index].step != 0) {
      pad_block(inputs[index].data + (block * inputs[index].step), count, input_sizes_[index],
                copies[index], *kernels_);
      padded[index].data = copies[index].bytes.data();
    }
  }
  run_links(padded.data(), 0, copies.back().bytes.data(), count, buffers);
  std::memcpy(output, copies.back().bytes.data(), count * links_.back().result.size);
}

void Chain::run(const BlockOperand* inputs, std::byte* output, Index count) const {
  std::byte* buffers = buffer_count_ > 0 ? chain_buffers(buffer_count_) : nullptr;
  const Index size = links_.back().result.size;
  const Index whole = count / function_block * function_block;
  const Index chunk = buffer_count_ > 0 ? chain_chunk : whole;
  for (Index done = 0; done < whole; done += chunk) {
    run_links(inputs, done / function_block, output + (done * size), std::min(chunk, whole - done),
              buffers);
  }
  if (whole < count) {
    run_last_block(inputs, whole / function_block, output + (whole * size), count - whole, buffers);
  }
}

void Chain::run_on_arrays(const void* const* inputs, void* output, Index count) const {
  std::array<BlockOperand, chain_limits.inputs> operands{};
  for (std::size_t index = 0; index < input_sizes_.size(); ++index) {
    operands[index] = {static_cast<const std::byte*>(inputs[index]),
                       function_block * input_sizes_[index]};
  }
  run(operands.data(), static_cast<std::byte*>(output), count);
}

}  // namespace opdock::cpu
