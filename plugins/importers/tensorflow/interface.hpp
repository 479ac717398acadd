// What callers see of a model: its inputs, its outputs and the names of its tensors.
#pragma once

#include <opdock/graph.hpp>
#include <set>
#include <string>
#include <vector>

#include "flatten.hpp"
#include "graph_writer.hpp"
#include "variable_threading.hpp"

namespace opdock::tensorflow_import {

struct Endpoint {
  std::string name;
  Port port;
  Type type{};
};

struct Interface {
  std::vector<Endpoint> inputs;
  std::vector<Endpoint> outputs;
  /// The nodes with no output that a signature runs.
  NodeIndices targets{};
  /// What a signature's call leaves in the variables.
  std::vector<FinalValue> final_values{};
  /// The keys of all the model's signatures. No weight is listed under one, so that each has one
  /// name in all of them, which means nothing else in any.
  const std::set<std::string>* keys = nullptr;
};

/// The placeholders, and the outputs of the nodes that nothing consumes, except initializers. Call
/// it before the graph is rewritten.
Interface graph_interface(const FlatGraph& graph, int producer_version);

/// The signature's tensors under their keys. An input that is no placeholder becomes one.
Interface signature_interface(Flattener& flattener, const proto::Signature& signature);

/// Writes the visible nodes, names their tensors and declares their variables. `initializers` is
/// the graph that Variable::computed refers to.
void write_model(const FlatGraph& flat, const Interface& interface, const FlatGraph& initializers,
                 WriterResources& resources, Graph graph);

}  // namespace opdock::tensorflow_import
