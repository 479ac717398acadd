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

}  // namespace opdock
