// Turning an imported graph into a typed graph.
#include <algorithm>

#include "base/run_budget.hpp"
#include "half_precision.hpp"
#include "lowering.hpp"
#include "unsupported.hpp"
#include "variables.hpp"

namespace opdock::core {
namespace {

class Instantiation {
 public:
  Instantiation(const Ir& imported, Ir& graph, const Bindings& bound, const IrValues& results)
      : imported_(imported),
        graph_(graph),
        counterparts_(imported.value_count()),
        stand_ins_(skipped_assignments(imported, results)) {
    for (const auto& [value, counterpart] : bound) {
      counterparts_[value->id] = counterpart;
    }
  }

  /// The nodes to add for these results.
  std::vector<IrNode*> nodes_for(const IrValues& results) const {
    return imported_.nodes_for(results, counterparts_, stand_ins_);
  }

  IrValues counterparts(const IrValues& values) {
    IrValues found;
    found.reserve(values.size());
    for (const IrValue* value : values) {
      found.push_back(value != nullptr ? counterpart(*stand_in_for(value, stand_ins_)) : nullptr);
    }
    return found;
  }

  void add(const IrNode& node) {
    const IrValues inputs = counterparts(node.inputs);
    const Operation& operation = node.operation;
    const std::shared_ptr<const Origin> outer =
        std::exchange(graph_.current_origin, operation.origin);
    IrValues outputs;
    try {
      outputs = add_like(node, inputs);
    } catch (const Error& error) {
      // Going on with outputs of unknown type finds the faults that do not follow from this one.
      const std::string where = describe(operation.origin);
      code_ = faults_.empty() ? error.code_or(ErrorCode::unspecified) : code_;
      faults_.try_emplace(error.what(), faults_.size(), where.empty() ? "" : where + ": ");
      std::generate_n(std::back_inserter(outputs), node.outputs.size(),
                      [&] { return graph_.add_input({}); });
    }
    graph_.current_origin = outer;
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      IrValue*& counterpart = counterparts_[node.outputs[index]->id];
      counterpart = counterpart != nullptr ? counterpart : outputs[index];
      if (imported_.is_typed() && outputs[index]->type->dtype == DType::unknown) {
        graph_.set_type(*outputs[index], without_symbols(*node.outputs[index]->type));
      }
    }
  }

  /// Fails with each different fault, and the first node that had it.
  void report_faults() const {
    constexpr std::size_t max_listed = 20;
    std::vector<std::string> lines(faults_.size());
    for (const auto& [cause, first] : faults_) {
      lines[first.first] = first.second + cause;
    }
    if (lines.size() == 1) {
      fail(code_, lines.front());
    }
    std::string text = message("the model cannot run, for ", lines.size(), " reasons");
    for (std::size_t index = 0; index < std::min(lines.size(), max_listed); ++index) {
      text += "\n  " + lines[index];
    }
    require(lines.empty(), code_, text);
  }

  /// Fails, naming all of them, if inputs that these nodes or results read have no value.
  void check_fed(const std::vector<IrNode*>& nodes, const IrValues& results) const {
    std::vector<bool> read(imported_.value_count());
    const auto mark = [&](const IrValues& values) {
      for (const IrValue* value : values) {
        if (value != nullptr) {
          read[value->id] = true;
        }
      }
    };
    mark(results);
    for (const IrNode* node : nodes) {
      mark(node->inputs);
    }
    std::vector<std::string> missing;
    for (const Port& input : imported_.inputs()) {
      if (read[input.value->id] && counterparts_[input.value->id] == nullptr &&
          !input.default_value) {
        missing.push_back(message("'", input.info.name, "' (", input.info.type, ")"));
      }
    }
    require(missing.empty(), ErrorCode::invalid_argument, "no value is given for input",
            missing.size() > 1 ? "s " : " ", joined(missing));
  }

 private:
  IrValues add_like(const IrNode& node, const IrValues& inputs) {
    // The casts that the host put into a typed graph must not become ones that round.
    const Op* op = node.operation.op;
    if (imported_.is_typed() && op != nullptr && op->raw.role == OPDOCK_ROLE_CAST) {
      const IrValue* result = node.outputs.front();
      if (result->is_unrounded && inputs[0]->type->dtype == DType::float32) {
        return {add_unrounded(graph_, inputs[0], result->type->dtype)};
      }
      if (node.inputs[0]->wide == result && is_half(inputs[0]->type->dtype)) {
        return {widened(graph_, inputs[0])};
      }
    }
    const std::size_t count = node.outputs.size();
    if (!node.expansion) {
      return add_op(graph_, *node.operation.op, node.operation.properties, inputs, count);
    }
    IrValues outputs = add_expansion(graph_, node.expansion, inputs, count);
    if (node.is_watch) {
      outputs[0]->wide = outputs[0]->tag = nullptr;
    }
    return outputs;
  }

