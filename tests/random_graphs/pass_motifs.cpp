// What the passes that simplify and fold look for.
#include <opdock/shapes/sizes.hpp>

#include "motif.hpp"

namespace opdock::test {
namespace {

Term foldable_operand(Draft& draft, Term x) {
  x = fitted_from(draft, x, 1, {-1});
  // The core itself folds up to 16 floats.
  const Term wide = draft.inner(draft.weights({17, x.dim(-1)}, x.dtype()).apply("sin"));
  return x + reduced(wide, "max", {0}, false);
}

Term transposed_weights(Draft& draft, Term x) {
  x = fitted_from(draft, x, draft.exact_or(3, {1}), {-1});
  const std::int64_t depth = x.dim(-1);
  const Shape shape{draft.one_in(2) ? depth : draft.size(), depth};
  const Term weights = draft.inner(transposed(filters(x, shape, depth)));
  const bool transpose_b = draft.turns();
  return product(x, weights, transpose_b, draft.turns());
}

Term neutral_operand(const std::string& op, Draft& draft, Term x) {
  x = fitted_from(draft, x, 0);
  const bool swaps = draft.turns();
  // These are positive, so that any power and quotient of them is well conditioned.
  x = draft.input(draft.fetch(x).extents(), x.dtype(), {0.5, 1.5});
  const Term number = draft.number(x, op == "power" ? draft.one_of({1, 2}) : 1);
  return swaps ? draft.add(op, {number, x}) : draft.binary(op, x, number);
}

Term cancelling_permutes(Draft& draft, Term x) {
  x = fitted_from(draft, x, 2);
  const Shape order = draft.permutation(x.rank());
  Shape back = order;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    back[order[axis]] = static_cast<std::int64_t>(axis - (draft.one_in(4) ? order.size() : 0));
  }
  const Term between = draft.inner(permuted(x, order));
  if (draft.turns()) {
    std::swap(back[0], back[1]);
  }
  return permuted(between, back);
}

/// x reshaped to these sizes of `source`, as exporters write that; a negative axis stands for
/// `rest`.
Term reshaped_by(Term x, Term source, const Shape& axes, std::int64_t rest = -1) {
  Draft& draft = *x.draft;
  Terms sizes;
  for (const std::int64_t axis : axes) {
    sizes.push_back(axis < 0 ? draft.constant(Property(Shape{rest}))
                             : source.apply("shape_of", {{"start", axis}, {"end", axis + 1}}));
  }
  return draft.add("reshape", {x, draft.add("concat", sizes, {{"axis", 0}})},
                   {{"copy_zeros", draft.one_in(2)}});
}

Term idle_reshape(Draft& draft, Term x) {
  x = fitted_from(draft, x, 2);
  Shape axes = draft.turns() ? draft.permutation(x.rank()) : axis_range(0, x.rank());
  if (draft.one_in(2)) {
    axes[draft.below(x.rank())] = -1;
  }
  return reshaped_by(x, x, axes);
}

Term stacked_transpose(Draft& draft, Term x) {
  x = fitted(draft, x, 4);
  const Term flat = reshaped_by(x, x, draft.exact_or<Shape>({-1, 2, 3}, {{-1, 3, 2}, {0, -1, 3}}));
  const Term swapped = draft.inner(transposed(draft.inner(flat)));
  return reshaped_by(
      swapped, x, draft.exact_or<Shape>({0, 1, 3, 2}, {{0, 1, 2, 3}, {1, 0, 3, 2}, {0, 1, -1, 2}}));
}

Term twin_nodes(Draft& draft, Term x) {
  x = fitted_from(draft, x, 0);
  const Term scaled = draft.add("mul", {x, draft.number(x, 2)});
  const Term twin = draft.add("mul", {x, draft.number(x, 2)});
  const Term first = scaled.apply("leakyrelu", {{"alpha", 0.25}});
  return first + twin.apply("leakyrelu", {{"alpha", draft.exact_or(0.25, {0.5})}});
}

/// The product has a second reader, unless its sizes are read from x.
Term inner_shape(Draft& draft, Term x) {
  x = fitted_from(draft, x, 2, {-1});
  const Term y = draft.inner(projected(x, draft.size()));
  const Term activated = y.apply("tanh");
  return reshaped_by(activated, y, draft.permutation(y.rank()));
}

Term flattened_product(Draft& draft, Term x) {
  const std::size_t rank = draft.between(3, 4);
  x = fitted(draft, x, rank, {-1, -2});
  const bool takes_two = draft.one_in(3);
  const std::int64_t depth = x.dim(-1) * (takes_two ? x.dim(-2) : 1);
  const std::int64_t columns = draft.one_in(2) ? depth : draft.size();
  const Term rows = draft.inner(x.apply("reshape", {{"shape", Shape{-1, depth}}}));
  const bool transpose_b = draft.turns();
  const Term weights = filters(x, {depth, transpose_b ? depth : columns}, depth);
  const Term flat = draft.inner(product(rows, weights, transpose_b));
  const std::size_t kept = rank - (takes_two ? 2 : 1);
  Shape axes = draft.turns() ? draft.permutation(kept) : axis_range(0, kept);
  axes.push_back(-1);
  const Term y = reshaped_by(flat, x, axes, draft.exact_or<std::int64_t>(flat.dim(1), {-1}));
  return draft.one_in(2) ? y + along_axis(draft.inner(y), -1, {}) : y;
}

/// x with a border on its spatial axes, which may be written channels last.
Term bordered(Term x) {
  Draft& draft = *x.draft;
  const std::size_t rank = x.rank();
  const bool is_channels_last = draft.one_in(2);
  Shape widths = Shape::filled(2 * rank, 0);
  for (std::size_t entry = 0; entry < widths.size(); ++entry) {
    const std::size_t axis = (entry % rank) + (is_channels_last ? 1 : 0);
    widths[entry] = axis >= 2 && axis < rank ? draft.below(2) : 0;
  }
  if (draft.turns()) {
    const std::int64_t width = draft.one_of({-1, 1, 3});
    widths[draft.below(2 * rank)] = width;
  }
  x = is_channels_last ? permuted(x, moving_axis(rank, 1, rank - 1)) : x;
  const Terms inputs{x, draft.indices(widths), draft.one_in(2) ? draft.number(x, 0) : Term()};
  const Term padded = draft.inner(
      draft.add("pad", inputs, {{"mode", draft.exact_or("constant", {"edge", "wrap"})}}));
  if (!is_channels_last) {
    return padded;
  }
  return permuted(padded, draft.turns() ? draft.permutation(rank) : moving_axis(rank, rank - 1, 1));
}

Sliding unpadded_window(Term x) {
  Draft& draft = *x.draft;
  const Shape strides = Shape::filled(x.rank() - 2, draft.between(1, 2));
  return draft.turns() ? any_window(x)
                       : Sliding{Shape::filled(x.rank() - 2, 3), {{"strides", strides}}};
}

Term padded_convolution(Draft& draft, Term x) {
  x = bordered(image_from(draft, x));
  const std::int64_t outputs = draft.size();
  return convolved(x, outputs, 1, unpadded_window(x));
}

Term padded_pool(Draft& draft, Term x) {
  x = image_from(draft, x);
  x = bordered(draft.turns() ? x : x.apply("relu", {{"cutoff", draft.exact_or(0.0, {-1.0})}}));
  const char* kind = draft.exact_or("max", {"average"});
  return pooled(x, kind, unpadded_window(x));
}

/// The last windows hold one cell of x, or with `ceil_mode` may hold none.
Term pool_over_a_border(Draft& draft, Term x) {
  x = fitted(draft, x, 4, {1}).apply("relu", {{"cutoff", draft.exact_or(0.0, {-1.0})}});
  const Term widths = draft.constant(Property(Shape{0, 0, 0, 0, 0, 0, 2, 2}));
  return draft.add("pad", {x, widths})
      .apply("pool", {{"kind", "max"},
                      {"window", Shape{3, 3}},
                      {"strides", Shape{2, 2}},
                      {"ceil_mode", draft.turns()}});
}

Term channels_last_layers(Draft& draft, Term x) {
  x = convolved(image_from(draft, x));
  const std::size_t rank = x.rank();
  const auto moved = [&](Term y, std::size_t from, std::size_t to) {
    return permuted(y, draft.turns() ? draft.permutation(rank) : moving_axis(rank, from, to));
  };
  Term y = moved(x, 1, rank - 1);
  for (std::int64_t left = draft.between(1, 3); left > 0; --left) {
    if (draft.one_in(4)) {
      const Term other = moved(x.apply("abs"), 1, rank - 1);
      y = draft.add("concat", {y, other}, {{"axis", draft.one_in(2) ? -1 : any_axis(y)}});
    } else {
      y = draft.one_in(2) ? y * along_axis(y, -1, {}) : any_arithmetic(draft.inner(y));
    }
  }
  y = moved(y, rank - 1, 1);
  return pooled(y, "max", {Shape::filled(y.rank() - 2, 1), {}});
}

Term normalized_along(Term y, std::int64_t axis) {
  Draft& draft = *y.draft;
  if (axis == 1 && draft.one_in(4)) {
    const auto each = [&] { return draft.weights({y.dim(1)}, y.dtype(), {0.5, 1.5}); };
    return draft.add("batch_norm", {draft.inner(y), each(), each(), each(), each()});
  }
  for (std::int64_t left = draft.between(0, 3); left >= 0; --left) {
    const char* op = left == 0 ? draft.one_of({"mul", "div"}) : draft.one_of({"add", "sub", "mul"});
    const Term operand = along_axis(y, axis, {0.5, 1.5});
    y = draft.binary(op, draft.inner(y), operand);
  }
  return y;
}

}  // namespace

