// Fills an opdock_tensor_info, from a tensor or from what a model declares.
#pragma once

#include <opdock/c_api.h>

#include <opdock/model_info.hpp>
#include <opdock/tensor.hpp>
#include <vector>

namespace opdock::c_api {

void describe_tensor(TensorView tensor, opdock_tensor_info* info);

/// Holds what the descriptions of some named tensors point to.
class Declarations {
 public:
  Declarations() = default;
  explicit Declarations(std::vector<TensorInfo> tensors);
  Declarations(Declarations&&) = default;
  Declarations& operator=(Declarations&&) = default;

  std::size_t size() const { return tensors_.size(); }
  /// `plural` names the tensors, for the error.
  void describe(std::size_t index, const char* plural, opdock_tensor_info* info) const;

 private:
  std::vector<TensorInfo> tensors_;
  std::vector<std::vector<const char*>> dim_names_;
};

}  // namespace opdock::c_api
