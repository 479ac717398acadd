#include "recurrence.hpp"

namespace opdock::ops {
namespace {

void build_step(Graph body, const Recurrence& outer) {
  const auto input_if = [&](Value present, const char* name) {
    return present ? body.add_input(name) : Value();
  };
  Step step{outer.options, outer.activations};
  for (std::size_t state = 0; state < outer.states.size(); ++state) {
    step.states.push_back(body.add_input(message("state", state)));
  }
  step.projected = body.add_input("projected");
  const Value within = input_if(outer.mask, "within");
  step.weights = body.add_input("weights");
  step.bias = input_if(outer.bias, "bias");
  step.peepholes = input_if(outer.peepholes, "peepholes");

  const Values next = outer.step(step);
  for (std::size_t state = 0; state < next.size(); ++state) {
    body.add_output(
        message("next", state),
        within ? body.add("where", {within, next[state], step.states[state]}) : next[state]);
  }
  body.add_output("hidden",
                  within ? body.add("where", {within, next[0], next[0].like(0)}) : next[0]);
}

}  // namespace

Values scan_steps(const Recurrence& recurrence) {
  const Graph graph = recurrence.projected.graph();
  const std::size_t states = recurrence.states.size();
  Values inputs = recurrence.states;
  inputs.insert(inputs.end(), {recurrence.projected, recurrence.mask, recurrence.weights,
                               recurrence.bias, recurrence.peepholes});
  std::erase(inputs, Value());
  const std::size_t scanned = recurrence.mask ? 2 : 1;
  const std::int64_t backwards = recurrence.reverse ? 1 : 0;
  return graph.add("scan", inputs,
                   {{"body", graph.subgraph([&](Graph body) { build_step(body, recurrence); })},
                    {"scanned", scanned},
                    {"captures", inputs.size() - states - scanned},
                    {"reverse_inputs", Shape::filled(scanned, backwards)},
                    {"reverse_outputs", Shape{backwards}}},
                   states + 1);
}

}  // namespace opdock::ops
