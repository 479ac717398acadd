#include "direct_kernel.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <opdock/tensor.hpp>

#include "shared_output.hpp"

namespace opdock::cli::checker {
namespace {

constexpr std::int64_t max_output_elements = std::int64_t{1} << 24U;
constexpr std::size_t scratch_alignment = 64;

/// Borrows types in the form that the ABI takes.
struct RawTypes {
  explicit RawTypes(const std::vector<Type>& types, bool with_absent) {
    raw.reserve(types.size());
    pointers.reserve(types.size());
    for (const Type& type : types) {
      const bool is_absent = with_absent && type.dtype == DType::unknown;
      pointers.push_back(is_absent ? nullptr : &raw.emplace_back(type.raw()));
    }
  }

  std::vector<opdock_type> raw;
  std::vector<const opdock_type*> pointers;
};

/// What the host infers for an elementwise op that has no inference of its own.
Type broadcast_type(const std::vector<Type>& inputs) {
  Type result = inputs.front().without_contents();
  for (const Type& input : inputs) {
    require(input.dtype == result.dtype, "the inputs must have one dtype");
    result = result.ranked && input.ranked
                 ? Type(result.dtype, broadcast_shapes(result.shape, input.shape))
                 : Type(result.dtype);
  }
  return result;
}

/// The input of an elementwise op as its tiles would hold it.
Tensor broadcast_to(const Tensor& input, const Shape& shape) {
  require(static_cast<bool>(input), "an input of an elementwise op is missing");
  if (broadcast_shapes(shape, input.shape()) != shape) {
    throw Fault(Check::inference, message("an input of shape ", input.shape(),
                                          " does not broadcast to the inferred shape ", shape));
  }
  Tensor expanded(input.dtype(), shape);
  const Shape strides = broadcast_strides(input.dims(), shape.size());
  const std::size_t size = size_of(input.dtype());
  for (std::int64_t index = 0, count = expanded.size(); index < count; ++index) {
    std::memcpy(expanded.bytes() + (index * size),
                input.bytes() + (offset_of(index, shape, strides) * size), size);
  }
  return expanded;
}

}  // namespace

/// The tensors of one call.
class DirectKernel::CallMemory {
 public:
  CallMemory(const std::vector<Tensor>& originals, const Inferred& inferred,
             const BufferLayout& layout)
      : inputs(originals), originals_(originals), layout_(layout) {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (const Tensor& original = originals[index]; original) {
        inputs[index] = guarded(message("input ", index), original.dtype(), original.shape());
        inputs[index].copy_from(original);
      }
      raw_inputs.push_back(inputs[index].raw());
    }
    outputs.resize(inferred.types.size());
    raw_outputs.resize(outputs.size());
    if (layout.overwritten) {
      set_output(0, inputs[*layout.overwritten]);
    }
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (const Type& type = inferred.types[index]; type.is_concrete()) {
        allocate(index, type.dtype, type.shape);
      }
    }
    if (const std::optional<opdock_update>& update = layout.updated) {
      const Tensor& input = originals[update->input];
      shared.emplace(guarded(message("output ", update->output), input.dtype(), layout.room), input,
                     outputs[update->output].shape());
      raw_inputs[update->input] = shared->input();
      raw_outputs[update->output] = shared->output();
    } else if (const std::optional<std::size_t>& index = layout.strided) {
      const Tensor& input = originals[*index];
      shared.emplace(guarded(message("input ", *index), input.dtype(), layout.room), input,
                     input.shape());
      raw_inputs[*index] = shared->input();
    }
  }

  TensorView state(std::size_t index, DType dtype, const Shape& shape) {
    Tensor& tensor = states_[index];
    if (!tensor || tensor.dtype() != dtype || tensor.shape() != shape) {
      const Tensor earlier = std::exchange(tensor, guarded(message("state ", index), dtype, shape));
      std::memset(tensor.bytes(), 0, tensor.byte_size());
      if (earlier) {
        std::memcpy(tensor.bytes(), earlier.bytes(),
                    std::min(earlier.byte_size(), tensor.byte_size()));
      }
    }
    return TensorView(tensor.raw());
  }

  Tensor guarded(const std::string& name, DType dtype, const Shape& shape,
                 std::size_t alignment = 1) {
    if (holds_pointers(dtype)) {
      return {dtype, shape};
    }
    require(is_known(shape), "shape ", list_text(shape), " has a negative size");
    const std::size_t size = multiply_dims(element_count(shape), size_of(dtype));
    const auto& buffer = buffers_.emplace_back(std::make_shared<GuardedBuffer>(
        message(name, " (", dtype, shape, ")"), size, layout_.placement, alignment));
    std::memset(buffer->data(), layout_.fill_byte, size);
    return Tensor::wrap(dtype, shape, buffer->data(), buffer);
  }

  TensorView allocate(std::size_t index, DType dtype, const Shape& shape) {
    require(index < outputs.size(), "there is no output ", index);
    require(element_count(shape) <= max_output_elements, "the output is too large to check");
    if (!outputs[index]) {
      set_output(index, guarded(message("output ", index), dtype, shape));
    } else if (outputs[index].dtype() != dtype || outputs[index].shape() != shape) {
      contradiction_ =
          message("the kernel gives ", dtype, shape, " as output ", index,
                  ", but shape inference gave ", outputs[index].dtype(), outputs[index].shape());
      fail(contradiction_);
    }
    return TensorView(raw_outputs[index]);
  }

  void give(std::size_t index, TensorView tensor) {
    require(static_cast<bool>(tensor), "output ", index, " is missing");
    allocate(index, tensor.dtype(), tensor.shape()).copy_from(tensor);
  }

  /// Checks the margins, the output types and the inputs. Call it after a failed call too.
  void check_memory_use() const {
    for (const auto& buffer : buffers_) {
      buffer->check_margins();
    }
    if (!contradiction_.empty()) {
      throw Fault(Check::inference, contradiction_);
    }
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const Tensor& input = inputs[index];
      if (input && !holds_pointers(input.dtype()) && layout_.overwritten != index &&
          std::memcmp(input.bytes(), originals_[index].bytes(), input.byte_size()) != 0) {
        throw Fault(Check::buffers, message("it modifies input ", index));
      }
    }
    const std::optional<opdock_update>& update = layout_.updated;
    if (update && shared && !shared->can_be_undone(originals_[update->input])) {
      throw Fault(Check::traits,
                  message("in place, it changes elements of input ", update->input,
                          update->overwrites != 0 ? " before it calls `will_overwrite` on them"
                                                  : ", which it claims only to extend"));
    }
  }

  /// Copies of the outputs, which no longer point into the inputs.
  std::vector<Tensor> results() const {
    std::vector<Tensor> copies;
    copies.reserve(outputs.size());
    for (const Tensor& output : outputs) {
      if (!output) {
        throw Fault(Check::inference, message("shape inference leaves output ", copies.size(),
                                              " open, and the kernel does not allocate it"));
      }
      const bool is_shared = shared && raw_outputs[copies.size()] == shared->output();
      copies.push_back(is_shared ? shared->result() : output.clone());
    }
    return copies;
  }

  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<const opdock_tensor*> raw_inputs;
  std::vector<const opdock_tensor*> raw_outputs;
  std::optional<SharedOutput> shared;

 private:
  void set_output(std::size_t index, const Tensor& tensor) {
    outputs[index] = tensor;
    raw_outputs[index] = outputs[index].raw();
  }

  const std::vector<Tensor>& originals_;
  BufferLayout layout_;
  std::vector<std::shared_ptr<GuardedBuffer>> buffers_;
  std::map<std::size_t, Tensor> states_;
  std::string contradiction_;
};

