// Replaces nodes of a graph with one that runs on the device.
#pragma once

#include <functional>
#include <memory>
#include <opdock/graph.hpp>
#include <optional>
#include <string>

#include "planner.hpp"

namespace opdock::gpu {

/// Plans a node whose outputs are not all empty.
using Lowering = std::function<void(Planner&)>;

struct DeviceNode {
  /// With the node's own inputs, outputs and properties.
  DeviceNode(Node node, Lowering lowering)
      : origin(node),
        label(node.op()),
        inputs(node.inputs()),
        results(node.outputs()),
        lower(std::move(lowering)) {}

  Node origin;
  std::string label;
  Values inputs;
  Values results;
  /// Empty for a view.
  Lowering lower;
  /// If it is empty, the node inherits the inference of those that it replaces.
  InferFunction infer;
  /// A bit for each input whose contents planning reads. Constants among those stay on the host.
  unsigned host_inputs = 0;
  /// An input whose elements are work even if the results are empty, as a scatter's updates are:
  /// their indices must then be refused.
  std::optional<std::size_t> checked_input;
};

void claim_on_device(const std::shared_ptr<Session>& session, Graph graph, DeviceNode node);

}  // namespace opdock::gpu
