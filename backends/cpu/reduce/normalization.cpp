// Softmax and layer normalisation over trailing axes.
#include <opdock/shapes/sizes.hpp>

#include "claims.hpp"

namespace opdock::cpu {
namespace {

/// A kernel that calls row(call, x, length, y) on each row of the axes from `axis` on.
template <class Row>
Kernel row_kernel(std::size_t axis, Row row) {
  Kernel kernel;
  kernel.add(Trait::in_place);
  kernel.run = [=](const Call& call) {
    const TensorView input = call.input(0);
    const Index length = element_count(input.dims().subspan(axis));
    const float* x = input.data<float>();
    auto* y = call.output(0).data<float>();
    call.threads().parallel_for(
        length > 0 ? input.size() / length : 0, grain_for(2 * length), [&](Index begin, Index end) {
          for (Index start = begin * length; start < end * length; start += length) {
            row(call, x + start, length, y + start);
          }
        });
  };
  return kernel;
}

}  // namespace

void claim_softmax(Node node, const Kernels& kernels) {
  const Value x = node.input(0);
  if (x.dtype() != DType::float32 || x.rank() == 0) {
    return;
  }
  const std::size_t axis = normalize_axis(node.property<Index>("axis"), x.rank());
  if (element_count(x.shape().slice(axis + 1, x.rank())) == 1) {
    const auto row = [&kernels](const Call& /*call*/, const float* from, Index length, float* to) {
      kernels.softmax(from, nullptr, 1, length, to);
    };
    x.graph().claim("softmax", row_kernel(axis, row), node);
  }
}

void claim_layer_norm(Node node, const Kernels& kernels) {
  const Value x = node.input(0);
  const std::size_t axis = normalize_axis(node.property<Index>("axis"), x.rank());
  const Shape normalized = x.shape().slice(axis, x.rank());
  const auto is_one_row = [&](Value parameter) {
    if (!parameter) {
      return true;
    }
    Shape dims = parameter.shape();
    while (dims.size() > normalized.size() && dims[0] == 1) {
      dims.erase(0);
    }
    return same_dims(dims, normalized);
  };
  if (x.dtype() != DType::float32 || !is_one_row(node.input(1)) || !is_one_row(node.input(2))) {
    return;
  }
  const auto row = [&kernels, epsilon = node.property<float>("epsilon")](
                       const Call& call, const float* from, Index length, float* to) {
    const auto parameter = [&](std::size_t index) {
      return call.has_input(index) ? call.input(index).data_as<float>() : nullptr;
    };
    kernels.layer_norm(from, parameter(1), parameter(2), epsilon, length, to);
  };
  x.graph().claim("layer_norm", row_kernel(axis, row), node);
}

}  // namespace opdock::cpu
