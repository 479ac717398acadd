#include "flatten.hpp"

#include <algorithm>
#include <opdock/importing/name_validation.hpp>
#include <opdock/limits.hpp>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "expansion_cost.hpp"
#include "topological_sort.hpp"

namespace opdock::onnx_import {
namespace {

using importing::validate_name;

/// The main graph, or one call of a function.
struct Frame {
  const Opsets& opsets;
  const Frame* caller = nullptr;
  const Function* function = nullptr;
  const FlatNode* call = nullptr;
  /// The call's attributes.
  std::unordered_map<std::string_view, const FlatAttribute*> given{};
};

/// The names of one graph or function body. A subgraph also sees those of its parent.
class Scope {
 public:
  Scope(const Frame& frame, const Scope* parent) : frame_(frame), parent_(parent) {}

  const Frame& frame() const { return frame_; }

  void define(std::string_view name, ValueId id) {
    validate_name(name);
    require(ids_.emplace(name, id).second, "tensor '", name, "' is defined twice");
  }
  std::optional<ValueId> find_own(std::string_view name) const {
    const auto found = ids_.find(name);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }
  std::optional<ValueId> find(std::string_view name) const {
    std::optional<ValueId> id;
    for (const Scope* scope = this; scope != nullptr && !id; scope = scope->parent_) {
      id = scope->find_own(name);
    }
    return id;
  }

 private:
  const Frame& frame_;
  const Scope* parent_;
  std::unordered_map<std::string_view, ValueId> ids_;
};

/// Exporters often leave nodes unnamed; the first output then identifies one.
std::string node_name(const proto::NodeProto& node, const Frame& frame) {
  const std::string& own =
      node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
  return frame.call == nullptr ? own : message(frame.call->name, "/", own);
}

std::vector<ValueId> resolve_names(const Repeated<std::string>& names, const Scope& scope) {
  std::vector<ValueId> ids;
  ids.reserve(names.size());
  for (const std::string& name : names) {
    const std::optional<ValueId> id = name.empty() ? absent_value : scope.find(name);
    require(id.has_value(), "it reads '", name, "', which is no input, initializer or node output");
    ids.push_back(*id);
  }
  return ids;
}

std::vector<ValueId> captures_of(const FlatNode& node) {
  std::set<ValueId> captures;
  for (const FlatAttribute& attribute : node.attributes) {
    if (attribute.graph) {
      captures.insert(attribute.graph->captures.begin(), attribute.graph->captures.end());
    }
  }
  return {captures.begin(), captures.end()};
}

/// Ids are handed out in order, so those from before a graph began are the outer ones.
std::vector<ValueId> captures_of(const FlatGraph& graph, ValueId first_own,
                                 const std::set<ValueId>& subgraph_weights) {
  std::set<ValueId> captures;
  const auto note = [&](const std::vector<ValueId>& reads) {
    for (const ValueId id : reads) {
      if (id != absent_value && (id < first_own || subgraph_weights.contains(id))) {
        captures.insert(id);
      }
    }
  };
  for (const FlatNode& node : graph.nodes) {
    note(node.inputs);
    note(node.captures);
    note(node.named);
  }
  note(graph.outputs);
  return {captures.begin(), captures.end()};
}

std::vector<ValueId> named_by_gradient(const FlatNode& node, const Scope& scope) {
  Repeated<std::string> names;
  for (const std::string_view name : {"xs", "zs", "y"}) {
    const auto attribute = std::ranges::find(node.attributes, name, &FlatAttribute::name);
    if (attribute == node.attributes.end()) {
      require(name == "zs", "attribute '", name, "' is missing");
    } else if (name == "y") {
      *names.Add() = attribute->value->s();
    } else {
      names.MergeFrom(attribute->value->strings());
    }
  }
  return resolve_names(names, scope);
}

bool holds_floats(const proto::TensorProto& tensor) {
  using Codes = proto::TensorProto;
  const int code = tensor.data_type();
  return code == Codes::FLOAT || code == Codes::DOUBLE || code == Codes::FLOAT16 ||
         code == Codes::BFLOAT16;
}

void refuse_recursion(const Function& function, const Frame& caller) {
  for (const Frame* frame = &caller; frame != nullptr; frame = frame->caller) {
    require(frame->function != &function, "function '", function.definition->name(),
            "' is recursive, which ONNX does not allow");
  }
}

class Flattener {
 public:
  Flattener(const Functions& functions, importing::ExpansionBudget& expansion)
      : functions_(functions), expansion_(expansion) {}

