// Runs a 1x1 convolution where the image is smallest: before an enlargement, or after an average
// pooling. Those take weighted means of pixels and it mixes the channels of one pixel, so the same
// products are summed in another order.
#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "passes.hpp"

namespace opdock::passes {
namespace {

/// With fewer, the multiplications saved cost less than the activation that is no longer fused.
constexpr std::int64_t min_channels = 64;

bool is_all(Node node, std::string_view list, std::int64_t expected) {
  return std::ranges::all_of(node.properties().property_or<Shape>(list, {}),
                             [&](std::int64_t entry) { return entry == expected; });
}

bool is_pointwise(Node node) {
  if (!node.is("convolution") || !node.input(1).is_constant() ||
      !Floats::contains(node.output().dtype())) {
    return false;
  }
  const Shape weights = node.input(1).shape();
  return weights[0] > 0 && element_count(weights.slice(2, weights.size())) == 1 &&
         node.property<std::int64_t>("groups") == 1 && is_all(node, "strides", 1) &&
         is_all(node, "pads", 0);
}

/// Whether the elements are read once. A plan finds a shape without computing its tensor.
bool is_read_once(Value value) {
  int readers = 0;
  for (const Node user : value.users()) {
    if (!user.is("shape_of") && ++readers > 1) {
      return false;
    }
  }
  return readers == 1 && !value.is_output();
}

bool is_given(Value list) { return list && list.dim(0) > 0; }

/// Whether the value is a resize that only enlarges the spatial axes of enough channels. Where the
/// sizes are not known before the run, it is taken to enlarge, as a decoder's do.
bool is_enlarged(Value value) {
  const Node node = value.producer();
  if (!node.is("resize") || !is_read_once(value) ||
      node.property<std::string_view>("coordinates") == "tf_crop_and_resize" ||
      node.property<std::string_view>("aspect_ratio") != "stretch" ||
      node.property<std::string_view>("mode") == "cubic") {
    return false;
  }
  const Shape from = node.input(0).shape();
  const Shape to = value.shape();
  const auto axes = node.properties().property_or<Shape>("axes", axis_range(0, from.size()));
  const auto is_spatial = [&](std::int64_t axis) { return normalize_axis(axis, from.size()) >= 2; };
  if (from.slice(0, 2) != to.slice(0, 2) || from[1] < min_channels ||
      std::ranges::none_of(axes, is_spatial)) {
    return false;
  }
  if (is_given(node.input(1))) {
    const auto scales = node.input(1).constant().to_vector<double>();
    for (std::size_t entry = 0; entry < scales.size(); ++entry) {
      if (scales[entry] < 1 || (!is_spatial(axes[entry]) && scales[entry] != 1)) {
        return false;
      }
    }
  }
  return std::ranges::equal(from, to, [](std::int64_t before, std::int64_t after) {
    return !is_known(before) || !is_known(after) || before <= after;
  });
}

/// The same resize, of a tensor with other channels.
Value enlarged_like(Node resize, Value x) {
  const Graph graph = x.graph();
  Values inputs = resize.inputs();
  inputs.front() = x;
  Properties properties = resize.properties().properties();
  if (is_given(resize.input(2))) {
    const auto listed = resize.properties().property_or<Shape>("axes", axis_range(0, x.rank()));
    Shape entries;
    Shape axes;
    for (std::size_t entry = 0; entry < listed.size(); ++entry) {
      if (normalize_axis(listed[entry], x.rank()) != 1) {
        entries.push_back(static_cast<std::int64_t>(entry));
        axes.push_back(listed[entry]);
      }
    }
    inputs[2] = graph.add("gather", {inputs[2], graph.integers(entries)});
    properties.push_back({"axes", axes});
  }
  return graph.add("resize", inputs, properties);
}

/// The bias, in a run whose images have one batch and size. A sum would broadcast sizes that the
/// concatenation refused, and a check on an image itself would keep layers from being fused.
Value bias_checking(Node layer, const Values& images) {
  const Value weights = layer.input(1);
  Values inputs{layer.input(2)
                    ? layer.input(2)
                    : weights.graph().constant(Tensor::zeros(weights.dtype(), {weights.dim(0)}))};
  std::string shapes;
  for (const Value image : images) {
    shapes += message(shapes.empty() ? "" : ", ", "[batch, channels", inputs.size());
    for (std::size_t axis = 2; axis < image.rank(); ++axis) {
      shapes += message(", size", axis);
    }
    shapes += "]";
    inputs.push_back(image);
  }
  return weights.graph().add("check_shapes", inputs, {{"shapes", shapes}});
}

/// The convolution becomes a sum: one term for each enlarged part of its input, and one for the
/// rest.
void convolve_before_enlarging(Node layer) {
  const Value x = layer.input(0);
  const Node concat = x.producer();
  const bool has_parts = concat.is("concat") && is_read_once(x) &&
                         normalize_axis(concat.property<std::int64_t>("axis"), x.rank()) == 1;
  const Values parts = has_parts ? concat.inputs() : Values{x};
  std::vector<std::pair<Node, Shape>> enlarged;
  Values rest;
  Shape rest_channels;
  std::size_t first = 0;
  for (const Value part : parts) {
    const Shape channels = axis_range(first, first + part.dim(1));
    first += channels.size();
    if (is_enlarged(part)) {
      enlarged.emplace_back(part.producer(), channels);
    } else {
      rest.push_back(part);
      rest_channels.append(channels);
    }
  }
  if (enlarged.empty() || (!rest.empty() && rest_channels.empty())) {
    return;
  }
  const Graph graph = x.graph();
  const auto convolved = [&](Value input, const Shape& channels, Value bias) {
    const Value taken =
        graph.add("gather", {layer.input(1), graph.integers(channels)}, {{"axis", 1}});
    return graph.add("convolution", {input, folded(taken), bias});
  };
  Values terms;
  for (const auto& [resize, channels] : enlarged) {
    const Value bias = parts.size() == 1 ? layer.input(2) : Value();
    terms.push_back(enlarged_like(resize, convolved(resize.input(0), channels, bias)));
  }
  Value sum = std::accumulate(terms.begin() + 1, terms.end(), terms.front());
  if (!rest.empty()) {
    terms.push_back(rest.size() == 1 ? rest.front() : graph.add("concat", rest, {{"axis", 1}}));
    sum = convolved(terms.back(), rest_channels, bias_checking(layer, terms)) + sum;
  } else if (parts.size() > 1) {
    const Properties column{{"axes", axis_range(1, x.rank() - 1)}};
    sum = sum + folded(bias_checking(layer, terms).apply("unsqueeze", column));
  }
  Graph::replace(layer.output(), sum);
}

void convolve_after_pooling(Node pool) {
  const Node layer = pool.input(0).producer();
  const auto padding = pool.property<std::string_view>("padding");
  if (pool.property<std::string_view>("kind") != "average" || is_all(pool, "strides", 1) ||
      !is_all(pool, "pads", 0) || (padding != "explicit" && padding != "valid") ||
      pool.property<bool>("ceil_mode") || !is_pointwise(layer) || !is_read_once(layer.output())) {
    return;
  }
  const Graph graph = pool.output().graph();
  Values inputs = layer.inputs();
  inputs.front() = graph.add("pool", {inputs.front()}, pool.properties().properties());
  Graph::replace(pool.output(), graph.add("convolution", inputs));
}

}  // namespace

void reorder_pointwise_convolutions(Graph graph) {
  graph.for_each_node([](Node node) {
    if (node.is("pool")) {
      convolve_after_pooling(node);
    } else if (is_pointwise(node)) {
      convolve_before_enlarging(node);
    }
  });
}

}  // namespace opdock::passes
