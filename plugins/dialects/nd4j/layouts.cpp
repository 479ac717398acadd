// ND4J's ops that lay values out along an axis: one-hot encoding, sequence masks and split.
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <utility>

namespace opdock::dialects {
namespace {

std::int64_t depth_of(const Decomposition& node) {
  const Value input = node.input(1);
  require(static_cast<bool>(input) != node.has("depth"),
          "give either the input 'depth' or the property 'depth'");
  const std::int64_t depth =
      input ? input.constant().scalar<std::int64_t>() : node.property<std::int64_t>("depth");
  require(depth >= 0, "the depth cannot be ", depth);
  return depth;
}

/// Off, then on, as scalars of the result's dtype.
std::pair<Value, Value> one_hot_values(const Decomposition& node) {
  const Graph graph = node.graph();
  const Value both = node.input(2);
  const auto value = [&](const char* name, std::int64_t position) {
    return both ? node.add("gather", {reshape(both, {2}), int64_constant(graph, position)})
                : reshape(graph.constant(node.property<TensorView>(name)), {});
  };
  const Value off = value("off", 0);
  const Value on = value("on", 1);
  const auto dtype =
      node.property_or<DType>("dataType", on.dtype() == off.dtype() ? on.dtype() : DType::float32);
  return {cast_to(off, dtype), cast_to(on, dtype)};
}

Value decompose_onehot(const Decomposition& node) {
  const DType dtype = require_dtype(node.input(0).dtype(), is_number);
  const std::int64_t depth = depth_of(node);
  const auto axis = node.property<std::int64_t>("axis");
  const Value limit = int64_constant(node.graph(), depth);
  Value indices = unsqueeze(cast_to(node.input(0), DType::int64), {axis});
  if (node.property<bool>("wrapNegative") && (is_float(dtype) || is_signed_integer(dtype))) {
    const Value is_negative = node.add("less", {indices, indices.like(0)});
    indices = node.add("where", {is_negative, indices + limit, indices});
  }
  Shape along_axis = Shape::filled(indices.rank(), 1);
  along_axis[normalize_axis(axis, along_axis.size())] = depth;
  const auto [off, on] = one_hot_values(node);
  const Value is_hot = node.add("equal", {indices, reshape(positions_below(limit), along_axis)});
  return node.add("where", {is_hot, on, off});
}

Value mask_width(const Decomposition& node, Value lengths) {
  require(!node.input(1) || !node.has("maxLen"),
          "give either the input 'maxLen' or the property 'maxLen', but not both");
  if (node.input(1)) {
    return reshape(cast_to(node.input(1), DType::int64), {});
  }
  return node.has("maxLen") ? node.graph().constant(node.property<TensorView>("maxLen"))
                            : lengths.apply("reduce", {{"kind", "max"}});
}

Value decompose_sequence_mask(const Decomposition& node) {
  const Value given = node.input(0);
  const Value lengths = cast_to(given.apply("ceil"), DType::int64);
  const Value mask =
      node.add("less", {positions_below(mask_width(node, lengths)), unsqueeze(lengths, {-1})});
  return cast_to(mask, node.property_or<DType>("dataType", given.dtype()));
}

Values decompose_splitv(const Decomposition& node) {
  const std::size_t count = node.output_count();
  require(node.property_or<std::size_t>("numSplit", count) == count,
          "property 'numSplit' differs from the number of outputs, ", count);
  return node.graph().add("split", node.inputs(),
                          {{"axis", node.property<std::int64_t>("splitDim")},
                           {"uneven", node.property<bool>("uneven")}},
                          count);
}

}  // namespace

OPDOCK_REGISTER(layouts, registry) {
  registry
      .op("onehot",
          "Inserts an axis of size depth that holds `on` at each index and `off` elsewhere; "
          "`values` gives them as [off, on]")
      .inputs({"indices", "depth?", "values?"})
      .property("depth", PropertyKind::integer)
      .at_least(0)
      .property("on", PropertyKind::tensor, Tensor::of(1.0F))
      .property("off", PropertyKind::tensor, Tensor::of(0.0F))
      .property("axis", -1)
      .property("dataType", PropertyKind::dtype)
      .property("wrapNegative", false)
      .decompose(decompose_onehot);
  registry
      .op("sequence_mask",
          "Appends an axis that holds 1 below each length and 0 from it on; its size is maxLen, or "
          "else the largest length")
      .inputs({"lengths", "maxLen?"})
      .property("maxLen", PropertyKind::integer)
      .at_least(0)
      .property("dataType", PropertyKind::dtype)
      .decompose(decompose_sequence_mask);
  registry.op("splitv", "split, with ND4J's names for its properties")
      .inputs({"x", "sizes?"})
      .outputs(1, OpBuilder::any_number)
      .property("splitDim", 0)
      .property("numSplit", PropertyKind::integer)
      .at_least(1)
      .property("uneven", false)
      .annotate("moves_elements", true)
      .decompose(decompose_splitv);
}

}  // namespace opdock::dialects
