#include "state_tensor.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace opdock::core {
namespace {

Tensor new_block(std::size_t bytes) {
  return allocate_tensor(DType::uint8, Shape{static_cast<std::int64_t>(bytes)});
}

/// Half as much again, so that a cache is moved a bounded number of times for each element. Near
/// the memory limit there is no slack.
std::size_t with_slack(std::size_t amount, std::size_t bytes) {
  return bytes <= current_limit(OPDOCK_LIMIT_MEMORY) / 2 ? amount + (amount / 2) : amount;
}

/// Whether the leading corner `dims` of a dense tensor `room` has no gaps.
bool is_dense_within(Dims dims, Dims room) {
  std::int64_t outer = 1;
  for (std::size_t axis = 0; axis < dims.size(); outer *= dims[axis++]) {
    if (outer > 1 && dims[axis] != room[axis]) {
      return false;
    }
  }
  return true;
}

}  // namespace

void copy_elements(TensorView from, TensorView to) {
  if (from.size() == 0 || from.bytes() == to.bytes()) {
    return;
  }
  if (from.raw()->strides == nullptr && to.raw()->strides == nullptr) {
    std::memmove(to.bytes(), from.bytes(), from.byte_size());
    return;
  }
  const Dims dims = from.dims();
  const Shape from_strides = from.strides();
  const Shape to_strides = to.strides();
  std::size_t outer_rank = dims.size();
  std::int64_t run = 1;
  while (outer_rank > 0 && from_strides[outer_rank - 1] == run &&
         to_strides[outer_rank - 1] == run) {
    run *= dims[--outer_rank];
  }
  const auto element = static_cast<std::int64_t>(size_of(from.dtype()));
  for (std::int64_t index = 0; index < from.size() / run; ++index) {
    std::int64_t source = 0;
    std::int64_t target = 0;
    std::int64_t rest = index;
    for (std::size_t axis = outer_rank; axis-- > 0; rest /= dims[axis]) {
      source += rest % dims[axis] * from_strides[axis];
      target += rest % dims[axis] * to_strides[axis];
    }
    std::copy_n(from.bytes() + (source * element), run * element, to.bytes() + (target * element));
  }
}

Tensor dense_copy(TensorView tensor) {
  if (holds_pointers(tensor.dtype())) {
    return unshared(tensor.clone());
  }
  Tensor copy = allocate_tensor(tensor.dtype(), tensor.dims());
  copy_elements(tensor, copy);
  return copy;
}

std::size_t spanned_bytes(TensorView tensor) {
  if (tensor.raw()->strides == nullptr || tensor.size() == 0) {
    return tensor.byte_size();
  }
  std::int64_t last = 0;
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    last += (tensor.dims()[axis] - 1) * tensor.raw()->strides[axis];
  }
  return static_cast<std::size_t>(last + 1) * size_of(tensor.dtype());
}

void StateTensor::assign(TensorView value) {
  // With no value to keep, its memory serves, and a tensor that is only updated in place needs no
  // second block.
  if (!has_value_ && block_ && !spare_block_) {
    std::swap(block_, spare_block_);
  }
  stage_value(value);
  commit();
}

void StateTensor::truncate(std::size_t axis, std::int64_t length) {
  require(!boxed_, "only a tensor of numbers can be truncated, but it is ", view().dtype());
  require(length >= 0 && length <= header_.dims[axis], "it has ", header_.dims[axis],
          " entries along axis ", axis, ", so it cannot keep ", length);
  header_.dims[axis] = length;
  set_room(room_, true);
}

void StateTensor::set_room(Dims room, bool is_strided) {
  room_ = room;
  strides_ = Shape::filled(room_.size(), 1);
  for (std::size_t axis = room_.size(); axis-- > 1;) {
    strides_[axis - 1] = strides_[axis] * room_[axis];
  }
  header_.strides = is_strided ? strides_.data() : nullptr;
}

void StateTensor::relocate(const Shape& room, std::size_t bytes) {
  Tensor block = new_block(bytes);
  Storage old;
  old.describe(view().dtype(), header_.dims);
  old.data = header_.data;
  const Shape old_strides = view().strides();
  old.strides = old_strides.data();
  set_room(room, true);
  header_.data = block.bytes();
  copy_elements(TensorView(&old), view());
  block_ = std::move(block);
}

void StateTensor::make_dense() {
  if (!boxed_ && header_.strides != nullptr) {
    reserve(header_.dims, std::nullopt);
  }
}

void StateTensor::reserve(Dims shape, std::optional<std::size_t> strided_axis) {
  const DType dtype = view().dtype();
  const std::size_t bytes = byte_size(dtype, shape);
  if (!strided_axis) {
    if (!is_dense_within(header_.dims, room_) || block_.byte_size() < bytes) {
      relocate(header_.dims, bytes > view().byte_size() ? with_slack(bytes, bytes) : bytes);
    }
    set_room(header_.dims, false);
    return;
  }
  Shape room = shape;
  std::int64_t& capacity = room[*strided_axis];
  capacity = std::max(capacity, room_[*strided_axis]);
  if (room != room_) {
    capacity = static_cast<std::int64_t>(
        with_slack(static_cast<std::size_t>(shape[*strided_axis]), bytes));
    relocate(room, byte_size(dtype, room));
  }
  set_room(room, true);
}

void StateTensor::describe_in_place(Storage& header, Dims dims) const {
  header.describe(view().dtype(), dims);
  header.data = header_.data;
  header.strides = header_.strides;
  header.state = this;
}

TensorView StateTensor::stage(DType dtype, Dims dims) {
  const std::size_t bytes = byte_size(dtype, dims);
  if (!spare_block_ || spare_block_.byte_size() < bytes) {
    const bool grows = has_value_ && !boxed_ && bytes > view().byte_size();
    spare_block_ = {};
    next_.data = nullptr;
    spare_block_ = new_block(grows ? with_slack(bytes, bytes) : bytes);
  }
  next_.describe(dtype, dims);
  next_.data = spare_block_.bytes();
  return TensorView(&next_);
}

void StateTensor::stage_value(TensorView value) {
  is_next_in_place_ = storage_of(value.raw()).state == this;
  next_boxed_ = holds_pointers(value.dtype()) ? dense_copy(value) : Tensor();
  if (is_next_in_place_) {
    next_.describe(value.dtype(), value.dims());
  } else if (!next_boxed_ && value.raw() != &next_) {
    copy_elements(value, stage(value.dtype(), value.dims()));
  }
}

void StateTensor::commit() {
  has_value_ = true;
  boxed_ = std::move(next_boxed_);
  if (boxed_) {
    return;
  }
  header_.describe(static_cast<DType>(next_.dtype), next_.dims);
  if (!is_next_in_place_) {
    std::swap(block_, spare_block_);
    header_.data = block_.bytes();
  }
  if (!is_next_in_place_ || header_.strides == nullptr) {
    set_room(header_.dims, false);
  }
}

}  // namespace opdock::core
