#include "control_flow_writer.hpp"

#include <algorithm>
#include <numeric>
#include <opdock/compose/subgraph.hpp>
#include <span>

namespace opdock::tensorflow_import {
namespace {

using Body = SubgraphBody;

Value scalar_index(Graph graph, std::size_t index) {
  return graph.constant(Tensor::of(static_cast<std::int32_t>(index)));
}

class ControlFlowWriter {
 public:
  ControlFlowWriter(const GraphWriter& writer, const FlatNode& node)
      : writer_(writer), node_(node) {}

  Values write_if(Graph graph, const Values& inputs) const {
    const auto branch = [&](std::size_t position) -> Body {
      return [this, position](Graph inner, const Values& arguments) {
        return writer_.call(*node_.graphs[position], inner, arguments, node_.output_count);
      };
    };
    return add_if(graph, inputs[0].apply("tensorflow.ToBool"), {inputs.begin() + 1, inputs.end()},
                  branch(0), branch(1));
  }

  /// An index that is out of range takes the last branch.
  Values write_case(Graph graph, Values inputs) const {
    const std::size_t count = node_.graphs.size();
    const Value is_negative = graph.add("less", {inputs[0], scalar_index(graph, 0)});
    inputs[0] = graph.add("where", {is_negative, scalar_index(graph, count), inputs[0]});
    return choose_among(graph, inputs, 0, count);
  }

  /// States that the body returns as they are, such as variables, are captured, so that they stay
  /// constants inside it.
  Values write_while(Graph graph, Values inputs) const {
    const FlatGraph& body = *node_.graphs[1];
    require(body.results.size() == node_.output_count && node_.output_count <= inputs.size(),
            "it has ", node_.output_count, " outputs, but its body has ", body.results.size());
    NodeIndices order(inputs.size());
    std::iota(order.begin(), order.end(), 0);
    ProducerFinder sources(body, unchanged_input);
    const FlatGraph& test = *node_.graphs[0];
    ProducerFinder tested(test, unchanged_input);
    const auto is_other_than = [](const FlatNode& source, std::size_t position) {
      return source.op != "_Arg" || source.argument != position;
    };
    const auto changes = [&](std::size_t position) {
      if (position >= body.results.size()) {
        return false;
      }
      return is_other_than(sources.node_of(body.results[position]), position) ||
             (position + 1 < test.results.size() &&
              is_other_than(tested.node_of(test.results[position + 1]), position));
    };
    const std::size_t changing =
        std::stable_partition(order.begin(), order.end(), changes) - order.begin();
    if (changing == 0) {
      return inputs;
    }
    const auto in_loop_order = [&](const Values& values, std::size_t count) {
      Values ordered;
      for (std::size_t position = 0; position < count; ++position) {
        ordered.push_back(values[order[position]]);
      }
      return ordered;
    };
    const auto updated = [&](Values values, std::span<const Value> ordered) {
      for (std::size_t position = 0; position < ordered.size(); ++position) {
        values[order[position]] = ordered[position];
      }
      return values;
    };
    const Body iteration = [&](Graph inner, const Values& given) {
      Values arguments = updated(inputs, std::span(given).subspan(2));
      const Values states =
          in_loop_order(writer_.call(body, inner, arguments, node_.output_count), changing);
      arguments = updated(arguments, states);
      const Value goes_on = condition(inner, arguments);
      return followed_by({goes_on}, in_loop_order(arguments, changing));
    };
    const Properties attributes{{"body", subgraph_of(graph, 2 + inputs.size(), iteration)},
                                {"captures", inputs.size() - changing}};
    const Value starts = condition(graph, inputs);
    const Values loop_inputs = followed_by({Value(), starts}, in_loop_order(inputs, inputs.size()));
    return updated(inputs, graph.add_foreign(named("While"), loop_inputs, attributes, changing));
  }

 private:
  static std::optional<Port> unchanged_input(const FlatNode& node, std::size_t output) {
    return node.gradient ? std::nullopt : forwarded_input(node, output);
  }

  ForeignOp named(const char* op) const { return {"tensorflow", "", op, 0, node_.name}; }

  /// Updates the arguments that are variables, if it assigns them.
  Value condition(Graph graph, Values& arguments) const {
    const FlatGraph& test = *node_.graphs[0];
    const bool returns_arguments = test.has_assignment && test.results.size() > 1;
    const Values results =
        writer_.call(test, graph, arguments, returns_arguments ? 1 + arguments.size() : 1);
    std::copy(results.begin() + 1, results.end(), arguments.begin());
    return results.front().apply("tensorflow.ToBool");
  }

  Values add_if(Graph graph, Value condition, const Values& arguments, const Body& then_branch,
                const Body& else_branch) const {
    return graph.add_foreign(named("If"), followed_by({condition}, arguments),
                             {{"then_branch", subgraph_of(graph, arguments.size(), then_branch)},
                              {"else_branch", subgraph_of(graph, arguments.size(), else_branch)}},
                             node_.output_count);
  }

  /// A binary search, so that many branches do not nest deeply.
  Values choose_among(Graph graph, const Values& inputs, std::size_t begin, std::size_t end) const {
    if (end - begin == 1) {
      return writer_.call(*node_.graphs[begin], graph, {inputs.begin() + 1, inputs.end()},
                          node_.output_count);
    }
    const std::size_t middle = (begin + end) / 2;
    return add_if(
        graph, graph.add("less", {inputs[0], scalar_index(graph, middle)}), inputs,
        [&](Graph inner, const Values& given) { return choose_among(inner, given, begin, middle); },
        [&](Graph inner, const Values& given) { return choose_among(inner, given, middle, end); });
  }

  const GraphWriter& writer_;
  const FlatNode& node_;
};

}  // namespace

Values write_control_flow(const GraphWriter& writer, Graph graph, const FlatNode& node,
                          const Values& inputs) {
  const ControlFlowWriter control(writer, node);
  if (node.op == "While") {
    return control.write_while(graph, inputs);
  }
  return node.op == "If" ? control.write_if(graph, inputs) : control.write_case(graph, inputs);
}

}  // namespace opdock::tensorflow_import
