#include "differentiation.hpp"

#include <algorithm>

#include "compile/compiler.hpp"
#include "compile/repeated_draws.hpp"
#include "graph/graph_copy.hpp"
#include "graph/lowering.hpp"
#include "graph/variables.hpp"
#include "reverse_sweep.hpp"

namespace opdock::core {
namespace {

/// An opaque identity node, a watch, that marks a value whose gradient is wanted. No pass removes
/// or merges it.
IrValue* watched(Ir& graph, IrValue* value) {
  Kernel kernel;
  kernel.add(Trait::random);
  Operation operation;
  operation.kernel = own_kernel(std::move(kernel));
  IrNode& node = graph.add_node(std::move(operation), {value}, 1);
  node.is_for_gradients = true;
  node.expansion = [](Ir& /*graph*/, const IrValues& inputs) { return inputs; };
  graph.set_type(*node.outputs.front(), value->type->without_contents());
  return node.outputs.front();
}

/// `graph` deferred because it needed to know some values. Asks `target` for those of its own from
/// which they are computed.
void pass_on_wanted(const Ir& graph, const Bindings& bound, Ir& target) {
  for (IrValue* wanted : graph.wanted) {
    for (const IrValue* source : graph.sources_of(wanted)) {
      if (const auto found = bound.find(source); found != bound.end()) {
        target.wanted.push_back(found->second);
      }
    }
  }
}

struct GradientExpansion {
  /// Takes the inputs of `forward`, and then a cotangent or nothing for each of `goal.of`.
  IrValues operator()(Ir& target, const IrValues& given) const;

  /// Gives the values that are summed, and then the watched ones.
  Expansion forward;
  SweepGoal goal;
  /// Whether an output with no cotangent counts with ones, or not at all.
  bool fills_cotangents;
};

IrValues GradientExpansion::operator()(Ir& target, const IrValues& given) const {
  if (!std::ranges::all_of(given, [](const IrValue* value) {
        return value == nullptr || value->type->is_concrete() || is_container(value->type->dtype);
      })) {
    throw Deferred();
  }
  Ir graph(target.context(), Ir::Kind::typed);
  graph.keeps_gradient_rules = true;
  graph.expansion_depth = target.expansion_depth - std::min<std::size_t>(target.expansion_depth, 1);
  graph.current_origin = target.current_origin;
  Bindings bound;
  const auto brought_in = [&](IrValues values) {
    for (IrValue*& value : values) {
      if (value != nullptr && value->type.value()) {
        value = graph.add_constant(value->type.value());
      } else if (value != nullptr) {
        IrValue* input = graph.add_input({"", without_symbols(*value->type), {}});
        bound[input] = std::exchange(value, input);
      }
    }
    return values;
  };
  const auto first_cotangent = given.end() - std::ssize(goal.of);
  try {
    for (IrValue* result : forward(graph, brought_in({given.begin(), first_cotangent}))) {
      graph.add_output({}, result);
    }
  } catch (const Deferred&) {
    pass_on_wanted(graph, bound, target);
    throw;
  }
  graph.current_origin = nullptr;
  // Fuse norms and activations now: once the backward pass reads their inner values, the passes
  // cannot.
  run_passes(graph, GraphUse::differentiated);
  const IrValues gradients =
      sweep_backwards(graph, goal, brought_in({first_cotangent, given.end()}), fills_cotangents);
  IrValues results = graph.output_values();
  results.resize(goal.repeats_forward ? 0 : goal.of.size());
  results.insert(results.end(), gradients.begin(), gradients.end());
  mark_repeated_draws(graph);
  return instantiate(graph, target, bound, results);
}

/// "'name'" for each value, for errors.
std::vector<std::string> labels_of(const Ir& imported, const IrValues& values) {
  const std::vector<const std::string*> names = imported.first_names();
  std::vector<std::string> labels;
  for (const IrValue* value : values) {
    imported.check_owned(value);
    labels.push_back(names[value->id] != nullptr ? "'" + *names[value->id] + "'" : "a value");
  }
  return labels;
}

/// The part of an imported graph between `wrt` and `of`, as a subgraph that gives `of` and the
/// watched `wrt`.
class Region {
 public:
  Region(Ir& imported, const IrValues& of, const IrValues& wrt)
      : holder_(new_subgraph(imported)),
        graph_(ir_of(*holder_.data_as<opdock_graph*>())),
        copy_(imported, graph_),
        is_wrt_(imported.value_count()),
        varies_(imported.value_count()),
        stand_ins_(skipped_assignments(imported, of)) {
    for (const IrValue* value : wrt) {
      is_wrt_[value->id] = varies_[value->id] = true;
    }
    const std::vector<IrNode*> nodes = imported.nodes_for(of, {}, stand_ins_);
    require(std::ranges::none_of(wrt, &IrValue::is_recomputed) ||
                std::ranges::none_of(nodes, &IrNode::is_for_gradients),
            ErrorCode::unsupported,
            "a gradient cannot be differentiated with respect to an inner value of its own forward "
            "pass");
    for (const IrNode* node : nodes) {
      if (std::ranges::any_of(node->inputs, [&](const IrValue* input) {
            return input != nullptr && varies_[stand_in_for(input, stand_ins_)->id];
          })) {
        add(*node);
      }
    }
    for (const IrValues* values : {&of, &wrt}) {
      for (IrValue* value : *values) {
        bring_in(value);
        graph_.add_output({}, copy_[value]);
      }
    }
  }

