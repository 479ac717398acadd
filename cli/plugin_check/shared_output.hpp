// The memory of an input that has spare capacity, or that an output extends or updates in place, as
// a session would give it.
#pragma once

#include <opdock/abi.h>

#include <cstddef>
#include <opdock/type.hpp>
#include <optional>
#include <vector>

namespace opdock::cli::checker {

class SharedOutput {
 public:
  /// The shape of the memory that both lie in. Nothing if the host would never share it.
  static std::optional<Shape> room_for(const opdock_kernel& kernel, const opdock_update& update,
                                       TensorView input, const Type& output);

  /// Copies the input into `memory`, which has the shape of room_for.
  SharedOutput(Tensor memory, TensorView input, const Shape& output_shape);
  SharedOutput(const SharedOutput&) = delete;
  SharedOutput& operator=(const SharedOutput&) = delete;

  const opdock_tensor* input() const { return input_.raw(); }
  const opdock_tensor* output() const { return output_.raw(); }
  /// See opdock_host::call_overwrite.
  void save(const std::byte* address, std::size_t bytes);
  /// A dense copy of the output.
  Tensor result() const;
  /// Whether putting back what was saved gives the input again.
  bool can_be_undone(TensorView original) const;

 private:
  Tensor memory_;
  Shape strides_;
  Tensor input_;
  Tensor output_;
  /// By byte of the memory: what it held when it was first saved.
  std::vector<std::optional<std::byte>> saved_;
};

}  // namespace opdock::cli::checker
