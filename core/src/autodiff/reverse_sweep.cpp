#include "reverse_sweep.hpp"

#include <algorithm>
#include <ranges>

#include "compile/repeated_draws.hpp"
#include "gradient_rule.hpp"
#include "graph/lowering.hpp"

namespace opdock::core {
namespace {

constexpr int max_expansion_rounds = 32;

bool lacks_rule(const IrNode& node) {
  return node.operation.op != nullptr && node.operation.op->raw.gradient == nullptr;
}

std::string describe_node(const IrNode& node) {
  const std::string origin = describe(node.operation.origin);
  return (origin.empty() ? "" : origin + ": ") + node.operation.title();
}

class ReverseSweep {
 public:
  ReverseSweep(Ir& graph, const SweepGoal& goal) : graph_(graph), goal_(goal) {
    int rounds = 0;
    for (find_active(); decompose_ruleless(); find_active()) {
      require(++rounds < max_expansion_rounds, ErrorCode::limit,
              "decompositions are nested more than ", max_expansion_rounds,
              " deep; an op may decompose into itself");
    }
    if (goal.repeats_forward) {
      refuse_random_draws();
    } else {
      refuse_discrete_ends();
    }
    if (!goal.repeats_forward && !goal.is_higher_order) {
      refuse_discrete_paths();
    }
  }

  IrValues run(const IrValues& cotangents, bool fills_cotangents) {
    gradients_.resize(active_.size());
    for (std::size_t index = 0; index < of_.size(); ++index) {
      IrValue* value = of_[index];
      if (active_[value->id] && (cotangents[index] != nullptr || fills_cotangents)) {
        accumulate(value, seed(index, cotangents[index]));
      }
    }
    for (const IrNode* node : std::views::reverse(nodes_)) {
      graph_.current_origin = node->operation.origin;
      pull_back(*node);
    }
    graph_.current_origin = nullptr;
    IrValues results;
    for (IrValue* value : wrt_) {
      IrValue*& gradient = gradients_[value->id];
      gradient = gradient != nullptr ? gradient : add_role(graph_, Role::gradient_zero, {value});
      results.push_back(gradient);
    }
    return results;
  }

 private:
  bool is_active(const IrValue* value) const { return value != nullptr && active_[value->id]; }
  bool reads_active(const IrNode& node) const {
    return std::ranges::any_of(node.inputs, [&](const IrValue* input) { return is_active(input); });
  }
  const IrNode* blocker_of(const IrNode& node) const {
    for (const IrValue* input : node.inputs) {
      if (input != nullptr && blockers_[input->id] != nullptr) {
        return blockers_[input->id];
      }
    }
    return nullptr;
  }

  void find_active() {
    const IrValues outputs = graph_.output_values();
    const auto first_wrt = outputs.begin() + std::ssize(goal_.of);
    of_.assign(outputs.begin(), first_wrt);
    wrt_.assign(first_wrt, outputs.end());
    nodes_ = graph_.nodes_for(of_);
    active_.assign(graph_.value_count(), false);
    blockers_.assign(graph_.value_count(), nullptr);
    for (const IrValue* value : wrt_) {
      active_[value->id] = may_have_gradient(*value->type);
    }
    for (const IrNode* node : nodes_) {
      const bool varies = reads_active(*node);
      const IrNode* blocker = varies && lacks_rule(*node) ? node : blocker_of(*node);
      for (const IrValue* output : node->outputs) {
        if (may_have_gradient(*output->type)) {
          active_[output->id] = active_[output->id] || varies || blocker != nullptr;
        } else if (output->type->dtype != DType::boolean) {
          blockers_[output->id] = blocker;
        }
      }
    }
  }

  /// False if there was nothing to do.
  bool decompose_ruleless() {
    std::vector<IrNode*> chosen = nodes_;
    std::erase_if(chosen, [&](const IrNode* node) {
      return !lacks_rule(*node) || node->operation.op->raw.decompose == nullptr ||
             !reads_active(*node);
    });
    for (IrNode* node : chosen) {
      if (!node->removed) {
        decompose_node(graph_, *node);
      }
    }
    return !chosen.empty();
  }

  /// A deferred node is checked later, when its own gradient recomputes it.
  void refuse_random_draws() const {
    for (IrNode* node : nodes_) {
      const Operation& operation = node->operation;
      if (!reads_active(*node) ||
          (operation.op != nullptr && operation.kernel && operation.kernel->has(Trait::random))) {
        forbid_random_draws(*node);
      }
    }
  }

