// Ops that select elements by indices from data.
#include <cstdint>
#include <cstring>
#include <opdock/compose/gradients.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

/// Indices into an axis, all checked on construction. A negative one counts from the end.
class CheckedIndices {
 public:
  CheckedIndices(TensorView tensor, std::int64_t extent)
      : data_(tensor.bytes()), is_wide_(tensor.dtype() == DType::int64), extent_(extent) {
    const std::int64_t count = tensor.size();
    for (std::int64_t position = 0; position < count; ++position) {
      checked_index(given(position), extent);
    }
  }

  std::int64_t operator[](std::int64_t position) const {
    const std::int64_t index = given(position);
    return index < 0 ? index + extent_ : index;
  }

 private:
  std::int64_t given(std::int64_t position) const {
    return is_wide_ ? static_cast<const std::int64_t*>(data_)[position]
                    : static_cast<const std::int32_t*>(data_)[position];
  }

  const void* data_;
  bool is_wide_;
  std::int64_t extent_;
};

void infer_gather(const Inference& node) {
  const DType dtype = infer_indexed_dtype(node);
  const Shape input = node.shape(0);
  const std::size_t axis = indexed_axis(node, input.size());
  Type output(dtype, input.slice(0, axis));
  output.shape.append(node.shape(1));
  output.shape.append(input.slice(axis + 1, input.size()));

  const Type selection = node.input(1);
  const auto elements = node.input(0).partial_elements();
  if (input.size() == 1 && elements && selection.value && selection.partial_elements()) {
    const CheckedIndices indices(selection.value, input[0]);
    for (std::int64_t position = 0; position < selection.value.size(); ++position) {
      output.elements.push_back((*elements)[indices[position]]);
    }
  }
  node.set_output(0, output);
}

/// Copies the output's slices [begin, end), each of `split.inner` elements.
template <class T>
void gather_slices(const Call& call, const AxisSplit& split, const CheckedIndices& indices,
                   std::int64_t begin, std::int64_t end) {
  const std::int64_t count = call.input(1).size();
  const T* block = call.input(0).data_as<T>() + (begin / count * split.extent * split.inner);
  T* output = call.output(0).data_as<T>();
  std::int64_t position = begin % count;
  for (std::int64_t slice = begin; slice < end; ++slice) {
    const T* source = block + (indices[position] * split.inner);
    if (split.inner == 1) {
      output[slice] = *source;
    } else {
      std::memcpy(output + (slice * split.inner), source, split.inner * sizeof(T));
    }
    if (++position == count) {
      position = 0;
      block += split.extent * split.inner;
    }
  }
}

void run_gather(const Call& call) {
  const TensorView x = call.input(0);
  const AxisSplit split(x.dims(), indexed_axis(call, x.rank()));
  const CheckedIndices indices(call.input(1), split.extent);
  if (call.output(0).size() == 0) {
    return;
  }
  const auto gather = [&](std::int64_t begin, std::int64_t end) {
    dispatch_size(x.dtype(),
                  [&]<class T>() { gather_slices<T>(call, split, indices, begin, end); });
  };
  call.threads().parallel_for(split.outer * call.input(1).size(), grain_for(split.inner), gather);
}

void infer_gather_elements(const Inference& node) {
  const DType dtype = infer_indexed_dtype(node);
  const Shape indices = node.shape(1);
  node.set_output(0, dtype, indices);
  const Shape input = node.shape(0);
  check_element_indices(indices, input, indexed_axis(node, input.size()));
}

void run_gather_elements(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  const std::size_t axis = indexed_axis(call, x.rank());
  const CheckedIndices indices(call.input(1), x.dims()[axis]);
  if (output.size() == 0) {
    return;
  }
  Shape strides = strides_of(x.dims());
  const std::int64_t index_stride = std::exchange(strides[axis], 0);
  const std::int64_t column_stride = strides.back();
  const std::int64_t width = output.dims().back();
  const auto gather_rows = [&](std::int64_t begin, std::int64_t end) {
    dispatch_size(x.dtype(), [&]<class T>() {
      for (std::int64_t first = begin * width; first < end * width; first += width) {
        const T* source = x.data_as<T>() + offset_of(first, output.dims(), strides);
        T* target = output.data_as<T>() + first;
        for (std::int64_t column = 0; column < width; ++column) {
          target[column] =
              source[(indices[first + column] * index_stride) + (column * column_stride)];
        }
      }
    });
  };
  call.threads().parallel_for(output.size() / width, grain_for(width), gather_rows);
}

Value gather_gradient(const Backward& node) {
  const std::size_t axis = indexed_axis(node, node.input(0).rank());
  return scatter_add_along(node.grad(0), node.input(1), axis, extent_along(node.input(0), axis));
}

Value gather_elements_gradient(const Backward& node) {
  return scatter_add_elements(node.grad(0), node.input(1), node.property<std::int64_t>("axis"),
                              node.input(0));
}

}  // namespace

OPDOCK_REGISTER(gather, registry) {
  registry.op("gather", "The slices of x along an axis that the indices name, as numpy.take")
      .inputs({"x", "indices"})
      .property("axis", 0)
      .trait(Trait::infers_contents)
      .annotate("moves_elements", true)
      .infer(infer_gather)
      .kernel(run_gather)
      .gradient(gather_gradient);
  registry.op("gather_elements", "For each index, the element of x that it names along an axis")
      .inputs({"x", "indices"})
      .property("axis", 0)
      .annotate("moves_elements", true)
      .infer(infer_gather_elements)
      .kernel(run_gather_elements)
      .gradient(gather_elements_gradient);
}

}  // namespace opdock::ops
