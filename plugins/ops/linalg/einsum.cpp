// Einstein summation, as diagonals, sums and matrix products.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <string_view>
#include <vector>

#include "einsum_equation.hpp"

namespace opdock::ops {
namespace {

bool has_label(const Labels& labels, std::int64_t label) {
  return std::ranges::find(labels, label) != labels.end();
}

Labels filtered(const Labels& labels, const Labels& others, bool shared) {
  Labels kept;
  for (const std::int64_t label : labels) {
    if (has_label(others, label) == shared) {
      kept.push_back(label);
    }
  }
  return kept;
}

Labels within(const Labels& labels, const Labels& others) { return filtered(labels, others, true); }
Labels without(const Labels& labels, const Labels& others) {
  return filtered(labels, others, false);
}

Labels joined(std::initializer_list<Labels> parts) {
  Labels labels;
  for (const Labels& part : parts) {
    labels.append(part);
  }
  return labels;
}

struct Operand {
  std::int64_t axis_of(std::int64_t label) const {
    return std::ranges::find(labels, label) - labels.begin();
  }
  std::int64_t dim_of(std::int64_t label) const { return value.shape()[axis_of(label)]; }
  AxisSize size_of(std::int64_t label) const { return {value, axis_of(label)}; }

  /// The axes that have these labels, in their order.
  Shape axes_of(const Labels& wanted) const {
    Shape axes;
    for (const std::int64_t label : wanted) {
      for (std::size_t axis = 0; axis < labels.size(); ++axis) {
        if (labels[axis] == label) {
          axes.push_back(static_cast<std::int64_t>(axis));
        }
      }
    }
    return axes;
  }

  void append_sizes(std::vector<AxisSize>& sizes, const Labels& wanted) const {
    for (const std::int64_t label : wanted) {
      sizes.push_back(size_of(label));
    }
  }

  /// The value with its axes in this order, and an axis of size 1 for each label that it lacks.
  Value arranged(const Labels& order) const {
    const Shape axes = axes_of(order);
    const Value permuted = std::ranges::is_sorted(axes) ? value : permute(value, axes);
    const Shape missing = Operand{{}, order}.axes_of(without(order, labels));
    return missing.empty() ? permuted : unsqueeze(permuted, missing);
  }

  /// The value as [batch..., rows, columns].
  Value as_matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    const Value ordered = arranged(joined({batch, rows, columns}));
    if (rows.size() == 1 && columns.size() == 1) {
      return ordered;
    }
    std::vector<AxisSize> sizes;
    append_sizes(sizes, batch);
    for (const Labels& group : {rows, columns}) {
      AxisSize product = 1;
      for (const std::int64_t label : group) {
        product = product * size_of(label);
      }
      sizes.push_back(product);
    }
    return reshape_to(ordered, sizes);
  }