  IrValue* counterpart(const IrValue& value) {
    IrValue*& found = counterparts_[value.id];
    if (found == nullptr && value.is_input) {
      found = graph_.add_constant(imported_.inputs()[value.input_port].default_value);
    } else if (found == nullptr) {
      found = graph_.add_constant(value.type.value());
    }
    return found;
  }

  const Ir& imported_;
  Ir& graph_;
  IrValues counterparts_;
  IrValues stand_ins_;
  /// By cause: its place in the list, and the node.
  NameMap<std::pair<std::size_t, std::string>> faults_;
  /// That of the first fault.
  ErrorCode code_ = ErrorCode::unspecified;
};

/// Small integers can decide shapes; other contents are left out, so that answers can be reused.
bool decides_shapes(const opdock_type& type) {
  return type.value != nullptr && !is_float(static_cast<DType>(type.dtype)) &&
         is_convertible(static_cast<DType>(type.dtype)) && TensorView(type.value).size() <= 16;
}

std::vector<Type> infer_uncached(const Ir& subgraph, InputTypes inputs) {
  Ir graph(subgraph.context(), Ir::Kind::typed);
  std::int64_t last_outer_symbol = unknown_dim;
  for (const opdock_type* type : inputs) {
    for (const std::int64_t dim : Type(*type).shape) {
      last_outer_symbol = std::min(last_outer_symbol, dim);
    }
  }
  graph.reserve_symbol(last_outer_symbol);
  IrValues values;
  for (const opdock_type* type : inputs) {
    values.push_back(decides_shapes(*type) ? graph.add_constant(Tensor(TensorView(type->value)))
                                           : graph.add_input({"", Type(*type), {}}));
  }
  std::vector<Type> types;
  try {
    for (const IrValue* result : instantiate_subgraph(subgraph, graph, values)) {
      for (std::int64_t& dim : types.emplace_back(result->type->without_contents()).shape) {
        dim = dim < last_outer_symbol ? unknown_dim : dim;
      }
    }
  } catch (const Error&) {
    check_not_stopped();
    types.assign(subgraph.outputs().size(), Type());
  }
  return types;
}

}  // namespace

IrValues instantiate(const Ir& imported, Ir& graph, const Bindings& bound,
                     const IrValues& results) {
  Instantiation state(imported, graph, bound, results);
  const std::vector<IrNode*> nodes = state.nodes_for(results);
  refuse_unsupported(graph.context(), nodes);
  state.check_fed(nodes, results);
  for (const IrNode* node : nodes) {
    check_not_stopped();
    state.add(*node);
  }
  state.report_faults();
  return state.counterparts(results);
}

IrValues instantiate_subgraph(const Ir& subgraph, Ir& graph, const IrValues& inputs) {
  require(inputs.size() == subgraph.inputs().size(), "a subgraph takes ", subgraph.inputs().size(),
          " inputs, but is given ", inputs.size());
  Bindings bound;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    bound[subgraph.inputs()[index].value] = inputs[index];
  }
  return instantiate(subgraph, graph, bound, subgraph.output_values());
}

Expansion subgraph_expansion(Tensor holder) {
  return [holder = std::move(holder)](Ir& graph, const IrValues& inputs) {
    return instantiate_subgraph(subgraph_in(holder), graph, inputs);
  };
}

std::vector<Type> infer_subgraph(const Ir& subgraph, InputTypes inputs) {
  CacheKey key;
  for (const opdock_type* type : inputs) {
    require(type != nullptr, "every input of a subgraph needs a type");
    append_type(key, type, true);
    key.push_back(decides_shapes(*type) ? 1 : 0);
    if (decides_shapes(*type)) {
      const std::vector<std::int64_t> values = TensorView(type->value).to_vector<std::int64_t>();
      key.insert(key.end(), values.begin(), values.end());
    }
  }
  return *subgraph.inferred.get(
      key, [&] { return std::make_shared<std::vector<Type>>(infer_uncached(subgraph, inputs)); });
}

}  // namespace opdock::core
