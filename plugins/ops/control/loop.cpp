// The loop with a count, a condition or both.
//   inputs:  count?, condition?, states..., captures...
//   body:    (iteration, condition, states..., captures...) -> (condition, states..., items...)
//   outputs: the last states, then each item stacked over the iterations, or as a sequence
// With only a count, the body's condition is ignored unless `always_checks` is set. With neither,
// it alone ends the loop.
#include <limits>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>

#include "iteration_gradient.hpp"
#include "subgraph.hpp"

namespace opdock::ops {
namespace {

constexpr std::size_t first_loop_state = 2;

template <class Context>
std::size_t loop_state_count(const Context& node) {
  const std::size_t own = own_input_count(node, node.input_count());
  const std::size_t count = std::max(own, first_loop_state) - first_loop_state;
  require(count <= node.output_count(), "it carries ", count, " values, but has ",
          node.output_count(), " outputs");
  return count;
}

template <class Context>
Collection loop_collection(const Context& node, std::size_t output) {
  const std::size_t states = loop_state_count(node);
  const Shape flags = entry_for_each(node, "sequence_outputs", node.output_count() - states);
  return {.is_sequence = flags[output - states] != 0};
}

std::int64_t trip_count(TensorView count) {
  require(is_integer(count.dtype()), "the trip count must be an integer, but is ", count.dtype());
  return std::max<std::int64_t>(count.scalar<std::int64_t>(), 0);
}

template <class Context>
bool only_counts(const Context& node) {
  return node.has_input(0) && !node.has_input(1) && !node.template property<bool>("always_checks");
}

std::int64_t known_iteration_count(const Inference& node) {
  const TensorView count = node.has_input(0) ? node.input(0).value : TensorView();
  const TensorView condition = node.has_input(1) ? node.input(1).value : TensorView();
  if ((count && trip_count(count) == 0) || (condition && !holds(condition))) {
    return 0;
  }
  return count && only_counts(node) ? trip_count(count) : unknown_dim;
}

void infer_loop(const Inference& node) {
  const std::size_t states = loop_state_count(node);
  const std::int64_t count = known_iteration_count(node);
  TypeList inputs = input_types_from(node, first_loop_state, count == 0);
  inputs.insert(inputs.begin(), {Type(DType::int64, {}),
                                 node.has_input(1) ? node.input(1) : Type(DType::boolean, {})});
  const TypeList results = infer_iterations(node, inputs, 1, 1 + states, 1 + node.output_count());
  for (std::size_t index = 0; index < node.output_count(); ++index) {
    const Type& result = results[1 + index];
    node.set_output(index, index < states
                               ? result
                               : collected_type(node, result, loop_collection(node, index), count));
  }
}

void run_loop(const Call& call) {
  const std::size_t states = loop_state_count(call);
  const std::int64_t limit =
      call.has_input(0) ? trip_count(call.input(0)) : std::numeric_limits<std::int64_t>::max();
  const bool counts_only = only_counts(call);
  check_room_for_tensors(counts_only && call.output_count() > states ? limit : 0);
  const Tensor condition = call.has_input(1) ? Tensor(call.input(1)) : Tensor::of(true);
  std::vector<TensorView> arguments = inputs_from(call, first_loop_state);
  arguments.insert(arguments.begin(), {TensorView(), condition});

  Iterations loop(call, std::move(arguments), 1, 1 + states, call.output_count() - states);
  for (std::int64_t done = 0; done < limit && (counts_only || holds(loop.carried(0))); ++done) {
    const Tensor iteration = Tensor::of(done);
    loop.set_argument(0, iteration);
    loop.run();
  }
  for (std::size_t index = 0; index < call.output_count(); ++index) {
    if (index < states) {
      call.set_output(index, loop.carried(1 + index));
    } else {
      loop.give(index - states, index, loop_collection(call, index));
    }
  }
}

Values loop_gradient(const Backward& node) {
  const StateLayout states{loop_state_count(node), first_loop_state, 1};
  std::vector<Stream> item_gradients;
  for (std::size_t index = states.count; index < node.output_count(); ++index) {
    item_gradients.push_back({node.grad(index)});
  }
  const Properties checks{{"always_checks", node.property<bool>("always_checks")}};
  return iterate_backwards(node, states, record_arguments(node, "loop", checks, states),
                           item_gradients);
}

}  // namespace

OPDOCK_REGISTER(loop, registry) {
  with_body(registry.op("loop",
                        "Repeats body(iteration, condition, states) -> (condition, states, items); "
                        "gives the last states and the stacked items"))
      .inputs({"count?", "condition?", "states?..."})
      .property("sequence_outputs", PropertyKind::integers)
      .property("always_checks", false)
      .infer(infer_loop)
      .kernel(run_loop)
      .gradient(loop_gradient);
}

}  // namespace opdock::ops
