// Slice and StridedSlice. Their bounds stay values, so that a loop's counter or a batch size among
// them needs no compilation of its own.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/limits.hpp>
#include <opdock/registration.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "operands.hpp"

namespace opdock::dialects {
namespace {

constexpr std::int64_t past_the_end = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t before_the_start = std::numeric_limits<std::int64_t>::min();

/// Each entry has a bit in the masks.
constexpr std::int64_t longest_subscript = 63;

/// An int64 of rank 0.
Value entry_of(Value list, std::int64_t index) {
  const Graph graph = list.graph();
  return list.is_constant() ? int64_constant(graph, constant_integers(list)[index])
                            : cast_to(gather(list, int64_constant(graph, index)), DType::int64);
}

std::optional<std::int64_t> number_if_known(Value entry) {
  return entry.is_constant() ? std::optional(entry.constant().scalar<std::int64_t>())
                             : std::nullopt;
}

/// The arguments of `slice`, collected axis by axis.
class Ranges {
 public:
  void add(std::int64_t axis, Value start, Value end, std::int64_t step) {
    axes_.push_back(axis);
    starts_.push_back(start);
    ends_.push_back(end);
    steps_.push_back(step);
  }

  bool are_constant() const {
    return std::ranges::all_of(starts_, &Value::is_constant) &&
           std::ranges::all_of(ends_, &Value::is_constant);
  }

  Ranges along(Shape axes) const {
    Ranges moved = *this;
    moved.axes_ = std::move(axes);
    return moved;
  }

  Value of(Value x) const {
    if (axes_.empty()) {
      return x.apply("identity");
    }
    const Graph graph = x.graph();
    return graph.add("slice",
                     {x, graph.add("tensorflow.Pack", starts_), graph.add("tensorflow.Pack", ends_),
                      graph.integers(axes_), graph.integers(steps_)});
  }

 private:
  Shape axes_;
  Values starts_;
  Values ends_;
  Shape steps_;
};

/// A size of -1 stands for the rest of the axis.
Value resolved_size(Value x, std::int64_t axis, Value start, Value size) {
  const Type type = size.type();
  const bool is_a_dimension =
      !type.elements.empty() && dim_of_element(type.elements[0]) != unknown_dim;
  const auto number = number_if_known(size);
  if (number ? *number != -1 : is_a_dimension) {
    return size;
  }
  const Graph graph = x.graph();
  const Value extent = size_along(x, axis);
  const Value rest = number_if_known(start) == 0 ? extent : extent - start;
  return number ? rest
                : graph.add("where", {graph.add("equal", {size, size.like(-1)}), rest, size});
}

/// `slice` clamps its bounds, so the closing reshape refuses a box that is too large. One that may
/// be empty needs a check of its own.
Value decompose_box(const Decomposition& node) {
  const std::int64_t rank = node.input(1).dim(0);
  check_limit(Limit::rank, rank, "the number of sliced axes");
  require(node.input(2).dim(0) == rank, "begin and size must have one length");
  const Value x = of_rank(node.input(0), static_cast<std::size_t>(rank), "the input");
  Ranges ranges;
  Values sizes;
  Values starts;
  bool may_be_empty = false;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const Value given = entry_of(node.input(1), axis);
    require(number_if_known(given).value_or(0) >= 0, "a slice cannot begin before 0");
    const Value start = checked_non_negative(given, "the index at which a slice begins");
    sizes.push_back(resolved_size(x, axis, start, entry_of(node.input(2), axis)));
    ranges.add(axis, start, start + sizes.back(), 1);
    starts.push_back(start);
    may_be_empty |= number_if_known(sizes.back()).value_or(0) <= 0;
  }
  if (rank == 0) {
    return ranges.of(x);
  }
  Value box = node.add("reshape", {ranges.of(x), node.add("tensorflow.Pack", sizes)});
  for (std::int64_t axis = 0; may_be_empty && axis < rank; ++axis) {
    const Value start = starts[axis];
    if (number_if_known(start) != 0 || number_if_known(entry_of(node.input(2), axis)) != -1) {
      const Value end = node.add("maximum", {start, start + sizes[axis]});
      box = with_assertion(box, node.add("less_equal", {end, size_along(x, axis)}),
                           "a slice cannot reach beyond the end of its axis");
    }
  }
  return box;
}

/// Reads inputs 1 to 3 and the masks. Axes after the ellipsis count from the end, so the rank of
/// the input need not be known.
class Subscript {
 public:
  Subscript(const Decomposition& node, Value x)
      : node_(node), x_(x), steps_(constant_integers(node.input(3))) {
    const std::int64_t count = std::ssize(steps_);
    require(count <= longest_subscript, "a subscript has at most ", longest_subscript,
            " entries, but got ", count);
    require(node.input(1).dim(0) == count && node.input(2).dim(0) == count,
            "begin, end and strides must have one length");
    require(std::popcount(bits_of("ellipsis_mask")) <= 1, "there can be only one ellipsis");
    std::int64_t ellipsis = 0;
    while (ellipsis < count && !is_set("ellipsis_mask", ellipsis)) {
      ++ellipsis;
    }
    const std::int64_t indexed = read(0, ellipsis, 1) + read(count - 1, ellipsis, -1);
    require(!x.type().ranked || indexed <= std::ssize(x.shape()), "the slice indexes ", indexed,
            " axes, but the input is ", x.type());
  }

