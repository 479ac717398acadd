#include "row_norm.hpp"

#include <algorithm>

namespace opdock::cpu {

void NormParameters::apply(const Kernels& kernels, const float* from, Index rows, float* to) const {
  kernels.norms.layer_norm_rows({from, to, rows, length, scale.empty() ? nullptr : scale.data(),
                                 bias.empty() ? nullptr : bias.data(), epsilon});
}

std::optional<RowNorm> find_row_norm(Value value, Index length) {
  const Shape dims = value.type().shape;
  const auto is_one_row = [&](Value parameter) {
    return !parameter || (parameter.is_constant() && parameter.shape() == Shape{length});
  };
  const auto numbers = [](Value parameter) {
    return parameter ? parameter.constant().to_vector<float>() : std::vector<float>();
  };
  // A residual could broadcast a length of 1.
  if (length < 2 || dims.empty()) {
    return std::nullopt;
  }
  for (const Node user : value.users()) {
    if (user.is("layer_norm") && user.outputs().size() == 1 && user.input(0) == value &&
        normalize_axis(user.property<Index>("axis"), dims.size()) + 1 == dims.size() &&
        is_one_row(user.input(1)) && is_one_row(user.input(2))) {
      return RowNorm{user.output(),
                     !value.only_user(),
                     {length, user.property<float>("epsilon"), numbers(user.input(1)),
                      numbers(user.input(2))}};
    }
  }
  return std::nullopt;
}

}  // namespace opdock::cpu
