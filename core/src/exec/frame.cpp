#include "frame.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "memory/result_pool.hpp"
#include "memory/state_tensor.hpp"

namespace opdock::core {
namespace {

void reserve_arena(Tensor& arena, const Engine* memory, std::size_t bytes) {
  if (!arena || arena.byte_size() < bytes) {
    // Some slack on regrowth spares a decoder a new arena for every token.
    const std::size_t room = arena ? bytes + (bytes / 8) : bytes;
    arena = {};
    arena = allocate_in(memory, DType::uint8, Shape{static_cast<std::int64_t>(room)});
  }
}

}  // namespace

Frame::Frame(Context& context, const Program& program)
    : context_(context),
      program_(program),
      schedule_(program.schedule()),
      tensors_(schedule_.slots.size()),
      headers_(schedule_.slots.size()),
      owned_(schedule_.slots.size()),
      placed_(schedule_.slots.size()) {}

void Frame::point_into_arena(Storage& header, SlotIndex slot, std::size_t offset) {
  const Engine* memory = schedule_.slots[slot].memory;
  const Tensor& arena =
      schedule_.follows_sizing(slot) ? later_arena_ : arenas_.find(memory)->second;
  header.device = arena.raw()->device;
  header.data = memory != nullptr ? arena.bytes() : arena.bytes() + offset;
  header.byte_offset = memory != nullptr ? offset : 0;
}

void Frame::bind_slot(SlotIndex slot, const RunPlan& plan) {
  const Tensor& constant = schedule_.slots[slot].constant;
  const OwnedType& type = plan.types[slot];
  headers_[slot].describe(type->dtype, type->shape);
  if (plan.offsets[slot] != not_in_arena) {
    point_into_arena(headers_[slot], slot, plan.offsets[slot]);
    tensors_[slot] = &headers_[slot];
  } else {
    tensors_[slot] = constant ? constant.raw() : type.value().raw();
  }
}

void Frame::bind(std::shared_ptr<const RunPlan> plan) {
  memos_.clear();
  plan_ = std::move(plan);
  for (const auto& [memory, bytes] : plan_->arena_bytes) {
    reserve_arena(arenas_[memory], memory, bytes);
  }
  for (SlotIndex slot = schedule_.input_count; slot < tensors_.size(); ++slot) {
    if (!schedule_.follows_sizing(slot)) {
      bind_slot(slot, *plan_);
    }
  }
  if (schedule_.sizing_step != no_step) {
    bind_later(plan_);
  }
}

void Frame::bind_later(std::shared_ptr<const RunPlan> plan) {
  later_plan_ = std::move(plan);
  reserve_arena(later_arena_, nullptr, later_plan_->later_arena_bytes);
  for (SlotIndex slot = schedule_.input_count; slot < tensors_.size(); ++slot) {
    if (schedule_.follows_sizing(slot)) {
      bind_slot(slot, *later_plan_);
    }
  }
}

void Frame::follow_sizes() {
  const TensorView sizes(tensors_[schedule_.steps[schedule_.sizing_step].first_output]);
  const auto is_planned_by = [&](const RunPlan& plan) {
    return std::ranges::equal(sizes.values<std::int64_t>(), plan.sizes.values<std::int64_t>());
  };
  if (plan_->sizes && !is_planned_by(*later_plan_)) {
    bind_later(is_planned_by(*plan_) ? plan_ : program_.plan_for_sizes(*plan_, sizes));
    for (const SlotIndex slot : schedule_.outputs) {
      require(later_plan_->types[slot]->shape == plan_->types[slot]->shape, ErrorCode::internal,
              "the shape of an output depends on the sizes that this step gives");
    }
  }
  active_ = later_plan_.get();
}

void Frame::touch_arena() {
  if (const auto arena = arenas_.find(nullptr); arena != arenas_.end()) {
    std::memset(arena->second.bytes(), 0, arena->second.byte_size());
  }
  if (later_arena_) {
    std::memset(later_arena_.bytes(), 0, later_arena_.byte_size());
  }
}

void Frame::run_view(const Step& step) {
  const SlotIndex slot = step.first_output;
  const opdock_tensor& source = *step_inputs_.front();
  Storage& header = headers_[slot];
  header.data = source.data;
  header.device = source.device;
  header.byte_offset = source.byte_offset;
  tensors_[slot] = &header;
  if (!schedule_.slots[slot].is_output) {
    return;
  }
  if (placed_[slot] != nullptr && !may_overlap_) {
    copy_elements(TensorView(&header), TensorView(placed_[slot]));
    tensors_[slot] = placed_[slot];
  } else {
    // A loop's body may hand a large state on through an identity, which must cost no copy.
    const SlotIndex root = schedule_.slots[step.inputs.front()].root;
    const TensorView view(&header);
    const TensorView input(root < schedule_.input_count ? tensors_[root] : nullptr);
    const bool is_input = input && std::ranges::equal(input.dims(), view.dims());
    owned_[slot] = is_input ? Tensor(input) : view.clone();
    tensors_[slot] = owned_[slot].raw();
  }
}

bool Frame::can_overwrite(const Step& step, TensorView destination) const {
  const Type& type = *active_->types[step.first_output];
  if (&step != &schedule_.steps.back() || placed_[step.first_output] != destination.raw()) {
    return false;
  }
  const OwnedKernel& kernel = *step.operation.kernel;
  const std::byte* begin = destination.bytes();
  const std::byte* end = begin + destination.byte_size();
  for (std::size_t index = 0; index < step_inputs_.size(); ++index) {
    const TensorView input(step_inputs_[index]);
    if (input && is_container(input.dtype())) {
      return false;  // Any of its items may be the destination.
    }
    if (!input || input.bytes() >= end || input.bytes() + input.byte_size() <= begin) {
      continue;
    }
    const bool in_place = kernel.raw.run == nullptr || (index == 0 && kernel.has(Trait::in_place));
    if (!in_place || input.bytes() != begin || input.dtype() != type.dtype ||
        !std::ranges::equal(input.dims(), type.shape)) {
      return false;
    }
  }
  return true;
}

void Frame::run_fixed(const Step& step, const PlannedStep& planned) {
  const Engine* memory = step.operation.output_memory();
  for (SlotIndex slot = step.first_output; slot < step.first_output + step.output_count; ++slot) {
    if (const TensorView placed(placed_[slot]);
        placed && (!may_overlap_ || can_overwrite(step, placed))) {
      tensors_[slot] = placed.raw();
    } else if (active_->offsets[slot] != not_in_arena) {
      tensors_[slot] = &headers_[slot];
    } else {
      const Type& type = *active_->types[slot];
      owned_[slot] = memory != nullptr ? memory->allocate(type.dtype, type.shape)
                                       : allocate_result(type.dtype, type.shape);
      tensors_[slot] = owned_[slot].raw();
    }
  }
  const auto scratch_bytes = static_cast<std::int64_t>(planned.kernel.scratch_bytes);
  if (scratch_bytes > 0) {
    scratch_.describe(DType::uint8, Dims(&scratch_bytes, 1));
    point_into_arena(scratch_, step.first_output, planned.scratch_offset);
  }
  CallState state{context_,
                  step.operation,
                  {&tensors_[step.first_output], step.output_count},
                  {&owned_[step.first_output], step.output_count},
                  step.subgraphs.get()};
  call_kernel(state, step_inputs_, planned.kernel.state.get(),
              TensorView(scratch_bytes > 0 ? &scratch_ : nullptr));
}

void Frame::run_step(const Step& step, const PlannedStep& planned) {
  step_inputs_.resize(step.inputs.size());
  for (std::size_t index = 0; index < step.inputs.size(); ++index) {
    step_inputs_[index] =
        step.inputs[index] != absent_slot ? tensors_[step.inputs[index]] : nullptr;
  }
  if (planned.mode == PlannedStep::Mode::fixed) {
    run_fixed(step, planned);
  } else if (planned.mode == PlannedStep::Mode::view) {
    run_view(step);
  } else {
    SlotIndex slot = step.first_output;
    for (Tensor& result : evaluate(context_, step.operation, step_inputs_, step.output_count,
                                   step.subgraphs.get())) {
      tensors_[slot] = result.raw();
      owned_[slot++] = std::move(result);
    }
  }
}

void Frame::observe(const Step& step, const PlannedStep& planned, const Observer& observer) {
  const auto start = std::chrono::steady_clock::now();
  run_step(step, planned);
  const auto duration = std::chrono::steady_clock::now() - start;
  const Operation& operation = step.operation;
  observer({operation.origin ? operation.origin->name : std::string_view(), operation.shown_name(),
            operation.backend(), start, duration});
}

void Frame::release_last_uses(const Step& step) {
  for (const SlotIndex slot : step.last_uses) {
    if (owned_[slot]) {
      owned_[slot] = {};
    }
  }
}

std::size_t Frame::batch_end(std::size_t first) const {
  const Engine* engine = schedule_.steps[first].operation.output_memory();
  if (engine == nullptr || engine->raw.run_batch == nullptr ||
      plan_->steps[first].mode != PlannedStep::Mode::fixed) {
    return first;
  }
  std::size_t end = first;
  for (; end < schedule_.steps.size(); ++end) {
    const Operation& operation = schedule_.steps[end].operation;
    const PlannedStep::Mode mode = plan_->steps[end].mode;
    if (mode != PlannedStep::Mode::skipped &&
        (mode == PlannedStep::Mode::dynamic || operation.engine != engine || operation.is_copy)) {
      break;
    }
  }
  return end;
}

void Frame::run_batch(std::size_t first, std::size_t end) {
  auto run_all = [&] {
    for (std::size_t index = first; index < end; ++index) {
      const Step& step = schedule_.steps[index];
      if (plan_->steps[index].mode != PlannedStep::Mode::skipped) {
        in_context([&] { return describe(step.operation); },
                   [&] { run_step(step, plan_->steps[index]); });
      }
    }
  };
  const opdock_engine& engine = schedule_.steps[first].operation.engine->raw;
  const auto destroy = engine.destroy_memo != nullptr ? engine.destroy_memo : +[](void*) {};
  auto& kept = memos_.try_emplace(first, nullptr, destroy).first->second;
  void* memo = kept.release();
  const opdock_batch batch{
      sizeof(batch),
      [](void* state) { return detail::guard(*static_cast<decltype(run_all)*>(state)); }, &run_all,
      &memo};
  const opdock_status status = engine.run_batch(engine.state, &batch);
  kept.reset(memo);
  check_plugin(status);
  for (std::size_t index = first; index < end; ++index) {
    release_last_uses(schedule_.steps[index]);
  }
}

void Frame::place_outputs(const Execution& execution) {
  may_overlap_ = execution.may_overlap;
  const std::size_t count = std::min(execution.destinations.size(), schedule_.outputs.size());
  for (std::size_t index = 0; index < count; ++index) {
    const TensorView destination(execution.destinations[index]);
    const SlotIndex slot = schedule_.outputs[index];
    const Type& type = *plan_->types[slot];
    if (destination && destination.dtype() == type.dtype && !holds_pointers(type.dtype) &&
        std::ranges::equal(destination.dims(), type.shape)) {
      placed_[slot] = destination.raw();
    }
  }
  for (const Placement& placement : execution.in_place) {
    placed_[placement.slot] = placement.memory;
  }
}

void Frame::run_steps(const Observer* observer) {
  RunBudget* budget = RunBudget::current();
  const bool can_stop = budget != nullptr && budget->can_stop();
  // A loop's body may have no steps.
  if (can_stop) {
    budget->check_stop();
  }
  for (std::size_t index = 0; index < schedule_.steps.size(); ++index) {
    if (can_stop && index > 0) {
      budget->check_stop();
    }
    if (const std::size_t end = observer != nullptr ? index : batch_end(index); end > index) {
      run_batch(index, end);
      index = end - 1;
      continue;
    }
    const Step& step = schedule_.steps[index];
    const PlannedStep& planned = active_->steps[index];
    if (planned.mode != PlannedStep::Mode::skipped) {
      in_context([&] { return describe(step.operation); },
                 [&] {
                   observer != nullptr ? observe(step, planned, *observer)
                                       : run_step(step, planned);
                 });
    }
    if (index == schedule_.sizing_step) {
      in_context([&] { return describe(step.operation); }, [&] { follow_sizes(); });
    }
    release_last_uses(step);
  }
}

void Frame::run(const Execution& execution, const ResultHandler& deliver) {
  std::ranges::copy(execution.inputs, tensors_.begin());
  active_ = plan_.get();
  place_outputs(execution);
  run_steps(execution.observer != nullptr && *execution.observer ? execution.observer : nullptr);
  for (std::size_t index = 0; index < schedule_.outputs.size(); ++index) {
    deliver(index, TensorView(tensors_[schedule_.outputs[index]]));
  }
  for (const SlotIndex slot : schedule_.outputs) {
    owned_[slot] = {};
    placed_[slot] = nullptr;
  }
  for (const Placement& placement : execution.in_place) {
    placed_[placement.slot] = nullptr;
  }
}

}  // namespace opdock::core
