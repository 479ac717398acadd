// The fused float ops of ONNX Runtime's optimiser, decomposed into their parts.
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/layout.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string>
#include <vector>

namespace opdock::dialects {
namespace {

/// The names of the parameters, in the order in which `activation_params` lists them.
std::vector<std::string> listed_parameters(std::string_view activation) {
  if (activation == "Clip") {
    return {"min", "max"};
  }
  return {"alpha", "beta"};
}

Properties activation_attributes(const Decomposition& node, std::string_view activation) {
  Properties attributes;
  for (const char* name : {"alpha", "beta", "gamma"}) {
    if (node.has(name)) {
      attributes.push_back({name, node.property<double>(name)});
    }
  }
  const auto listed = node.property_or<std::vector<double>>("parameters", {});
  const std::vector<std::string> names = listed_parameters(activation);
  require(listed.size() <= names.size(), activation, " does not take ", listed.size(),
          " parameters");
  for (std::size_t index = 0; index < listed.size(); ++index) {
    attributes.push_back({names[index], listed[index]});
  }
  return attributes;
}

Value decompose_fused_activation(const Decomposition& node) {
  const Value x = node.input(1) ? node.input(0) + node.input(1) : node.input(0);
  if (!node.has("activation")) {
    return x;
  }
  const auto activation = node.property<std::string>("activation");
  const auto parameter = [&](const char* name) { return node.property<double>(name); };
  // These two have left ONNX.
  if (activation == "ScaledTanh" || activation == "ParametricSoftplus") {
    return (x * parameter("beta")).apply(activation == "ScaledTanh" ? "tanh" : "softplus") *
           parameter("alpha");
  }
  // Clip's bounds are attributes up to opset 10, and HardSwish came with 14.
  const std::int64_t opset = activation == "Clip" ? 10 : 14;
  return node.graph()
      .add_foreign({"onnx", "", activation, opset, ""}, {x},
                   activation_attributes(node, activation), 1)
      .front();
}

Value decompose_bias_add(const Decomposition& node) {
  const Value bias = checked_length(node.input(1), node.input(0), -1, "a bias");
  return bias ? node.input(0) + bias : node.input(0);
}

/// Moves the first axis to just before the last.
Value batch_transposed(Value x) {
  const std::size_t rank = x.rank();
  require(rank >= 3, "transBatchA and transBatchB need rank 3 or more, but got shape ", x.shape());
  Shape order = axis_range(1, rank);
  order.insert(rank - 2, 0);
  return permute(x, order);
}

Value decompose_fused_matmul(const Decomposition& node) {
  const Value a =
      node.property<bool>("transBatchA") ? batch_transposed(node.input(0)) : node.input(0);
  const Value b =
      node.property<bool>("transBatchB") ? batch_transposed(node.input(1)) : node.input(1);
  const Value product = node.add("matmul", {a, b},
                                 {{"transpose_a", node.property<bool>("transA") && a.rank() > 1},
                                  {"transpose_b", node.property<bool>("transB") && b.rank() > 1}});
  const auto alpha = node.property<double>("alpha");
  return alpha == 1 ? product : product * alpha;
}

/// x and the bias are rows from `axis` on. Either each row of the bias serves a run of rows of x,
/// or the bias repeats as a whole.
Value decompose_bias_softmax(const Decomposition& node) {
  const Graph graph = node.graph();
  const Value x = node.input(0);
  const auto reshaped = [&](Value tensor, const Values& sizes) {
    return node.add("reshape", {tensor, concat(sizes)});
  };
  const Value open = graph.integers({-1});
  const Value width = x.apply("flatten", {{"axis", node.property<std::int64_t>("axis")}})
                          .apply("shape_of", {{"start", 1}});
  const Value bias = reshaped(node.input(1), {open, width});
  const Value rows = bias.apply("shape_of", {{"end", 1}});
  const Value sum = node.property<bool>("is_inner_broadcast")
                        ? reshaped(x, {rows, open, width}) + unsqueeze(bias, {1})
                        : reshaped(x, {open, rows, width}) + bias;
  return reshape_like(sum.apply("softmax"), x);
}

Value decompose_move_channels(const Decomposition& node) {
  const Value x = node.input(0);
  if (!node.property<bool>("channels_last")) {
    return x;
  }
  const std::size_t rank = x.rank();
  require(rank >= 3, "expected a batch of images, but got shape ", x.shape());
  const DataLayout layout(rank - 2, true);
  return node.property<std::string_view>("to") == "front" ? layout.to_channels_first(x)
                                                          : layout.from_channels_first(x);
}

}  // namespace

OPDOCK_REGISTER(fused_ops, registry) {
  registry
      .op("microsoft.Activation",
          "The activation that ends a fused op, by its ONNX name, of x + addend")
      .internal()
      .inputs({"x", "addend?"})
      .property("activation", PropertyKind::string)
      .one_of({"Relu", "LeakyRelu", "Tanh", "Sigmoid", "HardSigmoid", "HardSwish", "Clip", "Elu",
               "Selu", "Softplus", "Softsign", "ThresholdedRelu", "ScaledTanh",
               "ParametricSoftplus"})
      .property("alpha", PropertyKind::real)
      .property("beta", PropertyKind::real)
      .property("gamma", PropertyKind::real)
      .property("parameters", PropertyKind::reals)
      .decompose(decompose_fused_activation);
  registry.op("microsoft.AddBias", "x plus a vector as long as its last axis, if there is one")
      .internal()
      .inputs({"x", "bias?"})
      .decompose(decompose_bias_add);
  registry.op("microsoft.FusedMatMul", "alpha * matmul(a, b), of operands that may be transposed")
      .inputs({"a", "b"})
      .property("alpha", 1.0)
      .property("transA", false)
      .property("transB", false)
      .property("transBatchA", false)
      .property("transBatchB", false)
      .decompose(decompose_fused_matmul);
  registry.op("microsoft.BiasSoftmax", "The softmax of x + bias over all the axes from `axis` on")
      .inputs({"x", "bias"})
      .property("axis", 1)
      .required_property("is_inner_broadcast", PropertyKind::boolean)
      .decompose(decompose_bias_softmax);
  registry
      .op("microsoft.MoveChannels",
          "With channels_last, moves the channels from the last axis to the front, or back")
      .internal()
      .property("channels_last", false)
      .property("to", "front")
      .one_of({"front", "back"})
      .decompose(decompose_move_channels);
}

}  // namespace opdock::dialects
