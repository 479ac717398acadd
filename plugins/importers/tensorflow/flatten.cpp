#include "flatten.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include "dataflow.hpp"
#include "side_effects.hpp"

namespace opdock::tensorflow_import {
namespace {

bool is_call_op(std::string_view op) {
  return op == "PartitionedCall" || op == "StatefulPartitionedCall";
}

bool has_subgraphs(std::string_view op) { return op == "If" || op == "Case" || op == "While"; }

/// The op that a stateless or reference variant behaves as.
std::string_view plain_op(std::string_view op) {
  for (const std::string_view plain : {"If", "Case", "While"}) {
    if (op.starts_with("Stateless") && op.substr(std::strlen("Stateless")) == plain) {
      return plain;
    }
  }
  for (const std::string_view plain : {"Switch", "Merge", "Enter", "Exit", "NextIteration"}) {
    if (op.starts_with("Ref") && op.substr(std::strlen("Ref")) == plain) {
      return plain;
    }
  }
  return op == "PlaceholderV2" ? "Placeholder" : op;
}

/// Removes a final ":1" from a reference, and returns its number.
std::size_t take_output_index(std::string_view& reference) {
  const std::size_t colon = reference.rfind(':');
  const char* end = reference.data() + reference.size();
  std::uint32_t index = 0;
  if (colon != std::string_view::npos) {
    const std::from_chars_result number = std::from_chars(reference.data() + colon + 1, end, index);
    if (number.ec == std::errc() && number.ptr == end) {
      reference = reference.substr(0, colon);
    }
  }
  return index;
}

/// An attribute in a function's body may stand for one of the call's.
FlatAttributes bind_attributes(const google::protobuf::RepeatedPtrField<proto::Attribute>& given,
                               const FlatAttributes& of_call) {
  FlatAttributes attributes;
  for (const proto::Attribute& attribute : given) {
    const proto::AttributeValue& value = attribute.value();
    attributes.push_back({attribute.key(), value.has_placeholder()
                                               ? &attribute_of(of_call, value.placeholder())
                                               : &value});
  }
  return attributes;
}

}  // namespace

Flattener::Flattener(const proto::MetaGraph& meta)
    : library_(std::make_shared<FunctionLibrary>(meta)) {
  const proto::GraphDef& source = meta.graph_def();
  for (const proto::Library::Gradient& gradient : source.library().gradient()) {
    library_->gradients[gradient.function_name()] = gradient.gradient_func();
  }
  for (const proto::Function& function : source.library().function()) {
    library_->functions[function.signature().name()] = &function;
  }
  add_nodes(source.node(), main_);
}

Port Flattener::port_named(std::string_view name) { return resolve(name, main_); }

std::size_t Flattener::node_named(std::string_view name) const {
  take_output_index(name);
  const auto found = main_.nodes.find(name);
  require(found != main_.nodes.end(), "there is no node '", name, "'");
  return found->second;
}

void Flattener::add_nodes(const Nodes& nodes, Scope& scope) {
  const std::size_t first = graph_.nodes.size();
  for (const auto step : {false, true}) {
    for (const proto::Node& source : nodes) {
      try {
        step ? connect(source, scope) : declare(source, scope);
      } catch (const Error& error) {
        fail("node '", scope.prefix, source.name(), "' (", source.op(), "): ", error.what());
      }
    }
  }
  for (std::size_t index = first; index < graph_.nodes.size(); ++index) {
    attach_gradient(index, scope);
  }
}

void Flattener::declare(const proto::Node& source, Scope& scope) {
  require(!source.name().empty() && !source.op().empty(), "a node needs a name and an op");
  require(scope.nodes.try_emplace(source.name(), graph_.nodes.size()).second,
          "another node has the same name");
  FlatNode node{.name = scope.prefix + source.name(),
                .call_prefix = scope.prefix.size(),
                .op = std::string(plain_op(source.op())),
                .attributes = bind_attributes(source.attr(), scope.attributes)};
  if (const std::optional<OutputGroups> groups = outputs_of(node)) {
    node.output_count = 0;
    for (const OutputGroup& group : *groups) {
      node.output_count += group.count;
    }
  }
  if (is_call_op(node.op) || has_subgraphs(node.op) || library_->functions.contains(node.op)) {
    calls_[graph_.nodes.size()] = scope.caller;
  }
  graph_.add(std::move(node));
}

void Flattener::connect(const proto::Node& source, const Scope& scope) {
  FlatNode& node = graph_.nodes[scope.nodes.at(source.name())];
  for (const std::string_view reference : source.input()) {
    if (!reference.starts_with('^')) {
      node.inputs.push_back(resolve(reference, scope));
    } else if (const auto found = scope.nodes.find(reference.substr(1));
               found != scope.nodes.end()) {
      node.controls.push_back(found->second);
    } else {
      require(scope.arguments.contains(reference.substr(1)), "it waits for '", reference.substr(1),
              "', but there is no such node");
    }
  }
}

std::optional<OutputGroups> Flattener::outputs_of(const FlatNode& node) const {
  const auto function = library_->functions.find(node.op);
  if (function == library_->functions.end()) {
    return known_outputs(node);
  }
  OutputGroups groups;
  for (const proto::Function::Argument& output : function->second->signature().output_arg()) {
    groups.push_back({output.name()});
  }
  return groups;
}

Port Flattener::resolve(std::string_view reference, const Scope& scope) {
  std::string_view name = reference;
  std::size_t index = take_output_index(name);
  if (const auto argument = scope.arguments.find(name); argument != scope.arguments.end()) {
    require(index == 0, "it reads '", reference, "', but that argument is one tensor");
    return argument->second;
  }
  // In a function, a reference is "node:output:position".
  const std::size_t colon = scope.caller ? name.find(':') : std::string_view::npos;
  const auto found = scope.nodes.find(name.substr(0, colon));
  require(found != scope.nodes.end(), "it reads '", reference, "', but there is no such node");
  if (colon != std::string_view::npos) {
    index += group_start(found->second, name.substr(colon + 1));
  }
  FlatNode& producer = graph_.nodes[found->second];
  if (index >= producer.output_count) {
    require(!outputs_of(producer), "it reads '", reference, "', but ", describe(producer), " has ",
            producer.output_count, producer.output_count == 1 ? " output" : " outputs");
    producer.output_count = checked_output_count(static_cast<std::int64_t>(index) + 1);
  }
  return {found->second, index};
}

std::size_t Flattener::group_start(std::size_t node, std::string_view group) {
  FlatNode& producer = graph_.nodes[node];
  const std::optional<OutputGroups> groups = outputs_of(producer);
  if (!groups) {
    if (assumed_groups_.try_emplace(node, group).first->second != group) {
      producer.refusal = message("a function reads several outputs of ", producer.op,
                                 " by name, and their order is not known");
    }
    return 0;
  }
  std::size_t start = 0;
  for (const OutputGroup& known : *groups) {
    if (known.name == group) {
      return start;
    }
    start += known.count;
  }
  fail(describe(producer), " has no output '", group, "'");
}

NodeIndices Flattener::expand(const NodeIndices& roots) {
  NodeIndices reached;
  std::vector<bool> is_reached;
  for (NodeIndices pending = roots; !pending.empty();) {
    const std::size_t index = pending.back();
    pending.pop_back();
    is_reached.resize(graph_.nodes.size());
    if (is_reached[index]) {
      continue;
    }
    is_reached[index] = true;
    reached.push_back(index);
    if (const auto call = calls_.extract(index)) {
      const std::string where = describe(graph_.nodes[index]);
      try {
        expand_node(index, call.mapped());
      } catch (const Error& error) {
        fail(where, ": ", error.what());
      }
    }
    const NodeIndices reads = predecessors(graph_.nodes[index]);
    pending.insert(pending.end(), reads.begin(), reads.end());
  }
  return reached;
}

void Flattener::expand_node(std::size_t index, const Caller& caller) {
  const std::string op = graph_.nodes[index].op;
  const FlatAttributes attributes = graph_.nodes[index].attributes;
  const std::size_t input_count = graph_.nodes[index].inputs.size();
  const auto function = [&](const char* name) -> const proto::FunctionReference& {
    return attribute_of(attributes, name).func();
  };
  if (is_call_op(op)) {
    inline_call(index,
                enter(function("f").name(), bind_attributes(function("f").attr(), {}), caller));
  } else if (op == "While") {
    add_subgraph(index, function("cond"), input_count, caller);
    add_subgraph(index, function("body"), input_count, caller);
  } else if (has_subgraphs(op)) {
    require(input_count > 0, "it has no input to choose a branch by");
    if (op == "If") {
      add_subgraph(index, function("then_branch"), input_count - 1, caller);
      add_subgraph(index, function("else_branch"), input_count - 1, caller);
    }
    for (const auto& branch : attribute_of(attributes, "branches").list().func()) {
      add_subgraph(index, branch, input_count - 1, caller);
    }
    require(!graph_.nodes[index].graphs.empty(), "it has no branches");
  } else {
    inline_call(index, enter(op, attributes, caller));
  }
}

Flattener::Scope Flattener::enter(std::string_view name, const FlatAttributes& attributes,
                                  const Caller& caller) const {
  constexpr std::size_t most_inlined_nodes = 1'000'000;
  const auto found = library_->functions.find(name);
  require(found != library_->functions.end(), "the library has no function '", name, "'");
  for (const CallSite* site = caller.get(); site != nullptr; site = site->outer.get()) {
    require(site->function != found->second, "function '", name,
            "' is recursive, which is not supported");
  }
  const std::size_t depth = caller ? caller->depth + 1 : 1;
  require(depth <= deepest_nesting, "calls are nested more than ", deepest_nesting, " deep");
  library_->inlined_node_count += found->second->node_def_size() + 1;
  require(library_->inlined_node_count <= most_inlined_nodes, "the calls expand to more than ",
          most_inlined_nodes, " nodes");
  return {.caller = std::make_shared<CallSite>(CallSite{found->second, caller, depth}),
          .attributes = attributes};
}

Ports Flattener::add_body(Scope& scope, const Ports& arguments) {
  const proto::Function& function = *scope.caller->function;
  const proto::Function::Declaration& signature = function.signature();
  require(std::ssize(arguments) == signature.input_arg_size(), "function '", signature.name(),
          "' takes ", signature.input_arg_size(), " arguments, but is given ", arguments.size());
  for (int position = 0; position < signature.input_arg_size(); ++position) {
    scope.arguments[signature.input_arg(position).name()] = arguments[position];
  }
  add_nodes(function.node_def(), scope);

  std::unordered_map<std::string_view, std::string_view> returned;
  for (const proto::Function::Result& result : function.ret()) {
    returned[result.key()] = result.value();
  }
  Ports results;
  for (const proto::Function::Argument& output : signature.output_arg()) {
    require(output.number_attr().empty() && output.type_list_attr().empty(), "function '",
            signature.name(), "' returns a list, which is not supported");
    require(returned.contains(output.name()), "function '", signature.name(),
            "' does not return its output '", output.name(), "'");
    results.push_back(resolve(returned[output.name()], scope));
  }
  return results;
}

void Flattener::inline_call(std::size_t index, Scope scope) {
  scope.prefix = graph_.nodes[index].name + "/";
  FlatNode entry{.controls = std::exchange(graph_.nodes[index].controls, {})};
  entry.forward(graph_.nodes[index].inputs);
  Ports arguments;
  for (std::size_t position = 0; position < entry.output_count; ++position) {
    arguments.push_back({graph_.nodes.size(), position});
  }
  const std::size_t first = graph_.add(std::move(entry));
  Ports results = add_body(scope, arguments);

  FlatNode& call = graph_.nodes[index];
  require(results.size() == call.output_count, "it has ", call.output_count,
          " outputs, but its function has ", results.size());
  call.forward(std::move(results));
  attach_function_gradient(index, scope, arguments);
  // A call runs the side effects in its function, whether or not the results depend on them.
  for (std::size_t inner = first; inner < graph_.nodes.size(); ++inner) {
    if (inner == first || calls_.contains(inner) || has_side_effect(graph_.nodes[inner].op)) {
      call.controls.push_back(inner);
    }
  }
}

void Flattener::add_subgraph(std::size_t index, const proto::FunctionReference& function,
                             std::size_t argument_count, const Caller& caller) {
  NodeIndices positions(argument_count);
  std::iota(positions.begin(), positions.end(), 0);
  FlatNode& node = graph_.nodes[index];
  node.graphs.push_back(flatten_function(
      enter(function.name(), bind_attributes(function.attr(), {}), caller), node.name, positions));
}

std::shared_ptr<const FlatGraph> Flattener::flatten_function(Scope scope, const std::string& owner,
                                                             const NodeIndices& positions) const {
  scope.prefix = owner + "/";
  Flattener inner(library_);
  Ports arguments;
  for (const std::size_t position : positions) {
    arguments.push_back({inner.graph_.add({.op = "_Arg", .argument = position})});
  }
  inner.graph_.results = inner.add_body(scope, arguments);
  inner.expand(visible_nodes(inner.graph_));
  structure_dataflow(inner.graph_, scope.caller->depth);
  return std::make_shared<FlatGraph>(std::move(inner.graph_));
}

}  // namespace opdock::tensorflow_import