  void refuse_discrete_ends() const {
    for (const auto& [values, labels] : {std::pair(&of_, &goal_.of), {&wrt_, &goal_.wrt}}) {
      for (std::size_t index = 0; index < values->size(); ++index) {
        const IrValue& value = *(*values)[index];
        if (!may_have_gradient(*value.type)) {
          const std::string origin =
              value.producer != nullptr ? describe(value.producer->operation.origin) : "";
          fail(ErrorCode::unsupported, (*labels)[index],
               origin.empty() ? "" : ", from " + origin + ",", " is ", value.type->dtype,
               ", which has no gradient");
        }
      }
    }
  }

  /// Fails if a watched value affects the result only through integers or bools.
  void refuse_discrete_paths() const {
    // For each value: whether a gradient can reach it, and else a node at which one is stopped.
    std::vector<bool> reached(active_.size());
    std::vector<const IrNode*> stops(active_.size());
    for (const IrValue* value : of_) {
      reached[value->id] = true;
    }
    for (const IrNode* node : std::views::reverse(nodes_)) {
      const IrNode* stop = node;
      bool passes = false;
      for (const IrValue* output : node->outputs) {
        passes = passes || (reached[output->id] && active_[output->id]);
        stop = stops[output->id] != nullptr ? stops[output->id] : stop;
      }
      for (const IrValue* input : node->inputs) {
        if (is_active(input)) {
          reached[input->id] = reached[input->id] || passes;
          stops[input->id] = passes ? nullptr : stop;
        }
      }
    }
    for (std::size_t index = 0; index < wrt_.size(); ++index) {
      const IrValue& value = *wrt_[index];
      if (!reached[value.id] && stops[value.id] != nullptr) {
        fail(ErrorCode::unsupported, describe_node(*stops[value.id]),
             " has no gradient, since its result is discrete, and ", goal_.wrt[index],
             " counts through nothing else");
      }
    }
  }

  IrValue* seed(std::size_t index, IrValue* cotangent) {
    IrValue* value = of_[index];
    if (cotangent == nullptr) {
      return add_role(graph_, Role::gradient_one, {value});
    }
    if (goal_.repeats_forward) {
      return cotangent;
    }
    const Expansion checked = [label = goal_.of[index]](Ir& /*graph*/, const IrValues& inputs) {
      const Type& own = *inputs[0]->type;
      const Type& given = *inputs[1]->type;
      if (!may_have_gradient(own) || is_container(own.dtype)) {
        return IrValues{inputs[1]};
      }
      if (!own.is_concrete() || !given.is_concrete()) {
        throw Deferred();
      }
      require(own.dtype == given.dtype && own.shape == given.shape, ErrorCode::invalid_argument,
              "the cotangent of ", label, " must be ", own, ", but is ", given);
      return IrValues{inputs[1]};
    };
    return add_expansion(graph_, checked, {value, cotangent}, 1).front();
  }

  void accumulate(const IrValue* value, IrValue* gradient) {
    IrValue*& sum = gradients_[value->id];
    sum = sum != nullptr ? add_role(graph_, Role::gradient_sum, {sum, gradient}) : gradient;
  }

  void pull_back(const IrNode& node) {
    IrValues cotangents;
    for (const IrValue* output : node.outputs) {
      cotangents.push_back(gradients_[output->id]);
    }
    if (std::ranges::all_of(cotangents, std::logical_not())) {
      return;
    }
    if (const IrNode* blocker = blocker_of(node)) {
      fail(ErrorCode::unsupported, describe_node(*blocker), " has no gradient");
    }
    if (!reads_active(node)) {
      return;
    }
    std::vector<bool> needed;
    for (const IrValue* input : node.inputs) {
      needed.push_back(is_active(input));
    }
    in_context([&] { return describe(node.operation.origin); },
               [&] {
                 const IrValues results = input_gradients(graph_, node, cotangents, needed);
                 for (std::size_t index = 0; index < results.size(); ++index) {
                   if (results[index] != nullptr) {
                     accumulate(node.inputs[index], results[index]);
                   }
                 }
               });
  }

  Ir& graph_;
  const SweepGoal& goal_;
  IrValues of_;
  IrValues wrt_;
  /// The forward pass, producers first.
  std::vector<IrNode*> nodes_;

  // By value of the forward pass.
  /// Whether it can have a gradient and varies with a watched value.
  std::vector<bool> active_;
  /// For integers, such as quantised int8 values: the op with no rule that made them from active
  /// values.
  std::vector<const IrNode*> blockers_;
  IrValues gradients_;
};

}  // namespace

IrValues sweep_backwards(Ir& graph, const SweepGoal& goal, const IrValues& cotangents,
                         bool fills_cotangents) {
  return ReverseSweep(graph, goal).run(cotangents, fills_cotangents);
}

}  // namespace opdock::core
