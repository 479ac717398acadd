#include "program.hpp"

#include <algorithm>

#include "frame.hpp"

namespace opdock::core {
namespace {

/// Enough for every length that an encoder is likely to see, within about 32 MB of plans.
std::size_t plan_capacity(const Schedule& schedule) {
  return std::clamp<std::size_t>(100'000 / (schedule.slots.size() + 1), 4, 128);
}

}  // namespace

Program::Program(Context& context, Schedule schedule)
    : context_(context), schedule_(std::move(schedule)), plans_(plan_capacity(schedule_)) {}

Program::~Program() = default;

std::shared_ptr<const RunPlan> Program::plan_for(InputTypes inputs) const {
  CacheKey key;
  for (const opdock_type* type : inputs) {
    append_type(key, type, true);
  }
  return plans_.get(
      key, [&] { return std::make_shared<RunPlan>(make_run_plan(context_, schedule_, inputs)); });
}

std::unique_ptr<Frame> Program::take_frame() const {
  const std::lock_guard lock(mutex_);
  if (idle_frames_.empty()) {
    return std::make_unique<Frame>(context_, schedule_);
  }
  std::unique_ptr<Frame> frame = std::move(idle_frames_.back());
  idle_frames_.pop_back();
  return frame;
}

std::vector<Tensor> Program::run(InputTensors inputs, const Observer& observer,
                                 TensorView destination) const {
  std::unique_ptr<Frame> frame = take_frame();
  if (!frame->is_bound_for(inputs)) {
    frame->bind(plan_for(ActualTypes(inputs).get()));
  }
  std::vector<Tensor> results = frame->run(inputs, observer, destination);
  const std::lock_guard lock(mutex_);
  idle_frames_.push_back(std::move(frame));
  return results;
}

std::vector<Type> Program::output_types(InputTypes inputs) const {
  const std::shared_ptr<const RunPlan> plan = plan_for(inputs);
  std::vector<Type> types;
  types.reserve(schedule_.outputs.size());
  for (const SlotIndex slot : schedule_.outputs) {
    types.push_back(plan->types[slot]->without_contents());
  }
  return types;
}

bool Program::may_draw() const {
  return std::ranges::any_of(schedule_.steps,
                             [](const Step& step) { return step.operation.may_draw(); });
}

std::map<std::string, std::size_t> Program::placement() const {
  std::map<std::string, std::size_t> counts;
  for (const Step& step : schedule_.steps) {
    if (!step.operation.is_copy) {
      ++counts[std::string(step.operation.backend())];
    }
  }
  return counts;
}

std::vector<CompiledStep> Program::steps() const {
  std::vector<CompiledStep> steps;
  std::vector<std::size_t> producers(schedule_.slots.size(), absent_slot);
  for (const Step& step : schedule_.steps) {
    const Operation& operation = step.operation;
    CompiledStep listed{operation.origin ? operation.origin->name : "",
                        std::string(operation.shown_name()),
                        std::string(operation.backend()),
                        {}};
    for (const SlotIndex input : step.inputs) {
      if (input != absent_slot && producers[input] != absent_slot) {
        listed.inputs.push_back(producers[input]);
      }
    }
    std::fill_n(&producers[step.first_output], step.output_count, steps.size());
    steps.push_back(std::move(listed));
  }
  return steps;
}

}  // namespace opdock::core