  const Tensor& holder() const { return holder_; }
  /// The values of the imported graph that it reads.
  const IrValues& inputs() const { return inputs_; }

 private:
  void watch_if_wanted(const IrValue* value) {
    if (is_wrt_[value->id]) {
      const Expansion watch = [](Ir& graph, const IrValues& inputs) {
        return IrValues{watched(graph, inputs.front())};
      };
      copy_.bind(value, add_expansion(graph_, watch, {copy_[value]}, 1).front());
      copy_[value]->producer->is_watch = true;
    }
  }

  void bring_in(IrValue* value) {
    if (IrValue* stand_in = stand_in_for(value, stand_ins_); stand_in != value) {
      bring_in(stand_in);
      copy_.bind(value, copy_[stand_in]);
    } else if (value != nullptr && !copy_.has(value)) {
      inputs_.push_back(value);
      copy_.bind(value, graph_.add_input({}));
      watch_if_wanted(value);
    }
  }

  void add(const IrNode& node) {
    for (IrValue* input : node.inputs) {
      bring_in(input);
    }
    copy_.add(node);
    for (IrValue* output : node.outputs) {
      varies_[output->id] = true;
      output->is_recomputed = true;
      watch_if_wanted(output);
    }
  }

  Tensor holder_;
  Ir& graph_;
  GraphCopy copy_;
  std::vector<bool> is_wrt_;
  std::vector<bool> varies_;
  IrValues stand_ins_;
  IrValues inputs_;
};

}  // namespace

void add_gradient_node(Ir& imported, const opdock_differentiation& request) {
  require(!imported.is_typed(),
          "only a graph that is being built can be differentiated; in a "
          "decomposition or a gradient rule, build a subgraph");
  require(request.of_count > 0 && request.wrt_count > 0, ErrorCode::invalid_argument,
          "a gradient is of at least one value, with respect to at least one");
  const IrValues of(request.of, request.of + request.of_count);
  const IrValues wrt(request.wrt, request.wrt + request.wrt_count);
  SweepGoal goal{labels_of(imported, of), labels_of(imported, wrt), request.values == nullptr,
                 std::ranges::any_of(imported.nodes_for(of), &IrNode::is_for_gradients)};
  const std::size_t value_count = goal.repeats_forward ? 0 : of.size();

  const Region region(imported, of, wrt);
  IrValues inputs = region.inputs();
  inputs.insert(inputs.end(), request.cotangents, request.cotangents + of.size());
  const Expansion forward = subgraph_expansion(region.holder());
  imported.current_origin = nullptr;
  const IrValues outputs =
      add_expansion(imported, GradientExpansion{forward, std::move(goal), true}, inputs,
                    value_count + wrt.size());
  IrNode& node = *outputs.front()->producer;
  node.is_for_gradients = true;
  node.subgraphs.push_back(region.holder());
  std::copy_n(outputs.begin(), value_count, request.values);
  std::copy_n(&outputs[value_count], wrt.size(), request.gradients);
}

Expansion gradient_of(Expansion forward, std::size_t output_count, std::vector<bool> needed) {
  SweepGoal goal{std::vector<std::string>(output_count, "an output"),
                 std::vector<std::string>(std::ranges::count(needed, true), "an input"), true};
  const Expansion watching = [forward = std::move(forward), needed = std::move(needed)](
                                 Ir& graph, const IrValues& given) {
    IrValues inputs = given;
    IrValues wrt;
    for (std::size_t index = 0; index < needed.size(); ++index) {
      if (needed[index]) {
        inputs[index] = wrt.emplace_back(watched(graph, inputs[index]));
      }
    }
    IrValues results = forward(graph, inputs);
    results.insert(results.end(), wrt.begin(), wrt.end());
    return results;
  };
  return GradientExpansion{watching, std::move(goal), false};
}

}  // namespace opdock::core