  FlatGraph flatten_graph(const proto::GraphProto& source, const Frame& frame, const Scope* parent,
                          const std::string& path = "") {
    const ValueId first_own = next_id_;
    Scope scope(frame, parent);
    FlatGraph graph;
    graph.source = &source;
    if (frame.call != nullptr) {
      expansion_.charge(interface_cost(source));
    }
    define_sources(graph, scope, path);
    add_nodes(source.node(), scope, graph.nodes);
    for (const proto::ValueInfoProto& output : source.output()) {
      const ValueId id = scope.find(output.name()).value_or(absent_value);
      require(id != absent_value, "nothing produces the graph's output '", output.name(), "'");
      graph.outputs.push_back(id);
    }
    graph.nodes = sort_topologically(std::move(graph.nodes));
    graph.captures = captures_of(graph, first_own, subgraph_weight_ids_);
    if (parent == nullptr) {
      graph.subgraph_weights = std::move(subgraph_weights_);
    }
    measure(graph);
    return graph;
  }

 private:
  ValueId define(const std::string& name, Scope& scope) {
    scope.define(name, next_id_);
    return next_id_++;
  }

  /// All calls of a function share the weights in its body.
  ValueId define_subgraph_weight(const proto::TensorProto& tensor, Scope& scope,
                                 const std::string& path) {
    const auto [entry, is_new] = ids_by_tensor_.try_emplace(&tensor, next_id_);
    if (is_new) {
      expansion_.charge({.bytes = path.size()});
      subgraph_weights_.push_back({next_id_, &tensor, path});
      subgraph_weight_ids_.insert(next_id_++);
    }
    scope.define(tensor.name(), entry->second);
    return entry->second;
  }

  /// The main graph has no `path`.
  void define_sources(FlatGraph& graph, Scope& scope, const std::string& path) {
    for (const proto::TensorProto& tensor : graph.source->initializer()) {
      require(!tensor.name().empty(), "an initializer has no name");
      graph.initializers.push_back(!path.empty() && holds_floats(tensor)
                                       ? define_subgraph_weight(tensor, scope, path)
                                       : define(tensor.name(), scope));
    }
    for (const proto::SparseTensorProto& sparse : graph.source->sparse_initializer()) {
      require(!sparse.values().name().empty(), "a sparse initializer has no name");
      graph.sparse_initializers.push_back(define(sparse.values().name(), scope));
    }
    std::set<std::string_view> listed;
    for (const proto::ValueInfoProto& input : graph.source->input()) {
      require(!input.name().empty(), "an input has no name");
      require(listed.insert(input.name()).second, "input '", input.name(), "' is defined twice");
      const std::optional<ValueId> initializer = scope.find_own(input.name());
      graph.inputs.push_back(initializer ? *initializer : define(input.name(), scope));
    }
  }

  void add_nodes(const Repeated<proto::NodeProto>& sources, Scope& scope,
                 std::vector<FlatNode>& nodes) {
    check_limit(Limit::nesting, nesting_++, "the nesting of functions and subgraphs");
    for (const proto::NodeProto& source : sources) {
      for (const std::string& output : source.output()) {
        if (!output.empty()) {
          define(output, scope);
        }
      }
    }
    for (const proto::NodeProto& source : sources) {
      FlatNode node;
      node.source = &source;
      node.name = node_name(source, scope.frame());
      try {
        resolve(node, scope, nodes);
      } catch (const LocatedError&) {
        throw;
      } catch (const Error& error) {
        throw LocatedError(error.within(describe(node)));
      }
      nodes.push_back(std::move(node));
    }
    --nesting_;
  }

  /// If the node is a call, this adds the function's body to `nodes`.
  void resolve(FlatNode& node, const Scope& scope, std::vector<FlatNode>& nodes) {
    const proto::NodeProto& source = *node.source;
    require(!source.op_type().empty(), "it has no op type");
    node.is_inlined = scope.frame().call != nullptr;
    if (node.is_inlined) {
      expansion_.charge(node_cost(node));
    }
    validate_name(source.op_type());
    validate_name(source.domain());
    node.version = scope.frame().opsets.version_of(source.domain());
    node.inputs = resolve_names(source.input(), scope);
    node.outputs = resolve_names(source.output(), scope);
    std::set<std::string_view> names;
    for (const proto::AttributeProto& attribute : source.attribute()) {
      validate_name(attribute.name());
      require(names.insert(attribute.name()).second, "attribute '", attribute.name(),
              "' is given twice");
      if (std::optional<FlatAttribute> resolved = resolve(attribute, scope, node.name)) {
        resolved->name = attribute.name();
        node.attributes.push_back(std::move(*resolved));
      }
    }
    if (const Function* function = functions_.called_by(source)) {
      inline_call(*function, node, scope.frame(), nodes);
    } else {
      node.captures = captures_of(node);
      expansion_.charge(capture_cost(node));
    }
    if (!node.is_return && is_gradient_op(source)) {
      node.named = named_by_gradient(node, scope);
      expansion_.charge({.entries = node.named.size()});
    }
  }

