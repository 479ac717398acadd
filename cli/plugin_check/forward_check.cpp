#include "forward_check.hpp"

#include <algorithm>

#include "inference_check.hpp"
#include "printing/terminal.hpp"
#include "shared_output.hpp"

namespace opdock::cli::checker {
namespace {

constexpr int other_fill_byte = 0x5A;

bool is_filled(TensorView tensor, std::int64_t index, int fill_byte) {
  const std::size_t size = size_of(tensor.dtype());
  const std::byte* element = tensor.bytes() + (index * size);
  return std::all_of(element, element + size,
                     [&](std::byte byte) { return byte == static_cast<std::byte>(fill_byte); });
}

void check_written(std::size_t index, TensorView first, TensorView second) {
  std::int64_t unwritten = 0;
  for (std::int64_t position = 0; position < std::min(first.size(), second.size()); ++position) {
    if (is_filled(first, position, BufferLayout().fill_byte) &&
        is_filled(second, position, other_fill_byte)) {
      ++unwritten;
    }
  }
  if (unwritten > 0) {
    throw Fault(Check::results, message("it leaves ", counted(unwritten, "element"), " of output ",
                                        index, " unwritten, whose shape is ", first.shape()));
  }
}

void expect_same(Check check, const char* fault, const std::optional<std::string>& difference) {
  if (difference) {
    throw Fault(check, message(fault, " (", *difference, ")"));
  }
}

}  // namespace

void ForwardCheck::check_case(const OpCase& test_case) {
  log_.begin(Check::inference);
  if (!op_.infers()) {
    check_decomposition(test_case);
    return;
  }
  const DirectKernel kernel(runtime_, info_, op_, test_case);
  Baseline baseline{kernel, test_case, kernel.infer(types_of(test_case.inputs))};
  if (baseline.inferred.deferred) {
    throw Fault(Check::inference, "shape inference defers, although everything is known");
  }
  try {
    baseline.outputs = first_outputs(baseline);
  } catch (const Error& error) {
    if (op_.computes()) {
      kernel_refusals_.try_emplace(error.what(), case_text(info_, test_case));
    }
    throw;
  }
  if (op_.computes()) {
    check_results(baseline);
    run_again(Check::buffers, baseline, {.placement = Placement::at_end});
    run_again(Check::buffers, baseline, {.placement = Placement::at_start});
    count(Check::buffers);
    check_in_place(baseline);
    check_updates(baseline);
    check_strides(baseline);
    check_commutative(baseline);
  }
  log_.begin(Check::inference);
  check_inference(kernel, test_case.inputs, baseline.outputs);
  count(Check::inference);
}

/// With no inference of its own, what can go wrong is the decomposition's use of sizes.
void ForwardCheck::check_decomposition(const OpCase& test_case) {
  const OpModel model(runtime_, info_.name, test_case);
  const std::vector<Tensor> outputs = model.run(test_case.inputs);
  try {
    const OpModel dynamic(runtime_, info_.name, test_case, OpModel::Sizes::dynamic);
    const auto difference = output_difference(dynamic.run(test_case.inputs), outputs);
    if (difference && model.is_repeatable(test_case.inputs) &&
        dynamic.is_repeatable(test_case.inputs)) {
      expect_same(Check::inference, "its decomposition differs when the sizes are symbols",
                  difference);
    }
  } catch (const Error& error) {
    throw Fault(Check::inference,
                message("its decomposition fails when the sizes are symbols: ", error.what()));
  }
  count(Check::inference);
}

std::vector<Tensor> ForwardCheck::first_outputs(const Baseline& baseline) {
  log_.begin(op_.computes() ? Check::results : Check::inference);
  if (op_.has_trait(OPDOCK_TRAIT_VIEW)) {
    return viewed_output(baseline);
  }
  return op_.computes() ? baseline.kernel.run(baseline.test_case.inputs, baseline.inferred, {})
                        : decomposed_outputs(baseline.test_case);
}

std::vector<Tensor> ForwardCheck::viewed_output(const Baseline& baseline) {
  const Tensor& input = baseline.test_case.inputs.front();
  const Type& type = baseline.inferred.types.front();
  if (!type.is_concrete() || type.dtype != input.dtype() ||
      element_count(type.shape) != input.size()) {
    throw Fault(Check::traits, message("it claims to be a view, but shape inference gives ", type));
  }
  std::vector<Tensor> outputs{Tensor(type.dtype, type.shape)};
  outputs.front().copy_from(input);
  if (op_.computes()) {
    expect_same(
        Check::traits, "it claims to be a view, but its kernel gives other elements",
        output_difference(baseline.kernel.run(baseline.test_case.inputs, baseline.inferred, {}),
                          outputs, no_tolerance));
  }
  traits_tried_ |= OPDOCK_TRAIT_VIEW;
  return outputs;
}

std::vector<Tensor> ForwardCheck::decomposed_outputs(const OpCase& test_case) const {
  try {
    return OpModel(runtime_, info_.name, test_case).run(test_case.inputs);
  } catch (const Error& error) {
    // The core compares the two as it puts the decomposition in the node's place.
    if (std::strstr(error.what(), "cannot be replaced by") != nullptr) {
      throw Fault(Check::inference,
                  message("shape inference and the decomposition disagree: ", error.what()));
    }
    throw;
  }
}

std::vector<Tensor> ForwardCheck::run_again(Check check, const Baseline& baseline,
                                            const BufferLayout& layout) {
  log_.begin(check);
  try {
    return baseline.kernel.run(baseline.test_case.inputs, baseline.inferred, layout);
  } catch (const Error& error) {
    throw Fault(check, message("it fails on inputs that it took before: ", error.what()));
  }
}

void ForwardCheck::check_results(const Baseline& baseline) {
  const std::vector<Tensor> refilled =
      run_again(Check::results, baseline, {.fill_byte = other_fill_byte});
  for (std::size_t index = 0; index < refilled.size(); ++index) {
    check_written(index, baseline.outputs[index], refilled[index]);
  }
  const auto difference = output_difference(refilled, baseline.outputs, no_tolerance);
  if (difference && !info_.is_random) {
    // Reading past an input can look like either fault, and has a better message.
    run_again(Check::buffers, baseline, {.placement = Placement::at_end});
    run_again(Check::buffers, baseline, {.placement = Placement::at_start});
    expect_same(
        Check::results, "it differs between runs, but does not have the trait `random`",
        output_difference(run_again(Check::results, baseline, {}), baseline.outputs, no_tolerance));
    expect_same(Check::results, "it depends on what its outputs or scratch held before",
                difference);
  }
  count(Check::results);
}

void ForwardCheck::check_in_place(const Baseline& baseline) {
  const std::vector<Tensor>& inputs = baseline.test_case.inputs;
  const Type& output = baseline.inferred.types.front();
  const bool is_elementwise = op_.kernel.run == nullptr;
  const std::size_t claimed = op_.has_trait(OPDOCK_TRAIT_IN_PLACE) ? 1 : 0;
  for (std::size_t index = 0; index < inputs.size() && (is_elementwise || index < claimed);
       ++index) {
    const Tensor& input = inputs[index];
    if (info_.is_random || !input || input.dtype() != output.dtype || !output.ranked ||
        input.shape() != output.shape || input.dtype() == DType::string) {
      continue;
    }
    expect_same(Check::traits,
                is_elementwise ? "it is elementwise, but differs when it runs in place"
                               : "it has the trait `in_place`, but differs when it runs in place",
                output_difference(run_again(Check::traits, baseline, {.overwritten = index}),
                                  baseline.outputs));
    traits_tried_ |= OPDOCK_TRAIT_IN_PLACE;
  }
}

void ForwardCheck::check_updates(const Baseline& baseline) {
  const std::vector<Tensor>& inputs = baseline.test_case.inputs;
  for (const opdock_update& update : op_.updates) {
    if (op_.kernel.run == nullptr || update.input >= inputs.size() ||
        update.output >= baseline.outputs.size()) {
      continue;
    }
    const std::optional<Shape> room = SharedOutput::room_for(
        op_.kernel, update, inputs[update.input], baseline.inferred.types[update.output]);
    if (room) {
      const std::vector<Tensor> outputs =
          run_again(Check::traits, baseline, {.updated = update, .room = *room});
      expect_same(Check::traits,
                  "it extends or updates an input, but differs when that is in place",
                  info_.is_random ? std::nullopt : output_difference(outputs, baseline.outputs));
      has_tried_updates_ = true;
    }
  }
}

void ForwardCheck::check_strides(const Baseline& baseline) {
  const std::vector<Tensor>& inputs = baseline.test_case.inputs;
  for (std::size_t index = 0; index < std::min<std::size_t>(inputs.size(), 64); ++index) {
    const Tensor& input = inputs[index];
    if (op_.kernel.run == nullptr || ((op_.kernel.strided_inputs >> index) & 1U) == 0 || !input ||
        holds_pointers(input.dtype())) {
      continue;
    }
    for (std::size_t axis = 1; axis < input.rank(); ++axis) {
      Shape room = input.shape();
      room[axis] += 2;
      const std::vector<Tensor> outputs =
          run_again(Check::traits, baseline, {.strided = index, .room = room});
      expect_same(Check::traits, "it declares a `strided_input`, but differs when that has gaps",
                  info_.is_random ? std::nullopt : output_difference(outputs, baseline.outputs));
      has_tried_strides_ = true;
    }
  }
}

void ForwardCheck::check_commutative(const Baseline& baseline) {
  const std::vector<Tensor>& inputs = baseline.test_case.inputs;
  if (!op_.has_trait(OPDOCK_TRAIT_COMMUTATIVE) || inputs.size() != 2 || info_.is_random) {
    return;
  }
  log_.begin(Check::traits);
  constexpr const char* fault = "it has the trait `commutative`, but swapping the inputs matters";
  const std::vector<Tensor> swapped{inputs[1], inputs[0]};
  try {
    const Inferred inferred = baseline.kernel.infer(types_of(swapped));
    expect_same(Check::traits, fault,
                output_difference(baseline.kernel.run(swapped, inferred, {}), baseline.outputs));
  } catch (const Error& error) {
    expect_same(Check::traits, fault, error.what());
  }
  traits_tried_ |= OPDOCK_TRAIT_COMMUTATIVE;
}

void ForwardCheck::blame_refusals() const {
  for (const auto& [refusal, inputs] : kernel_refusals_) {
    // These are the words of TensorView::data.
    const bool is_of_dtype = refusal.find(" data, but got ") != std::string::npos;
    if (is_of_dtype || kernel_refusals_.size() == 1) {
      throw Fault(Check::inference,
                  message("the kernel fails on every test case that shape inference accepts: ",
                          refusal, "; given ", inputs));
    }
  }
}

void ForwardCheck::conclude() const {
  for (const Check check : {Check::inference, Check::buffers, Check::results}) {
    const std::size_t count = counts_.at(static_cast<std::size_t>(check));
    log_.record(count > 0 ? Finding{check, Status::passed, counted(count, "test case")}
                          : Finding{check, Status::not_applicable, "it has no kernel"});
  }
  const std::uint32_t claimed =
      op_.kernel.traits & (OPDOCK_TRAIT_VIEW | OPDOCK_TRAIT_IN_PLACE | OPDOCK_TRAIT_COMMUTATIVE);
  if ((claimed & ~traits_tried_) != 0 || (!op_.updates.empty() && !has_tried_updates_)) {
    log_.record({Check::traits, Status::not_run, "no test case could test each of its traits"});
  } else if (traits_tried_ != 0 || has_tried_updates_ || has_tried_strides_) {
    log_.record({Check::traits, Status::passed, ""});
  } else {
    log_.record({Check::traits, Status::not_applicable, "it claims none that can be tested"});
  }
}

}  // namespace opdock::cli::checker