std::vector<Motif> pass_motifs() {
  return {
      {"constant_folding", foldable_operand, removes({"sin"})},
      {"transposed_weights", transposed_weights, removes({"permute"})},
      {"factor of 1", std::bind_front(neutral_operand, "mul"), removes({"mul"})},
      {"divisor of 1", std::bind_front(neutral_operand, "div"), removes({"div"})},
      {"power of 1 or 2", std::bind_front(neutral_operand, "power"), removes({"power"})},
      {"cancelling permutes", cancelling_permutes, removes({"permute"})},
      {"idle reshape", idle_reshape, removes({"reshape"})},
      {"stacked transpose", stacked_transpose, removes({"reshape"})},
      {"duplicates", twin_nodes, leaves_one("leakyrelu")},
      {"shape_forwarding", inner_shape, {Side::optimized_backend, {"cpu:tanh", "tanh"}, 0}},
      {"flattened_products", flattened_product, removes({"reshape"}), 2},
      {"padded convolution", padded_convolution, removes({"pad"})},
      {"padded pool", padded_pool, removes({"pad"}), 2},
      {"pool over a border", pool_over_a_border, removes({"pad"})},
      {"permute_sinking", channels_last_layers, removes({"permute"}), 2},
      {"batch norm of a convolution",
       [](Draft& draft, Term x) { return normalized_along(convolved(image_from(draft, x)), 1); },
       removes({"mul", "div"}), 2},
      {"batch norm of a product",
       [](Draft& draft, Term x) {
         x = fitted_from(draft, x, 1, {-1});
         return normalized_along(projected(x, draft.size()), -1);
       },
       removes({"mul", "div"}), 2},
  };
}

}  // namespace opdock::test
