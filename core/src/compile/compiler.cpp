#include "compiler.hpp"

#include <algorithm>

#include "base/run_budget.hpp"
#include "graph/half_precision.hpp"
#include "graph/lowering.hpp"
#include "repeated_draws.hpp"

namespace opdock::core {
namespace {

constexpr int max_decomposition_rounds = 32;

/// Passes and backends decide what to fuse by counting readers, so no unused one may be left.
void prune_unused(Ir& graph) {
  for (IrNode* node : graph.all_nodes()) {
    graph.prune(node);
  }
}

void offer_to_backends(Ir& graph) {
  prune_unused(graph);
  check_refined_nodes(graph);
  const ExactDTypes exact(graph);
  for (const std::unique_ptr<Engine>& engine : graph.context().engines()) {
    graph.compiling_engine = engine.get();
    in_context([&] { return "backend " + engine->name; },
               [&] { check_plugin(engine->raw.compile(engine->raw.state, &graph)); });
  }
  graph.compiling_engine = nullptr;
}

/// False if every node can run already.
bool decompose_unclaimed(Ir& graph) {
  bool changed = false;
  for (IrNode* node : graph.nodes_for(graph.output_values())) {
    if (!node->removed && !node->claimed() && !node->operation.op->runs()) {
      changed = true;
      decompose_node(graph, *node);
    }
  }
  return changed;
}

/// Two passes let the contents of an input decide sizes. That has no gradient, and would make a
/// device wait for the CPU. One of them changes outputs, so the user must ask for it.
bool applies(const Pass& pass, const Context& context, GraphUse use) {
  const bool changes_outputs = pass.name == "skip_padding";
  if (changes_outputs && (!context.skips_padding() || use != GraphUse::fetched)) {
    return false;
  }
  return (!changes_outputs && pass.name != "token_packing") ||
         (use != GraphUse::differentiated &&
          std::ranges::none_of(context.engines(), &Engine::has_memory));
}

}  // namespace

void run_passes(Ir& graph, GraphUse use, bool cleanup_only) {
  prune_unused(graph);
  const ExactDTypes exact(graph);
  for (const Pass* pass : graph.context().passes()) {
    check_not_stopped();
    if ((!cleanup_only || pass->raw.cleanup != 0) && applies(*pass, graph.context(), use)) {
      in_context([&] { return message("pass ", pass->name, " (plugin ", pass->plugin, ")"); },
                 [&] { check_plugin(pass->raw.run(pass->raw.state, &graph)); });
    }
  }
}

std::shared_ptr<const Program> compile(Ir& graph, GraphUse use) {
  merge_repeated_draws(graph);
  run_passes(graph, use);
  offer_to_backends(graph);
  for (int round = 0; decompose_unclaimed(graph); ++round) {
    require(round < max_decomposition_rounds, "decompositions are nested more than ",
            max_decomposition_rounds, " deep; an op may decompose into itself");
    run_passes(graph, use, true);
    offer_to_backends(graph);
  }
  // A fold that was stopped leaves a slower program, which must not be kept.
  check_not_stopped();
  return std::make_shared<Program>(graph.context(), make_schedule(graph));
}

}  // namespace opdock::core