  /// What varies is read first, so that x[i, 1:] in a loop does not copy most of x in each step.
  Value result() const {
    const bool indexes_first =
        ranges_.are_constant() && std::ranges::any_of(indices_, [](const auto& entry) {
          return !entry.second.is_constant();
        });
    Value result = indexes_first ? x_ : ranges_.of(x_);
    for (const auto& [axis, index] : indices_) {
      result = gather(result, index, axis);
    }
    result = indexes_first ? ranges_.along(remaining_axes_).of(result) : result;
    return new_axes_.empty() ? result : unsqueeze(result, new_axes_);
  }

 private:
  std::uint64_t bits_of(const char* mask) const {
    return static_cast<std::uint64_t>(node_.property<std::int64_t>(mask));
  }
  bool is_set(const char* mask, std::int64_t entry) const {
    return ((bits_of(mask) >> entry) & 1U) != 0;
  }

  /// Reads the entries from one end up to the ellipsis, and returns how many axes they index.
  std::int64_t read(std::int64_t first, std::int64_t ellipsis, std::int64_t direction) {
    const std::int64_t origin = direction > 0 ? 0 : -1;
    std::int64_t indexed = 0;
    std::int64_t dropped = 0;
    for (std::int64_t entry = first; (ellipsis - entry) * direction > 0; entry += direction) {
      if (is_set("new_axis_mask", entry)) {
        new_axes_.push_back(origin + (entry - first) - (dropped * direction));
        continue;
      }
      require(steps_[entry] != 0, "a stride cannot be 0");
      if (is_set("shrink_axis_mask", entry)) {
        require(steps_[entry] > 0, "a single index cannot have a negative stride");
        indices_.emplace_back(origin + ((indexed - dropped) * direction),
                              entry_of(node_.input(1), entry));
        ++dropped;
      } else {
        add_range(entry, origin + (indexed * direction), dropped * direction);
      }
      ++indexed;
    }
    return indexed;
  }

  Value bound(std::size_t input, const char* mask, std::int64_t entry, std::int64_t open) const {
    return is_set(mask, entry) ? int64_constant(node_.graph(), open)
                               : entry_of(node_.input(input), entry);
  }

  void add_range(std::int64_t entry, std::int64_t axis, std::int64_t shift) {
    const std::int64_t step = steps_[entry];
    if (step == 1 && is_set("begin_mask", entry) && is_set("end_mask", entry)) {
      return;
    }
    const Value start = bound(1, "begin_mask", entry, step > 0 ? 0 : -1);
    Value end = bound(2, "end_mask", entry, step > 0 ? past_the_end : before_the_start);
    // Backwards from before the first element TensorFlow takes nothing, and `slice` that element.
    if (step < 0 && number_if_known(start).value_or(before_the_start) < -1) {
      const Value earliest = -size_along(x_, axis);
      end = node_.add("where", {node_.add("less", {start, earliest}), end.like(0), end});
    }
    ranges_.add(axis, start, end, step);
    remaining_axes_.push_back(axis - shift);
  }

