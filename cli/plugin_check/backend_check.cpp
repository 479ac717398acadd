#include "backend_check.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>
#include <span>

#include "compiled_kernels.hpp"
#include "mismatched_shapes.hpp"
#include "op_case.hpp"
#include "printing/terminal.hpp"

namespace opdock::cli::checker {
namespace {

/// A wrong formula is off by far more, and another order of summation by far less.
constexpr Tolerance backend_tolerance{1e-3, 1e-3};

/// What a backend knows when it compiles.
struct Knowledge {
  const char* text;
  bool has_constant_weights;
  /// How many leading axes of each fed input are dynamic.
  std::size_t dynamic_axes;
};

/// A graph with an epilogue is tried at the first few only.
constexpr std::size_t levels_for_epilogues = 3;
constexpr std::array<Knowledge, 5> knowledge_levels{{
    {"constant weights and known sizes", true, 0},
    {"fed weights and dynamic sizes", false, SIZE_MAX},
    {"constant weights and a dynamic first axis", true, 1},
    {"constant weights and dynamic sizes", true, SIZE_MAX},
    {"fed weights and known sizes", false, 0},
}};

struct TestGraph {
  const PrimitiveCase& primitive;
  const Epilogue& epilogue;
  /// Those of the primitive, then the epilogue's operand if it has one.
  std::vector<Tensor> inputs;
  Knowledge knowledge = knowledge_levels.front();

  bool is_constant(std::size_t index) const {
    const bool is_residual =
        index == primitive.inputs.size() && epilogue.operand == Epilogue::Operand::residual;
    return knowledge.has_constant_weights && index > 0 && !is_residual;
  }

  Type declared_type(std::size_t index) const {
    Shape shape = inputs[index].shape();
    if (!is_constant(index)) {
      std::fill_n(shape.begin(), std::min(knowledge.dynamic_axes, shape.size()), unknown_dim);
    }
    return {inputs[index].dtype(), shape};
  }

  void build(Graph graph) const {
    Values values(inputs.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] = is_constant(index) ? graph.constant(inputs[index])
                                         : graph.add_input(message(index), declared_type(index));
    }
    const Value operand = values.back();
    values.resize(primitive.inputs.size());
    const Values outputs =
        epilogue.apply(graph.add(primitive.op, values, primitive.properties), operand);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      graph.add_output(message("output ", index), outputs[index]);
    }
  }

  std::string text(const OpInfo& op) const {
    OpCase call{inputs, primitive.properties};
    call.inputs.resize(primitive.inputs.size());
    const bool has_operand = epilogue.operand != Epilogue::Operand::none;
    return message("y = ", op.name, " of ", case_text(op, call), ", fetching ", epilogue.formula,
                   has_operand ? message(" with an operand ", inputs.back().shape()) : "",
                   ", compiled with ", knowledge.text);
  }
};

struct RunOutcome {
  std::vector<Tensor> outputs;
  std::optional<std::string> refusal;
  bool has_compiled_step = false;
  std::set<std::string, std::less<>> portable_ops;
};

/// Runs the variants of one primitive and epilogue. Those that are declared alike share a model, so
/// a kernel that keeps the sizes of its first run is found out.
class GraphRunner {
 public:
  explicit GraphRunner(const Runtime& runtime) : runtime_(runtime) {}

  /// An observed run tells which steps ran, but may take another path through the executor.
  RunOutcome run(const TestGraph& test, bool is_observed = false) {
    RunOutcome outcome;
    const Observer observe = [&](const StepTiming& step) {
      if (step.backend == runtime_.backends().front().name) {
        outcome.has_compiled_step = true;
      } else {
        outcome.portable_ops.emplace(step.op);
      }
    };
    Tensors fed;
    std::string key = test.knowledge.text;
    for (std::size_t index = 0; index < test.inputs.size(); ++index) {
      key += message(test.declared_type(index));
      if (!test.is_constant(index)) {
        fed[message(index)] = test.inputs[index];
      }
    }
    try {
      if (!models_.contains(key)) {
        models_.emplace(key, runtime_.build([&](Graph graph) { test.build(graph); }));
      }
      const RunOptions options{.observer = is_observed ? observe : nullptr};
      for (const auto& named : models_.at(key).run(fed, options)) {
        outcome.outputs.push_back(named.second);
      }
    } catch (const Error& error) {
      outcome.refusal = error.what();
    }
    return outcome;
  }

 private:
  using Observer = decltype(RunOptions::observer);

  const Runtime& runtime_;
  std::map<std::string, Model> models_;
};

void expect_same_outcome(const RunOutcome& actual, const RunOutcome& expected) {
  rethrow_kernel_fault();
  if (expected.refusal && !actual.refusal) {
    throw Fault(
        Check::inference,
        message("it accepts inputs that the ops refuse (", *expected.refusal,
                "): a claimed node inherits their checks only if its kernel has no `infer`"));
  }
  if (actual.refusal && !expected.refusal) {
    throw Fault(Check::results,
                "it fails on inputs that the ops accept, and so should leave the "
                "node unclaimed: " +
                    *actual.refusal);
  }
  if (const auto difference =
          output_difference(actual.outputs, expected.outputs, backend_tolerance)) {
    throw Fault(Check::results,
                message("it differs from the reference backend (", *difference, ")"));
  }
}

