// The optimisers of ai.onnx.preview.training, which update several weights in one node.
#include <cstddef>
#include <opdock/registration.hpp>
#include <string>

namespace opdock::dialects {
namespace {

/// ONNX lists all weights, then all gradients, then each kind of state, and its results likewise.
Values update_each_weight(const Decomposition& node, const std::string& op, std::size_t states) {
  const std::size_t lists = 2 + states;
  const std::size_t count = (node.input_count() - 2) / lists;
  require(node.input_count() == 2 + (count * lists), "expected ", lists,
          " tensors for each weight, but got ", node.input_count() - 2, " in all");
  Values results(count * (1 + states));
  for (std::size_t weight = 0; weight < count; ++weight) {
    Values inputs{node.input(0), node.input(1)};
    for (std::size_t list = 0; list < lists; ++list) {
      inputs.push_back(node.input(2 + (list * count) + weight));
    }
    const Values updated = node.graph().add(op, inputs, node.properties(), 1 + states);
    for (std::size_t list = 0; list < updated.size(); ++list) {
      results[(list * count) + weight] = updated[list];
    }
  }
  return results;
}

OpBuilder& optimizer_op(Registry& registry, const char* name, const char* primitive,
                        std::size_t states) {
  return registry.op(name, message(primitive, " for several weights"))
      .inputs({"rate", "step", "tensors..."})
      .outputs(1, OpBuilder::any_number)
      .property("norm_coefficient", 0.0)
      .decompose(
          [=](const Decomposition& node) { return update_each_weight(node, primitive, states); });
}

}  // namespace

OPDOCK_REGISTER(optimizers, registry) {
  optimizer_op(registry, "onnx.Momentum", "momentum_update", 1)
      .property("alpha", 0.9)
      .property("beta", 1.0)
      .property("mode", "standard")
      .one_of({"standard", "nesterov"});
  optimizer_op(registry, "onnx.Adagrad", "adagrad_update", 1)
      .property("decay_factor", 0.0)
      .property("epsilon", 1e-6);
  optimizer_op(registry, "onnx.Adam", "adam_update", 2)
      .property("alpha", 0.9)
      .property("beta", 0.999)
      .property("epsilon", 1e-6)
      .property("norm_coefficient_post", 0.0);
}

}  // namespace opdock::dialects