std::vector<Type> types_of(const std::vector<Tensor>& tensors) {
  std::vector<Type> types(tensors.size());
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    if (const Tensor& tensor = tensors[index]) {
      types[index] = Type(tensor.dtype(), tensor.shape());
      types[index].value = TensorView(tensor.raw());
    }
  }
  return types;
}

DirectKernel::DirectKernel(const Runtime& runtime, const OpInfo& info, const RawOp& op,
                           const OpCase& test_case)
    : kernel_(op.kernel),
      output_count_(test_case.output_count),
      values_(runtime.factory().op(info.name).set_properties(test_case.properties).properties()) {
  properties_.reserve(info.properties.size());
  for (const PropertySpec& spec : info.properties) {
    const auto found = std::ranges::find(values_, spec.name, &NamedProperty::name);
    require(found != values_.end() || !spec.required, "property '", spec.name, "' is required");
    properties_.push_back(
        {spec.name.c_str(), found != values_.end() ? found->value.raw() : nullptr});
  }
}

Inferred DirectKernel::infer(const std::vector<Type>& inputs) const {
  Inferred inferred{std::vector<Type>(output_count_), std::vector<Tensor>(output_count_)};
  if (kernel_.infer == nullptr) {
    inferred.types.front() = broadcast_type(inputs);
    return inferred;
  }
  OutputReceiver receiver{.set_type = [&](std::size_t index, const Type& given) {
    require(index < output_count_, "there is no output ", index);
    const Type type =
        (kernel_.traits & OPDOCK_TRAIT_INFERS_CONTENTS) != 0 ? given : given.without_contents();
    check_limit(Limit::rank, type.shape.size(), "a tensor's rank");
    inferred.contents[index] = Tensor(type.value);
    inferred.types[index] = type;
    inferred.types[index].value = TensorView(inferred.contents[index].raw());
  }};
  const RawTypes raw(inputs, true);
  const opdock_inference inference{sizeof(inference),   proxy_context(), properties(),
                                   raw.pointers.data(), inputs.size(),   nullptr,
                                   output_count_,       &receiver};
  const opdock_status status = kernel_.infer(kernel_.state, &inference);
  inferred.deferred = status == OPDOCK_DEFERRED;
  detail::check(inferred.deferred ? OPDOCK_OK : status);
  return inferred;
}

