// The epilogue of a GEMM or a convolution: its bias, residual add and activation.
#pragma once

#include "gpu/device_node.hpp"

namespace opdock::gpu {

/// The inputs of a fused node that hold the two addends.
inline constexpr std::size_t bias_input = 2;
inline constexpr std::size_t residual_input = 3;

/// Fuses the nodes that follow `fused` into it, and returns the activation among them. A matmul
/// takes a bias too; a convolution has its own.
Activation take_epilogue(DeviceNode& fused, bool takes_bias);

/// The part of an epilogue that no library routine has applied, for a generated kernel to apply.
struct PendingEpilogue {
  PendingEpilogue() = default;
  /// Of a fused node, whose bias lies along this axis of its output.
  PendingEpilogue(const Planner& plan, Activation function, std::size_t bias_axis);

  /// Passes the arguments of EPILOGUE(value), which gives element `i` of the result.
  void declare(Launch& launch) const;
  /// Applies it in place, in a kernel of its own, unless it is empty.
  void apply(Planner& plan, Place result, std::int64_t count) const;
  /// Calls the routine that takes most of it, and applies the rest. False if all are declined.
  bool after_routine(Planner& plan, const std::function<Routine(const Epilogue&)>& routine_for,
                     RoutinePlaces places, std::int64_t count) const;

  Place bias;
  Place residual;
  Activation activation = Activation::none;
  std::int64_t bias_size = 1;
  std::int64_t bias_run = 1;  ///< how many neighbouring elements share an entry of the bias
};

}  // namespace opdock::gpu
