// A schedule specialised to concrete input shapes. It holds no memory for tensors, so it is cheap
// to make and to keep.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "schedule.hpp"

namespace opdock::core {

inline constexpr std::size_t not_in_arena = SIZE_MAX;

struct PlannedStep {
  enum class Mode : std::uint8_t {
    skipped,  ///< its outputs are in the plan, or only their shapes are read
    view,     ///< its output is its input's bytes
    fixed,    ///< its outputs have known shapes
    dynamic,  ///< its shapes depend on data, so it is inferred and allocated during the run
  };

  Mode mode = Mode::dynamic;
  KernelPlan kernel;
  std::size_t scratch_offset = 0;
};

struct RunPlan {
  /// Whether it is the plan for these inputs.
  bool fits(InputTensors inputs) const;
  std::size_t dynamic_steps() const;

  std::vector<PlannedStep> steps;
  /// By slot.
  std::vector<OwnedType> types;
  std::vector<std::size_t> offsets;
  /// By the engine that owns the memory; nullptr is the CPU.
  std::map<const Engine*, std::size_t> arena_bytes;
  /// The contents of the sizing step's output on which the later steps rely, if they do.
  Tensor sizes;
  /// For the steps after the sizing step.
  std::size_t later_arena_bytes = 0;
};

/// An input that has a value is taken to hold just that in every run. `sizes` replaces the usual
/// output of Schedule::sizing_step.
RunPlan make_run_plan(Context& context, const Schedule& schedule, InputTypes inputs,
                      TensorView sizes = {});

}  // namespace opdock::core
