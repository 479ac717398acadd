#include "flatten.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <opdock/limits.hpp>
#include <utility>

#include "../common/names.hpp"
#include "array_writes.hpp"
#include "dataflow.hpp"
#include "side_effects.hpp"

namespace opdock::tensorflow_import {
namespace {

using importing::refuse_nul;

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

/// An attribute in a function's body may stand for one of the call's. Of two with one name the
/// last holds, as in any protobuf map.
FlatAttributes bind_attributes(const google::protobuf::RepeatedPtrField<proto::Attribute>& given,
                               const FlatAttributes& of_call) {
  FlatAttributes attributes;
  for (const proto::Attribute& attribute : given) {
    refuse_nul(attribute.key());
    const proto::AttributeValue& value = attribute.value();
    attributes.push_back({attribute.key(), value.has_placeholder()
                                               ? &attribute_of(of_call, value.placeholder())
                                               : &value});
  }
  std::ranges::reverse(attributes);
  std::ranges::stable_sort(attributes, {}, &FlatAttribute::name);
  const auto repeated = std::ranges::unique(attributes, {}, &FlatAttribute::name);
  attributes.erase(repeated.begin(), repeated.end());
  return attributes;
}

/// Without the values of its attributes, which are not read until it is written.
importing::Repetition size_when_inlined(const proto::Node& source, const std::string& prefix) {
  importing::Repetition size{.nodes = 1,
                             .bytes = prefix.size() + source.name().size() + source.op().size()};
  for (const std::string& input : source.input()) {
    ++size.entries;
    size.bytes += input.size();
  }
  for (const proto::Attribute& attribute : source.attr()) {
    const proto::AttributeValue& value = attribute.value();
    ++size.entries;
    size.bytes += attribute.key().size() + value.placeholder().size() + value.s().size();
  }
  return size;
}

LibraryFunction library_function(const proto::Function& definition) {
  LibraryFunction function{&definition};
  const proto::Function::Declaration& signature = definition.signature();
  for (int position = 0; position < signature.output_arg_size(); ++position) {
    function.outputs.emplace(signature.output_arg(position).name(), position);
  }
  importing::Repetition& size = function.interface_size;
  size = {.nodes = 1, .bytes = signature.ByteSizeLong()};
  size.entries = static_cast<std::uint64_t>(signature.input_arg_size()) + definition.ret_size();
  for (const proto::Function::Result& result : definition.ret()) {
    size.bytes += result.key().size() + result.value().size();
  }
  return function;
}

}  // namespace

FunctionLibrary::FunctionLibrary(const proto::MetaGraph& meta, bool checks_assertions)
    : saved_gradients(meta), keeps_assertions(checks_assertions) {
  const proto::Library& library = meta.graph_def().library();
  for (const proto::Library::Gradient& gradient : library.gradient()) {
    gradients[gradient.function_name()] = gradient.gradient_func();
  }
  for (const proto::Function& function : library.function()) {
    functions.insert_or_assign(function.signature().name(), library_function(function));
  }
}

Flattener::Flattener(const proto::MetaGraph& meta, bool checks_assertions)
    : library_(std::make_shared<FunctionLibrary>(meta, checks_assertions)) {
  add_nodes(meta.graph_def().node(), main_);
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
        // A NUL ends a name, or it would end the whole message.
        fail("node '", scope.prefix, source.name().c_str(), "' (", source.op().c_str(),
             "): ", error.what());
      }
    }
  }
  for (std::size_t index = first; index < graph_.nodes.size(); ++index) {
    attach_gradient(index, scope);
  }
}

