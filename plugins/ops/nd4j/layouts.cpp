// Ops that lay values out along an axis: one-hot rows, masks, pieces and copies.
#include <utility>

#include "definitions.hpp"
#include "operands.hpp"

namespace opdock::ops {
namespace {

Value int64_constant(Graph graph, std::int64_t number) {
  return graph.constant(Tensor::of(number));
}

Value positions_below(Value limit) {
  return limit.graph().add("range", {limit.like(0), limit, limit.like(1)});
}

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
    return both ? node.add("gather", {reshaped(both, {2}), int64_constant(graph, position)})
                : reshaped(graph.constant(node.property<TensorView>(name)), {});
  };
  const Value off = value("off", 0);
  const Value on = value("on", 1);
  const auto dtype =
      node.property_or<DType>("dataType", on.dtype() == off.dtype() ? on.dtype() : DType::float32);
  return {cast_to(off, dtype), cast_to(on, dtype)};
}

Value decompose_onehot(const Decomposition& node) {
  const DType dtype = supported(node.input(0).dtype(), is_number);
  const std::int64_t depth = depth_of(node);
  const auto axis = node.property<std::int64_t>("axis");
  const Value limit = int64_constant(node.graph(), depth);
  Value indices = cast_to(node.input(0), DType::int64).apply("unsqueeze", {{"axes", Shape{axis}}});
  if (node.property<bool>("wrapNegative") && (is_float(dtype) || is_signed_integer(dtype))) {
    const Value is_negative = node.add("less", {indices, indices.like(0)});
    indices = node.add("where", {is_negative, indices + limit, indices});
  }
  Shape along_axis = Shape::filled(indices.rank(), 1);
  along_axis[normalize_axis(axis, along_axis.size())] = depth;
  const auto [off, on] = one_hot_values(node);
  const Value is_hot = node.add("equal", {indices, reshaped(positions_below(limit), along_axis)});
  return node.add("where", {is_hot, on, off});
}

Value mask_width(const Decomposition& node, Value lengths) {
  require(!node.input(1) || !node.has("maxLen"),
          "give either the input 'maxLen' or the property 'maxLen', but not both");
  if (node.input(1)) {
    return reshaped(cast_to(node.input(1), DType::int64), {});
  }
  return node.has("maxLen") ? node.graph().constant(node.property<TensorView>("maxLen"))
                            : lengths.apply("reduce", {{"kind", "max"}});
}

Value decompose_sequence_mask(const Decomposition& node) {
  const Value given = node.input(0);
  const Value lengths = cast_to(given.apply("ceil"), DType::int64);
  const Value mask = node.add("less", {positions_below(mask_width(node, lengths)),
                                       lengths.apply("unsqueeze", {{"axes", Shape{-1}}})});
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

Value decompose_tile_axis(const Decomposition& node) {
  const Value x = node.input(0);
  Shape repeats = Shape::filled(x.rank(), 1);
  repeats[normalize_axis(node.property<std::int64_t>("axis"), x.rank())] =
      node.property<std::int64_t>("tiles");
  return x.apply("tile", {{"axis", repeats}});
}

}  // namespace

void define_layouts(Registry& registry) {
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
  registry.op("onnx.TileAxis", "Copies of x side by side along one axis, as Tile before opset 6")
      .required_property("tiles", PropertyKind::integer)
      .required_property("axis", PropertyKind::integer)
      .decompose(decompose_tile_axis);
}

}  // namespace opdock::ops
