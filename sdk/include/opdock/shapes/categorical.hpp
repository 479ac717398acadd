// Shape inference for an op that samples from categorical distributions, such as a multinomial.
#pragma once

#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernel.hpp>

namespace opdock {

/// From float logits [batch, classes] to [batch, samples], by the properties `samples` and `dtype`,
/// which must be int32 or int64.
inline void infer_categorical_samples(const Inference& node) {
  require_dtype(node.dtype(0), is_float);
  const auto dtype = node.property<DType>("dtype");
  require(dtype == DType::int32 || dtype == DType::int64, ErrorCode::unsupported, "dtype ", dtype,
          " is not supported");
  const auto samples = node.property<std::int64_t>("samples");
  node.set_output(0, dtype, {unknown_dim, samples});
  const Shape shape = node.shape(0);
  require(shape.size() == 2 && shape[1] != 0, "expected [batch, classes], but got shape ", shape);
  node.set_output(0, dtype, {shape[0], samples});
}

}  // namespace opdock
