// Working memory that a thread keeps from call to call, so that it is in that thread's cache.
#pragma once

#include <opdock/tensor.hpp>

namespace opdock::cpu {

class Workspace {
 public:
  /// At least so many floats, which start unset. They last until the next call.
  float* floats(std::int64_t count) {
    if (!memory_ || memory_.size() < count) {
      memory_ = {};
      memory_ = Tensor(DType::float32, {count});
    }
    return memory_.data_as<float>();
  }

 private:
  Tensor memory_;
};

}  // namespace opdock::cpu