void Flattener::declare(const proto::Node& source, Scope& scope) {
  require(!source.name().empty() && !source.op().empty(), "a node needs a name and an op");
  refuse_nul(source.name());
  refuse_nul(source.op());
  require(source.op() != "_Arg" && source.op() != "_Value" && source.op() != "_Stored",
          "this op cannot stand in a file");
  if (scope.caller) {
    expansion().add(size_when_inlined(source, scope.prefix));
  }
  require(scope.nodes.try_emplace(source.name(), graph_.nodes.size()).second,
          "another node has the same name");
  FlatNode node{.name = scope.prefix + source.name(),
                .call_prefix = scope.prefix.size(),
                .op = std::string(plain_op(source.op())),
                .attributes = bind_attributes(source.attr(), scope.attributes)};
  set_output_count(node, known_output_count(node).value_or(1));
  if (node.op == "Assert" && !library_->keeps_assertions) {
    node.op = "NoOp";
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

std::optional<std::size_t> Flattener::known_output_count(const FlatNode& node) const {
  if (const auto called = library_->functions.find(node.op); called != library_->functions.end()) {
    return called->second.definition->signature().output_arg_size();
  }
  const std::optional<OutputGroups> groups = known_outputs(node);
  if (!groups) {
    return std::nullopt;
  }
  std::size_t count = 0;
  for (const OutputGroup& group : *groups) {
    count += group.count;
  }
  return count;
}

/// One number in the file can stand for any count of outputs, each of which gets a name.
void Flattener::set_output_count(FlatNode& node, std::size_t count) {
  const std::size_t added = count - std::min(count, node.output_count);
  expansion().add({.outputs = added, .bytes = added * node.name.size()});
  node.output_count = count;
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
    if (known_output_count(producer)) {
      fail("it reads '", reference, "', but ", describe(producer), " has ", producer.output_count,
           producer.output_count == 1 ? " output" : " outputs");
    }
    set_output_count(producer, checked_output_count(static_cast<std::int64_t>(index) + 1));
  }
  return {found->second, index};
}

std::size_t Flattener::group_start(std::size_t node, std::string_view group) {
  FlatNode& producer = graph_.nodes[node];
  const auto called = library_->functions.find(producer.op);
  if (called != library_->functions.end()) {
    const auto output = called->second.outputs.find(group);
    require(output != called->second.outputs.end(), "function '", producer.op, "' has no output '",
            group, "'");
    return output->second;
  }
  const std::optional<OutputGroups> groups = known_outputs(producer);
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
    } else {
      for (const auto& branch : attribute_of(attributes, "branches").list().func()) {
        add_subgraph(index, branch, input_count - 1, caller);
      }
    }
    require(!graph_.nodes[index].graphs.empty(), "it has no branches");
    graph_.nodes[index].output_count = std::max<std::size_t>(graph_.nodes[index].output_count, 1);
  } else {
    inline_call(index, enter(op, attributes, caller));
  }
}

Flattener::Scope Flattener::enter(std::string_view name, const FlatAttributes& attributes,
                                  const Caller& caller) const {
  const auto found = library_->functions.find(name);
  require(found != library_->functions.end(), "the library has no function '", name, "'");
  for (const CallSite* site = caller.get(); site != nullptr; site = site->outer.get()) {
    require(site->function != found->second.definition, "function '", name,
            "' is recursive, which is not supported");
  }
  const std::size_t depth = caller ? caller->depth + 1 : 1;
  check_limit(Limit::nesting, depth, "the nesting of calls, branches and loops");
  library_->expansion.add(found->second.interface_size);
  library_->expansion.add({.entries = attributes.size()});
  return {.caller = std::make_shared<CallSite>(CallSite{found->second.definition, caller, depth}),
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
  // A call runs the side effects and assertions in its function, even if no result needs them.
  for (std::size_t inner = first; inner < graph_.nodes.size(); ++inner) {
    const FlatNode& node = graph_.nodes[inner];
    if (inner == first || calls_.contains(inner) || has_side_effect(node.op) || asserts(node)) {
      call.controls.push_back(inner);
    }
  }
}

void Flattener::add_subgraph(std::size_t index, const proto::FunctionReference& function,
                             std::size_t argument_count, const Caller& caller) {
  NodeIndices positions(argument_count);
  std::iota(positions.begin(), positions.end(), 0);
  FlatNode& node = graph_.nodes[index];
  FlatGraph inner = flatten_function(
      enter(function.name(), bind_attributes(function.attr(), {}), caller), node.name, positions);
  // A branch that only asserts needs a result, for others to wait for.
  if (node.op != "While" && node.output_count == 0 && inner.results.empty()) {
    inner.results.push_back({inner.add({.op = "_Value", .value = Tensor::of(true)})});
  }
  node.graphs.push_back(as_subgraph(std::move(inner)));
}

FlatGraph Flattener::flatten_function(Scope scope, const std::string& owner,
                                      const NodeIndices& positions) const {
  scope.prefix = owner + "/";
  library_->expansion.add({.outputs = positions.size(), .bytes = owner.size()});
  Flattener inner(library_);
  Ports arguments;
  for (const std::size_t position : positions) {
    arguments.push_back({inner.graph_.add({.op = "_Arg", .argument = position})});
  }
  inner.graph_.results = inner.add_body(scope, arguments);
  inner.expand(visible_nodes(inner.graph_));
  follow_array_writes(inner.graph_, library_->expansion);
  structure_dataflow(inner.graph_, {library_->expansion, scope.caller->depth});
  return std::move(inner.graph_);
}

}  // namespace opdock::tensorflow_import
