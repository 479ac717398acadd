// A compiled graph, ready to run on any shapes from any number of threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "run_plan.hpp"

namespace opdock::core {

class Frame;
using Observer = std::function<void(const StepTiming&)>;

class Program {
 public:
  Program(Context& context, Schedule schedule);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// The results may share memory with inputs, constants or each other. The first is
  /// `destination` itself where it could be computed straight into that.
  std::vector<Tensor> run(InputTensors inputs, const Observer& observer = nullptr,
                          TensorView destination = {}) const;
  /// For concrete input types. An output whose shape depends on data is wholly unknown.
  std::vector<Type> output_types(InputTypes inputs) const;
  bool may_draw() const;
  /// The number of steps that each backend runs.
  std::map<std::string, std::size_t> placement() const;
  std::vector<CompiledStep> steps() const;

 private:
  std::shared_ptr<const RunPlan> plan_for(InputTypes inputs) const;
  std::unique_ptr<Frame> take_frame() const;

  Context& context_;
  Schedule schedule_;
  mutable BoundedCache<const RunPlan> plans_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Frame>> idle_frames_;
};

}  // namespace opdock::core