  const Decomposition& node_;
  Value x_;
  Shape steps_;
  Ranges ranges_;
  /// The axis of each range once the indexed ones are gone.
  Shape remaining_axes_;
  /// The axis of each, once those before it in this list are gone.
  std::vector<std::pair<std::int64_t, Value>> indices_;
  Shape new_axes_;
};

/// How many leading axes a subscript restricts, or 0 if its entries are not simply the first axes.
std::size_t restricted_axes(const Decomposition& node) {
  const auto mask = [&](const char* name) {
    return static_cast<std::uint64_t>(node.property<std::int64_t>(name));
  };
  const Shape steps = constant_integers(node.input(3));
  if (mask("ellipsis_mask") != 0 || mask("new_axis_mask") != 0 ||
      std::ssize(steps) > longest_subscript || steps.size() > node.input(0).type().shape.size()) {
    return 0;
  }
  const std::uint64_t whole = mask("begin_mask") & mask("end_mask") & ~mask("shrink_axis_mask");
  std::size_t count = steps.size();
  while (count > 0 && steps[count - 1] == 1 && ((whole >> (count - 1)) & 1U) != 0) {
    --count;
  }
  return count;
}

/// Numbers only the rows that the first `axes` axes make, and not every element. So writing one row
/// of a large variable is cheap.
Value update_rows(const Decomposition& node, std::size_t axes) {
  const Value x = node.input(0);
  const Value outer = x.apply("shape_of", {{"end", axes}});
  const Value inner = x.apply("shape_of", {{"start", axes}});
  const Value count = reduce_along("prod", outer, {0}, true);
  const std::size_t whole = constant_integers(node.input(3)).size() - axes;
  const Value numbers =
      with_trailing_axes(node.add("reshape", {arange(count), outer}), axes, whole);
  Value rows = Subscript(node, numbers).result();
  if (whole > 0) {
    rows = rows.apply("squeeze", {{"axes", axis_range(rows.rank() - whole, rows.rank())}});
  }
  const Value updates = node.add(
      "broadcast", {node.input(4), concat({rows.apply("shape_of"), inner})}, {{"two_way", true}});
  const Value listed = flattened(rows);
  const Value updated = node.add(
      "scatter_nd",
      {axes == 1 ? x : node.add("reshape", {x, concat({count, inner})}), unsqueeze(listed, {1}),
       node.add("reshape", {updates, concat({listed.apply("shape_of"), inner})})});
  return axes == 1 ? updated : reshape_like(updated, x);
}

Value decompose_slice_update(const Decomposition& node) {
  const Value x = node.input(0);
  if (const std::size_t axes = restricted_axes(node); axes > 0 && axes < x.rank()) {
    return update_rows(node, axes);
  }
  const Value positions = Subscript(node, flat_positions(x)).result();
  // As in NumPy, the values may have further leading axes of size 1.
  const Value updates =
      node.add("broadcast", {node.input(4), positions.apply("shape_of")}, {{"two_way", true}});
  const Value updated =
      node.add("scatter_elements", {flattened(x), flattened(positions), flattened(updates)});
  return reshape_like(updated, x);
}

[[gnu::cold]] OpBuilder& with_masks(OpBuilder& op) {
  for (const char* mask :
       {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
    op.property(mask, 0);
  }
  return op;
}

}  // namespace

OPDOCK_REGISTER(slices, registry) {
  registry.op("tensorflow.Slice", "The box of these sizes from a corner; -1 takes the rest")
      .inputs({"x", "begin", "size"})
      .annotate("moves_elements", true)
      .decompose(decompose_box);
  with_masks(registry.op("tensorflow.StridedSlice", "A NumPy subscript of x, written with masks"))
      .inputs({"x", "begin", "end", "strides"})
      .annotate("moves_elements", true)
      .decompose([](const Decomposition& node) { return Subscript(node, node.input(0)).result(); });
  with_masks(registry.op("tensorflow.TensorStridedSliceUpdate",
                         "x with new values where StridedSlice would read"))
      .inputs({"x", "begin", "end", "strides", "values"})
      .decompose(decompose_slice_update);
}

}  // namespace opdock::dialects
