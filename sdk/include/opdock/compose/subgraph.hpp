// A subgraph written as a function from its arguments to its results.
#pragma once

#include <cstddef>
#include <functional>
#include <opdock/graph.hpp>

namespace opdock {

using SubgraphBody = std::function<Values(Graph, const Values& arguments)>;

/// Builds the value of a graph property, such as the body of a `loop` or `scan`.
inline Tensor subgraph_of(Graph outer, std::size_t argument_count, const SubgraphBody& body) {
  return outer.subgraph([&](Graph inner) {
    Values arguments(argument_count);
    for (Value& argument : arguments) {
      argument = inner.add_input("");
    }
    for (const Value result : body(inner, arguments)) {
      inner.add_output("", result);
    }
  });
}

/// Both lists as one.
inline Values followed_by(Values first, const Values& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

/// How a `scan` divides its inputs, less the captures, and its outputs.
struct ScanLayout {
  ScanLayout(const PropertyReader& node, std::size_t own_inputs, std::size_t outputs)
      : scanned(node.property<std::int64_t>("scanned")), states(own_inputs - scanned) {
    require(scanned <= own_inputs, "it scans ", scanned, " inputs, but has ", own_inputs);
    require(states <= outputs, "it has ", states, " states, but ", outputs, " outputs");
    stacked = outputs - states;
  }

  std::size_t scanned;
  std::size_t states;
  std::size_t stacked = 0;
};

}  // namespace opdock
