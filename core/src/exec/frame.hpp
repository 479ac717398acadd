// The memory and tensor headers of one run. A frame is reused, so that a steady run allocates
// nothing but its results.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "memory/storage.hpp"
#include "program.hpp"

namespace opdock::core {

class Frame {
 public:
  Frame(Context& context, const Program& program);

  /// Null until it is bound.
  const std::shared_ptr<const RunPlan>& plan() const { return plan_; }
  void bind(std::shared_ptr<const RunPlan> plan);
  /// Has the system back the arena with memory now, and not during the first run.
  void touch_arena();
  /// After a failure the frame must be discarded.
  void run(const Execution& execution, const ResultHandler& deliver);

 private:
  /// For an output or the scratch of the step that makes `slot`.
  void point_into_arena(Storage& header, SlotIndex slot, std::size_t offset);
  void bind_slot(SlotIndex slot, const RunPlan& plan);
  /// Binds the steps after the sizing step.
  void bind_later(std::shared_ptr<const RunPlan> plan);
  /// After the sizing step: goes on with the plan for the sizes that it gave.
  void follow_sizes();
  void run_step(const Step& step, const PlannedStep& planned);
  /// Whether the step may write into memory that the inputs of the run may share.
  bool can_overwrite(const Step& step, TensorView destination) const;
  void place_outputs(const Execution& execution);
  void run_steps(const Observer* observer);
  void run_view(const Step& step);
  void run_fixed(const Step& step, const PlannedStep& planned);
  void release_last_uses(const Step& step);
  /// Where the batch that begins at a step ends; the step itself if it begins none.
  std::size_t batch_end(std::size_t first) const;
  void run_batch(std::size_t first, std::size_t end);
  void observe(const Step& step, const PlannedStep& planned, const Observer& observer);

  Context& context_;
  const Program& program_;
  const Schedule& schedule_;
  std::shared_ptr<const RunPlan> plan_;
  std::map<const Engine*, Tensor> arenas_;
  /// For the steps after the sizing step.
  std::shared_ptr<const RunPlan> later_plan_;
  Tensor later_arena_;
  /// During a run: the one of the two plans that the step follows.
  const RunPlan* active_ = nullptr;
  /// By a batch's first step: see opdock_batch::memo.
  std::map<std::size_t, std::unique_ptr<void, void (*)(void*)>> memos_;
  // By slot.
  std::vector<const opdock_tensor*> tensors_;
  std::vector<Storage> headers_;
  std::vector<Tensor> owned_;
  /// During a run: the caller's memory for the slot, if it gave any.
  std::vector<const opdock_tensor*> placed_;

  bool may_overlap_ = false;
  Storage scratch_;
  std::vector<const opdock_tensor*> step_inputs_;
};

}  // namespace opdock::core
