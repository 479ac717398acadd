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
  Frame(Context& context, const Schedule& schedule);

  /// Whether the plan that it is bound to is the one for these inputs.
  bool is_bound_for(InputTensors inputs) const;
  void bind(std::shared_ptr<const RunPlan> plan);
  /// After a failure the frame must be discarded.
  std::vector<Tensor> run(InputTensors inputs, const Observer& observer, TensorView destination);

 private:
  void point_into_arena(Storage& header, const Engine* memory, std::size_t offset);
  void run_step(const Step& step, const PlannedStep& planned);
  bool can_write_destination(const Step& step) const;
  void run_view(const Step& step);
  void run_fixed(const Step& step, const PlannedStep& planned);
  void release_last_uses(const Step& step);
  /// Where the batch that begins at a step ends; the step itself if it begins none.
  std::size_t batch_end(std::size_t first) const;
  void run_batch(std::size_t first, std::size_t end);
  void observe(const Step& step, const PlannedStep& planned, const Observer& observer);

  Context& context_;
  const Schedule& schedule_;
  std::shared_ptr<const RunPlan> plan_;
  std::map<const Engine*, Tensor> arenas_;
  /// By a batch's first step: see opdock_batch::memo.
  std::map<std::size_t, std::unique_ptr<void, void (*)(void*)>> memos_;
  // By slot.
  std::vector<const opdock_tensor*> tensors_;
  std::vector<Storage> headers_;
  std::vector<Tensor> owned_;

  TensorView destination_;
  Storage scratch_;
  std::vector<const opdock_tensor*> step_inputs_;
};

}  // namespace opdock::core