  Value value;
  Labels labels;
};

/// Merges the axes of a repeated label, in which its diagonal has the step 1 + n + n^2 + ...
Operand take_diagonal(const Operand& operand, std::int64_t label) {
  const Graph graph = operand.value.graph();
  Labels others;
  for (const std::int64_t other : without(operand.labels, {label})) {
    if (!has_label(others, other)) {
      others.push_back(other);
    }
  }
  Operand result{operand.arranged(joined({others, {label}})), {}};
  std::vector<AxisSize> sizes;
  for (const std::int64_t axis : operand.axes_of(others)) {
    sizes.emplace_back(operand.value, axis);
    result.labels.push_back(operand.labels[axis]);
  }
  AxisSize merged = 1;
  Value step = graph.integers({0});
  for (const std::int64_t axis : operand.axes_of({label})) {
    require(may_equal(operand.value.shape()[axis], operand.dim_of(label)), "shape ",
            operand.value.shape(), " has different sizes for a repeated letter");
    step = step + merged.value(graph);
    merged = merged * operand.size_of(label);
  }
  sizes.push_back(merged);
  result.value = graph.add("slice", {reshape_to(result.value, sizes), graph.integers({0}),
                                     AxisSize::list(graph, {merged}), graph.integers({-1}), step});
  result.labels.push_back(label);
  return result;
}

Operand take_diagonals(Operand operand) {
  for (const std::int64_t label : Labels(operand.labels)) {
    if (std::ranges::count(operand.labels, label) > 1) {
      operand = take_diagonal(operand, label);
    }
  }
  return operand;
}

Operand sum_all_but(const Operand& operand, const Labels& needed) {
  const Shape axes = operand.axes_of(without(operand.labels, needed));
  return {axes.empty() ? operand.value : reduce_along("sum", operand.value, axes),
          within(operand.labels, needed)};
}

/// matmul does not broadcast the axis that it sums, and merging would hide sizes that differ.
Operand match_summed_sizes(const Operand& operand, const Operand& other, const Labels& summed) {
  std::vector<AxisSize> sizes(operand.labels.size(), 1);
  bool may_grow = false;
  for (const std::int64_t label : summed) {
    const std::int64_t own = operand.dim_of(label);
    const std::int64_t theirs = other.dim_of(label);
    require(own == 1 || theirs == 1 || may_equal(own, theirs), "cannot sum sizes ", own, " and ",
            theirs, " together");
    if (own == unknown_dim || (own != theirs && (own == 1 || !is_known(own)))) {
      sizes[operand.axis_of(label)] = other.size_of(label);
      may_grow = true;
    }
  }
  if (!may_grow) {
    return operand;
  }
  const Graph graph = operand.value.graph();
  return {
      graph.add("broadcast", {operand.value, AxisSize::list(graph, sizes)}, {{"two_way", true}}),
      operand.labels};
}

/// Multiplies two operands, and sums over every label that is not `needed`.
Operand contract(const Operand& first, const Operand& second, const Labels& needed) {
  const Operand left = sum_all_but(first, joined({needed, second.labels}));
  const Operand right = sum_all_but(second, joined({needed, first.labels}));
  const Labels shared = within(left.labels, right.labels);
  const Labels batch = within(shared, needed);
  const Labels summed = without(shared, needed);
  const Labels rows = without(left.labels, shared);
  const Labels columns = without(right.labels, shared);
  const Labels labels = joined({batch, rows, columns});
  if (summed.empty()) {
    return {left.arranged(labels) * right.arranged(labels), labels};
  }
  const Value product = left.value.graph().add(
      "matmul", {match_summed_sizes(left, right, summed).as_matrices(batch, rows, summed),
                 match_summed_sizes(right, left, summed).as_matrices(batch, summed, columns)});
  if (rows.size() == 1 && columns.size() == 1) {
    return {product, labels};
  }
  std::vector<AxisSize> sizes;
  Operand{product, batch}.append_sizes(sizes, batch);
  left.append_sizes(sizes, rows);
  right.append_sizes(sizes, columns);
  return {reshape_to(product, sizes), labels};
}

/// Removes and returns the first operand that shares a label, to put off outer products.
Operand take_partner(std::vector<Operand>& waiting, const Labels& labels) {
  auto partner = std::ranges::find_if(
      waiting, [&](const Operand& operand) { return !within(operand.labels, labels).empty(); });
  partner = partner == waiting.end() ? waiting.begin() : partner;
  Operand taken = *partner;
  waiting.erase(partner);
  return taken;
}

Value decompose_einsum(const Decomposition& node) {
  std::vector<std::size_t> ranks;
  for (const Value input : node.inputs()) {
    require_dtype(input.dtype(), is_number);
    ranks.push_back(input.rank());
  }
  const auto equation = EinsumEquation::parse(node.property<std::string_view>("equation"), ranks);
  std::vector<Operand> waiting(ranks.size());
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    waiting[index] = take_diagonals({node.input(index), equation.inputs[index]});
  }
  Operand result = take_partner(waiting, {});
  while (!waiting.empty()) {
    const Operand partner = take_partner(waiting, result.labels);
    Labels needed = equation.output;
    for (const Operand& operand : waiting) {
      needed.append(operand.labels);
    }
    result = contract(result, partner, needed);
  }
  return sum_all_but(result, equation.output).arranged(equation.output);
}

}  // namespace

OPDOCK_REGISTER(einsum, registry) {
  registry.op("einsum", "Products summed over the letters that the output lacks, as numpy.einsum")
      .inputs({"operands..."})
      .required_property("equation", PropertyKind::string)
      .decompose(decompose_einsum);
}

}  // namespace opdock::ops
