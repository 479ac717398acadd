#include "shared_output.hpp"

#include <cstring>
#include <utility>

namespace opdock::cli::checker {
namespace {

/// Calls visit(dense offset, strided offset), in bytes, for each element of a tensor.
template <class Visit>
void for_each_element(TensorView tensor, const Shape& strides, const Visit& visit) {
  const std::size_t size = size_of(tensor.dtype());
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    visit(index * size, offset_of(index, tensor.dims(), strides) * size);
  }
}

}  // namespace

std::optional<Shape> SharedOutput::room_for(const opdock_kernel& kernel,
                                            const opdock_update& update, TensorView input,
                                            const Type& output) {
  if (!input || !output.is_concrete() || holds_pointers(output.dtype) ||
      input.dtype() != output.dtype || input.rank() != output.shape.size()) {
    return std::nullopt;
  }
  const bool takes_strides =
      update.input < 64 && ((kernel.strided_inputs >> update.input) & 1U) != 0;
  Shape room = output.shape;
  bool has_grown = false;
  for (std::size_t axis = 0; axis < room.size(); ++axis) {
    if (input.dims()[axis] == room[axis]) {
      continue;
    }
    const bool needs_strides = element_count(room.slice(0, axis)) > 1;
    if (std::exchange(has_grown, true) || input.dims()[axis] > room[axis] ||
        (needs_strides && !takes_strides)) {
      return std::nullopt;
    }
    room[axis] += needs_strides ? 2 : 0;
  }
  return room;
}

SharedOutput::SharedOutput(Tensor memory, TensorView input, const Shape& output_shape)
    : memory_(std::move(memory)),
      strides_(memory_.strides()),
      input_(Tensor::wrap(input.dtype(), input.shape(), memory_.bytes())),
      output_(Tensor::wrap(input.dtype(), output_shape, memory_.bytes())),
      saved_(memory_.byte_size()) {
  // The headers are the host's, since a kernel may retain them, and the host makes only dense ones.
  for (const opdock_tensor* header : {input_.raw(), output_.raw()}) {
    const_cast<opdock_tensor*>(header)->strides =
        memory_.shape() != output_shape ? strides_.data() : nullptr;
  }
  for_each_element(input, strides_, [&](std::size_t dense, std::size_t strided) {
    std::memcpy(memory_.bytes() + strided, input.bytes() + dense, size_of(input.dtype()));
  });
}

void SharedOutput::save(const std::byte* address, std::size_t bytes) {
  if (address < memory_.bytes() || address + bytes > memory_.bytes() + saved_.size()) {
    return;
  }
  for (std::size_t index = 0; index < bytes; ++index) {
    std::optional<std::byte>& saved = saved_[(address - memory_.bytes()) + index];
    saved = saved.value_or(address[index]);
  }
}

Tensor SharedOutput::result() const {
  Tensor copy(memory_.dtype(), output_.shape());
  for_each_element(copy, strides_, [&](std::size_t dense, std::size_t strided) {
    std::memcpy(copy.bytes() + dense, memory_.bytes() + strided, size_of(copy.dtype()));
  });
  return copy;
}

bool SharedOutput::can_be_undone(TensorView original) const {
  bool is_equal = true;
  for_each_element(original, strides_, [&](std::size_t dense, std::size_t strided) {
    for (std::size_t byte = 0; byte < size_of(original.dtype()); ++byte) {
      const std::byte restored = saved_[strided + byte].value_or(memory_.bytes()[strided + byte]);
      is_equal = is_equal && restored == original.bytes()[dense + byte];
    }
  });
  return is_equal;
}

}  // namespace opdock::cli::checker
