// New handles for an array of results, which the caller gets all or none of.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "handles.hpp"

namespace opdock::c_api {

/// It allocates beforehand, so that nothing can fail once a run has changed a model's variables.
class OwnedResults {
 public:
  explicit OwnedResults(std::span<opdock_tensor_ref*> destination)
      : destination_(destination), handles_(destination.size()) {
    for (std::unique_ptr<opdock_tensor_ref>& handle : handles_) {
      handle = std::make_unique<opdock_tensor_ref>();
    }
  }

  /// Sets each result to `tensor_at(index)`. One with an empty Tensor is handed over as NULL.
  template <class TensorAt>
  void fill(const TensorAt& tensor_at) {
    for (std::size_t index = 0; index < handles_.size(); ++index) {
      handles_[index]->tensor = tensor_at(index);
    }
  }

  void hand_over() noexcept {
    for (std::size_t index = 0; index < handles_.size(); ++index) {
      destination_[index] = handles_[index]->tensor ? handles_[index].release() : nullptr;
    }
  }

 private:
  std::span<opdock_tensor_ref*> destination_;
  std::vector<std::unique_ptr<opdock_tensor_ref>> handles_;
};

}  // namespace opdock::c_api