std::vector<Tensor> DirectKernel::run(const std::vector<Tensor>& inputs, const Inferred& inferred,
                                      const BufferLayout& layout) const {
  const bool is_tile = kernel_.run == nullptr;
  std::vector<Tensor> given = inputs;
  if (is_tile) {
    const Type& output = inferred.types.front();
    if (!output.is_concrete()) {
      throw Fault(Check::inference, "shape inference gives no shape for an elementwise op");
    }
    for (Tensor& input : given) {
      input = broadcast_to(input, output.shape);
    }
  }
  CallMemory memory(given, inferred, layout);
  const opdock_status status = is_tile ? call_map(memory) : call_run(memory, inferred);
  memory.check_memory_use();
  detail::check(status);
  return memory.results();
}

opdock_status DirectKernel::call_map(CallMemory& memory) const {
  std::vector<const void*> elements;
  std::vector<opdock_dtype> dtypes;
  elements.reserve(memory.raw_inputs.size());
  dtypes.reserve(memory.raw_inputs.size());
  for (const opdock_tensor* input : memory.raw_inputs) {
    elements.push_back(input->data);
    dtypes.push_back(input->dtype);
  }
  const Tensor& output = memory.outputs.front();
  const opdock_tile tile{
      sizeof(tile),    properties(),       static_cast<std::size_t>(output.size()),
      elements.data(), dtypes.data(),      elements.size(),
      output.bytes(),  output.raw()->dtype};
  return tile.count == 0 ? OPDOCK_OK : kernel_.map(kernel_.state, &tile);
}

opdock_status DirectKernel::call_run(CallMemory& memory, const Inferred& inferred) const {
  OutputReceiver receiver{
      .allocate = [&](std::size_t index, DType dtype,
                      const Shape& shape) { return memory.allocate(index, dtype, shape); },
      .give = [&](std::size_t index, TensorView tensor) { memory.give(index, tensor); },
      .state =
          [&](std::size_t index, DType dtype, const Shape& shape) {
            if ((kernel_.traits & OPDOCK_TRAIT_RANDOM) == 0) {
              fail("a kernel that holds state must have the trait `stateful`");
            }
            return memory.state(index, dtype, shape);
          },
      .overwrite =
          [&](const std::byte* address, std::size_t bytes) {
            if (memory.shared) {
              memory.shared->save(address, bytes);
            }
          }};
  void* plan = nullptr;
  std::size_t scratch_bytes = 0;
  if (kernel_.plan != nullptr) {
    const std::vector<Type> types = types_of(memory.inputs);
    const RawTypes inputs(types, true);
    const RawTypes outputs(inferred.types, false);
    const opdock_inference inference{
        sizeof(inference), proxy_context(),         properties(),  inputs.pointers.data(),
        types.size(),      outputs.pointers.data(), output_count_, &receiver};
    detail::check(kernel_.plan(kernel_.state, &inference, &plan, &scratch_bytes));
  }
  const Tensor scratch =
      scratch_bytes == 0
          ? Tensor()
          : memory.guarded("the scratch", DType::uint8, {static_cast<std::int64_t>(scratch_bytes)},
                           scratch_alignment);
  const opdock_call call{sizeof(call),
                         proxy_context(),
                         properties(),
                         memory.raw_inputs.data(),
                         memory.raw_inputs.size(),
                         memory.raw_outputs.data(),
                         output_count_,
                         plan,
                         scratch.raw(),
                         &receiver};
  const opdock_status status = kernel_.run(kernel_.state, &call);
  if (plan != nullptr && kernel_.destroy_plan != nullptr) {
    kernel_.destroy_plan(plan);
  }
  return status;
}

}  // namespace opdock::cli::checker
