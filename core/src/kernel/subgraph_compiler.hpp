// Compiling during a run. The layers below compile/ need it for subgraphs and deferred nodes, and
// get it through Context::compiler.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "operation.hpp"

namespace opdock::core {

class Ir;
using IrValue = opdock_value;
using IrNode = opdock_node;
using IrValues = std::vector<IrValue*>;

/// Adds the nodes that compute some outputs to a typed graph: a decomposition, a mapping, a
/// subgraph or a gradient. It may throw Deferred.
using Expansion = std::function<IrValues(Ir& graph, const IrValues& inputs)>;

/// Is shown each output of a run, by position. The view lasts for that call alone.
using ResultHandler = std::function<void(std::size_t index, TensorView result)>;

/// Runs the subgraphs of one node, and compiles each on first use.
class SubgraphRunner {
 public:
  virtual ~SubgraphRunner() = default;
  /// The subgraph must have `output_count` outputs. See Execution for the destinations.
  virtual void run(TensorView holder, InputTensors inputs, std::size_t output_count,
                   InputTensors destinations, const ResultHandler& deliver) = 0;
  /// Compiles and plans for inputs of these types, if they are concrete and the subgraph takes
  /// them.
  virtual void warm_up(TensorView holder, InputTypes inputs) = 0;
};

class SubgraphCompiler {
 public:
  virtual ~SubgraphCompiler() = default;
  /// Where the node passes one of these constant inputs on, it is a constant in the subgraph too.
  virtual std::shared_ptr<SubgraphRunner> runner(std::vector<Tensor> constants) const = 0;
  /// A kernel that compiles and runs the expansion once it knows enough of its inputs.
  virtual std::shared_ptr<const OwnedKernel> deferred_kernel(Context& context,
                                                             Expansion expansion) const = 0;
};

}  // namespace opdock::core