  /// Nothing for a reference to an attribute that the call does not set and has no default.
  std::optional<FlatAttribute> resolve(const proto::AttributeProto& attribute, const Scope& scope,
                                       const std::string& owner) {
    const std::string& reference = attribute.ref_attr_name();
    if (reference.empty()) {
      return literal(attribute, scope, owner);
    }
    const Frame& frame = scope.frame();
    require(frame.call != nullptr, "attribute '", attribute.name(), "' refers to '", reference,
            "' outside any function");
    if (const auto given = frame.given.find(reference); given != frame.given.end()) {
      if (const FlatGraph* graph = given->second->graph.get()) {
        expansion_.charge({.nodes = graph->cost});
      }
      return *given->second;
    }
    const auto& defaults = frame.function->default_attributes;
    if (const auto default_value = defaults.find(reference); default_value != defaults.end()) {
      return literal(*default_value->second, scope, owner);
    }
    return std::nullopt;
  }

  FlatAttribute literal(const proto::AttributeProto& attribute, const Scope& scope,
                        const std::string& owner) {
    FlatAttribute flat{attribute.name(), &attribute, nullptr};
    if (attribute.has_g()) {
      expansion_.charge({.bytes = owner.size()});
      flat.graph = std::make_shared<FlatGraph>(flatten_graph(
          attribute.g(), scope.frame(), &scope, message(owner, "/", attribute.name())));
    }
    return flat;
  }

  void inline_call(const Function& function, FlatNode& call, const Frame& caller,
                   std::vector<FlatNode>& nodes) {
    refuse_recursion(function, caller);
    const proto::FunctionProto& definition = *function.definition;
    require(std::ssize(call.inputs) <= definition.input_size(), "it has ", call.inputs.size(),
            " inputs, but the function takes ", definition.input_size());
    require(std::ssize(call.outputs) <= definition.output_size(), "it has ", call.outputs.size(),
            " outputs, but the function gives ", definition.output_size());
    expansion_.charge(interface_cost(definition));
    Frame frame{function.opsets, &caller, &function, &call};
    for (const FlatAttribute& attribute : call.attributes) {
      frame.given.emplace(attribute.name, &attribute);
    }
    Scope scope(frame, nullptr);
    call.inputs.resize(definition.input_size(), absent_value);
    for (int index = 0; index < definition.input_size(); ++index) {
      scope.define(definition.input(index), call.inputs[index]);
    }
    add_nodes(definition.node(), scope, nodes);

    call.is_return = true;
    call.attributes.clear();
    call.inputs.assign(call.outputs.size(), absent_value);
    for (int index = 0; index < std::ssize(call.outputs); ++index) {
      if (call.outputs[index] != absent_value) {
        call.inputs[index] = scope.find(definition.output(index)).value_or(absent_value);
        require(call.inputs[index] != absent_value, "nothing produces the function's output '",
                definition.output(index), "'");
      }
    }
  }

  /// Already names its node, so the enclosing nodes need not.
  struct LocatedError : Error {
    explicit LocatedError(const Error& error) : Error(error) {}
  };

  const Functions& functions_;
  importing::ExpansionBudget& expansion_;
  ValueId next_id_ = absent_value + 1;
  std::size_t nesting_ = 0;
  std::vector<SubgraphWeight> subgraph_weights_;
  std::set<ValueId> subgraph_weight_ids_;
  std::unordered_map<const proto::TensorProto*, ValueId> ids_by_tensor_;
};

}  // namespace

FlatGraph flatten(const proto::GraphProto& graph, const Opsets& opsets, const Functions& functions,
                  importing::ExpansionBudget& expansion) {
  return Flattener(functions, expansion).flatten_graph(graph, Frame{opsets}, nullptr);
}

}  // namespace opdock::onnx_import
