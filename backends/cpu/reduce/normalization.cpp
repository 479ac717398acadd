// Layer normalisation and RMS normalisation over trailing axes.
#include <algorithm>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/shapes/sizes.hpp>
#include <optional>

#include "claims.hpp"

namespace opdock::cpu {
namespace {

/// A kernel on the rows of the axes from `axis` on, whose inputs are x, a scale and a bias.
Kernel row_norm_kernel(void (*normalize)(const NormRows&), std::size_t axis, float epsilon) {
  Kernel kernel;
  kernel.add(Trait::in_place);
  kernel.run = [=](const Call& call) {
    const TensorView input = call.input(0);
    const Index length = element_count(input.dims().subspan(axis));
    const auto parameter = [&](std::size_t index) {
      return call.has_input(index) ? call.input(index).data_as<float>() : nullptr;
    };
    const float* x = input.data<float>();
    auto* y = call.output(0).data<float>();
    call.threads().parallel_for(
        length > 0 ? input.size() / length : 0, grain_for(2 * length), [&](Index begin, Index end) {
          normalize({x + (begin * length), y + (begin * length), end - begin, length, parameter(1),
                     parameter(2), epsilon});
        });
  };
  return kernel;
}

/// Whether a parameter has one element for each of a row of x, from `axis` on.
bool is_one_row(Value parameter, Value x, std::size_t axis) {
  const Shape row = x.shape().slice(axis, x.rank());
  Shape dims = parameter.shape();
  while (dims.size() > row.size() && dims[0] == 1) {
    dims.erase(0);
  }
  return parameter.rank() <= x.rank() && same_dims(dims, row);
}

/// The first of the trailing axes that a reduction averages over, if it keeps them.
std::optional<std::size_t> first_averaged_axis(Node node) {
  const std::size_t rank = node.input(0).rank();
  const Shape mask =
      axis_mask(node.properties().property_or<Shape>("axes", axis_range(0, rank)), rank);
  if (node.property<std::string_view>("kind") != "mean" || !node.property<bool>("keep_dims") ||
      rank == 0 || mask.back() == 0 || !std::ranges::is_sorted(mask)) {
    return std::nullopt;
  }
  return std::ranges::count(mask, 0);
}

/// x / root or x * (1 / root), if nothing else reads the root.
Value divided_by(Value x, Value root) {
  const Node user = root.only_user();
  if (user.is("div") && user.input(0) == x) {
    return user.output();
  }
  const Node product = user.is("reciprocal") ? user.output().only_user() : Node();
  return product.is("mul") && other_operand(product, user.output()) == x ? product.output()
                                                                         : Value();
}

}  // namespace

void claim_layer_norm(Node node, const Kernels& kernels) {
  const Value x = node.input(0);
  const std::size_t axis = normalize_axis(node.property<Index>("axis"), x.rank());
  const auto fits = [&](Value parameter) { return !parameter || is_one_row(parameter, x, axis); };
  if (x.dtype() == DType::float32 && fits(node.input(1)) && fits(node.input(2))) {
    const auto epsilon = node.property<float>("epsilon");
    x.graph().claim("layer_norm", row_norm_kernel(kernels.norms.layer_norm_rows, axis, epsilon),
                    node);
  }
}

void claim_rms_norm(Node node, const Kernels& kernels) {
  const Node square = node.input(0).producer();
  const Node sum = node.output().only_user();
  if (!square.is("mul") || square.input(0) != square.input(1) || !sum.is("add") ||
      node.output().dtype() != DType::float32) {
    return;
  }
  const Value x = square.input(0);
  const Value epsilon = other_operand(sum, node.output());
  const Node root = sum.output().only_user();
  const auto axis = first_averaged_axis(node);
  if (!axis || !root.is("sqrt") || !epsilon.is_constant() || epsilon.constant().size() != 1 ||
      epsilon.rank() > x.rank()) {
    return;
  }
  Value result = divided_by(x, root.output());
  if (!result) {
    return;
  }
  Values inputs{x};
  if (const Node user = result.only_user(); user.is("mul")) {
    const Value scale = other_operand(user, result);
    if (scale.is_constant() && is_one_row(scale, x, *axis)) {
      inputs.push_back(scale);
      result = user.output();
    }
  }
  Kernel kernel =
      row_norm_kernel(kernels.norms.rms_norm_rows, *axis, epsilon.constant().scalar<float>());
  x.graph().claim("rms_norm", std::move(kernel), inputs, node, {result});
}

}  // namespace opdock::cpu