/// A backend also reads constants while it compiles, and copies fed inputs to its device.
std::vector<Tensor> guarded_copies(std::vector<Tensor> inputs) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Tensor original = inputs[index];
    const auto buffer = std::make_shared<GuardedBuffer>(
        message("input ", index, " of the graph (", original.dtype(), original.shape(), ")"),
        original.byte_size(), Placement::at_end, 1);
    inputs[index] = Tensor::wrap(original.dtype(), original.shape(), buffer->data(), buffer);
    inputs[index].copy_from(original);
  }
  return inputs;
}

Shape operand_shape(Epilogue::Operand operand, const Shape& y) {
  if (operand == Epilogue::Operand::residual || y.size() < 2) {
    return y;
  }
  if (operand == Epilogue::Operand::last_axis_bias) {
    return {y.back()};
  }
  Shape shape = Shape::filled(y.size() - 1, 1);
  shape[0] = y[1];
  return shape;
}

class BackendCheck {
 public:
  BackendCheck(const Runtime& tested, const Runtime& reference, CrashLog& log)
      : tested_(tested), reference_(reference), log_(log) {}

  void check(const PrimitiveCase& primitive) {
    const bool tries_mismatches = op_.name != primitive.op;
    op_ = reference_.op(primitive.op);
    std::vector<Tensor> inputs;
    inputs.reserve(primitive.inputs.size());
    for (const Shape& shape : primitive.inputs) {
      inputs.push_back(random_tensor(primitive.dtype, shape, primitive.ranges, random_));
    }
    if (primitive.has_nan) {
      inputs[0].data<float>()[inputs[0].size() / 3] = std::numeric_limits<float>::quiet_NaN();
    }
    const RunOutcome alone = GraphRunner(reference_).run({primitive, epilogues_.front(), inputs});
    require(!alone.refusal, alone.refusal.value_or(""));
    for (const Epilogue& epilogue : epilogues_) {
      TestGraph test{primitive, epilogue, inputs};
      if (epilogue.operand != Epilogue::Operand::none) {
        const Shape shape = operand_shape(epilogue.operand, alone.outputs.front().shape());
        test.inputs.push_back(random_tensor(primitive.dtype, shape, {}, random_));
      }
      check_variants(test, tries_mismatches);
    }
  }

  Finding finding() const {
    if (!claims_primitive_) {
      return {Check::results, Status::not_applicable, "it claims none"};
    }
    return {Check::results, Status::passed,
            message(counted(compared_, "graph"),
                    has_run_on_device() ? "; device memory is not guarded" : "")};
  }

 private:
  bool is_alone(const TestGraph& test) const { return &test.epilogue == &epilogues_.front(); }

  void check_variants(TestGraph test, bool tries_mismatches) {
    std::vector<std::vector<Tensor>> variants{test.inputs};
    if (tries_mismatches && is_alone(test)) {
      std::ranges::move(mismatched_inputs(test.inputs), std::back_inserter(variants));
    } else if (tries_mismatches && test.epilogue.operand != Epilogue::Operand::none) {
      for (const std::vector<Tensor>& operand : mismatched_inputs({test.inputs.back()})) {
        variants.emplace_back(test.inputs).back() = operand.front();
      }
    }
    const std::size_t levels = is_alone(test) ? knowledge_levels.size() : levels_for_epilogues;
    GraphRunner tested(tested_);
    GraphRunner reference(reference_);
    for (const std::vector<Tensor>& inputs : variants) {
      test.inputs = guarded_copies(inputs);
      for (const Knowledge& knowledge : std::span(knowledge_levels).first(levels)) {
        test.knowledge = knowledge;
        compare(test, tested, reference);
      }
    }
  }

  void compare(const TestGraph& test, GraphRunner& tested, GraphRunner& reference) {
    log_.set_inputs(test.text(op_));
    const RunOutcome expected = reference.run(test);
    const auto run_in = [&](const std::optional<BufferLayout>& layout, bool is_observed) {
      log_.begin(Check::results);
      guard_compiled_kernels(layout);
      RunOutcome outcome = tested.run(test, is_observed);
      expect_same_outcome(outcome, expected);
      return outcome;
    };
    // An unwritten float is NaN in the first run, and huge in the second.
    const RunOutcome actual = run_in(BufferLayout{Placement::middle, 0xFF}, true);
    if (!actual.has_compiled_step || actual.refusal) {
      return;
    }
    run_in(BufferLayout{Placement::at_end, 0x5A}, false);
    run_in(BufferLayout{Placement::at_start}, false);
    run_in(std::nullopt, false);
    ++compared_;
    // To claim only the epilogue is not to claim the primitive.
    claims_primitive_ = claims_primitive_ || is_alone(test) ||
                        (op_.has_kernel && !actual.portable_ops.contains(op_.name));
  }

  const Runtime& tested_;
  const Runtime& reference_;
  CrashLog& log_;
  const std::vector<Epilogue> epilogues_ = epilogues();
  Random random_;
  OpInfo op_;
  std::size_t compared_ = 0;
  bool claims_primitive_ = false;
};

}  // namespace

Finding check_backend(const Runtime& tested, const Runtime& reference, const PrimitiveGroup& group,
                      CrashLog& log) {
  BackendCheck check(tested, reference, log);
  try {
    for (const PrimitiveCase& primitive : group.cases) {
      check.check(primitive);
    }
  } catch (const Error& error) {
    return {Check::results, Status::not_run,
            message("the reference cannot run it: ", error.what())};
  }
  return check.finding();
}

}  // namespace opdock::cli::checker
