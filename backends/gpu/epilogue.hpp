// The bias, residual and activation that follow a product or a convolution.
#pragma once

#include "device_node.hpp"

namespace opdock::gpu {

/// The inputs of a fused node that hold the two addends.
inline constexpr std::size_t bias_input = 2;
inline constexpr std::size_t residual_input = 3;

/// Takes the nodes that follow `fused` into it, and returns the activation among them. A product
/// takes a bias too; a convolution has its own.
Activation take_epilogue(DeviceNode& fused, bool takes_bias);

/// What remains to be done to a result.
struct Finish {
  Finish() = default;
  /// Of a fused node, whose bias lies along this axis of its output.
  Finish(const Planner& plan, Activation function, std::size_t bias_axis);

  /// Passes the arguments of FINISHED(value), which gives element `i` of the result.
  void declare(Launch& launch) const;
  /// Does it in place, if there is anything to do.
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
