// What the passes that simplify and fold look for.
#include <opdock/shapes/sizes.hpp>

#include "pattern.hpp"

namespace opdock::test {
namespace {

Term foldable_operand(Builder& builder, Term x) {
  x = fitted_from(builder, x, 1, {-1});
  // The core itself folds up to 16 floats.
  const Term wide = builder.inner(builder.weights({17, x.dim(-1)}, x.dtype()).apply("sin"));
  return x + reduced(wide, "max", {0}, false);
}

Term transposed_weights(Builder& builder, Term x) {
  x = fitted_from(builder, x, builder.exact_or(3, {1}), {-1});
  const std::int64_t depth = x.dim(-1);
  const Shape shape{builder.one_in(2) ? depth : builder.size(), depth};
  const Term weights = builder.inner(transposed(filters(x, shape, depth)));
  const bool transpose_b = builder.mutates();
  return product(x, weights, transpose_b, builder.mutates());
}

Term neutral_operand(const std::string& op, Builder& builder, Term x) {
  x = fitted_from(builder, x, 0);
  const bool swaps = builder.mutates();
  // These are positive, so that any power and quotient of them is well conditioned.
  x = builder.input(builder.fetch(x).extents(), x.dtype(), {0.5, 1.5});
  const Term number = builder.number(x, op == "power" ? builder.one_of({1, 2}) : 1);
  return swaps ? builder.add(op, {number, x}) : builder.binary(op, x, number);
}

Term cancelling_permutes(Builder& builder, Term x) {
  x = fitted_from(builder, x, 2);
  const Shape order = builder.permutation(x.rank());
  Shape back = order;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    back[order[axis]] = static_cast<std::int64_t>(axis - (builder.one_in(4) ? order.size() : 0));
  }
  const Term between = builder.inner(permuted(x, order));
  if (builder.mutates()) {
    std::swap(back[0], back[1]);
  }
  return permuted(between, back);
}

/// x reshaped to these sizes of `source`, as exporters write that; a negative axis stands for
/// `rest`.
Term reshaped_by(Term x, Term source, const Shape& axes, std::int64_t rest = -1) {
  Builder& builder = *x.builder;
  Terms sizes;
  for (const std::int64_t axis : axes) {
    sizes.push_back(axis < 0 ? builder.constant(Property(Shape{rest}))
                             : source.apply("shape_of", {{"start", axis}, {"end", axis + 1}}));
  }
  return builder.add("reshape", {x, builder.add("concat", sizes, {{"axis", 0}})},
                     {{"copy_zeros", builder.one_in(2)}});
}

Term idle_reshape(Builder& builder, Term x) {
  x = fitted_from(builder, x, 2);
  Shape axes = builder.mutates() ? builder.permutation(x.rank()) : axis_range(0, x.rank());
  if (builder.one_in(2)) {
    axes[builder.below(x.rank())] = -1;
  }
  return reshaped_by(x, x, axes);
}

Term stacked_transpose(Builder& builder, Term x) {
  x = fitted(builder, x, 4);
  const Term flat =
      reshaped_by(x, x, builder.exact_or<Shape>({-1, 2, 3}, {{-1, 3, 2}, {0, -1, 3}}));
  const Term swapped = builder.inner(transposed(builder.inner(flat)));
  return reshaped_by(
      swapped, x,
      builder.exact_or<Shape>({0, 1, 3, 2}, {{0, 1, 2, 3}, {1, 0, 3, 2}, {0, 1, -1, 2}}));
}

Term twin_nodes(Builder& builder, Term x) {
  x = fitted_from(builder, x, 0);
  const Term scaled = builder.add("mul", {x, builder.number(x, 2)});
  const Term twin = builder.add("mul", {x, builder.number(x, 2)});
  const Term first = scaled.apply("leakyrelu", {{"alpha", 0.25}});
  return first + twin.apply("leakyrelu", {{"alpha", builder.exact_or(0.25, {0.5})}});
}

/// The product has a second reader, unless its sizes are read from x.
Term inner_shape(Builder& builder, Term x) {
  x = fitted_from(builder, x, 2, {-1});
  const Term y = builder.inner(projected(x, builder.size()));
  const Term activated = y.apply("tanh");
  return reshaped_by(activated, y, builder.permutation(y.rank()));
}

Term flattened_product(Builder& builder, Term x) {
  const std::size_t rank = builder.between(3, 4);
  x = fitted(builder, x, rank, {-1, -2});
  const bool takes_two = builder.one_in(3);
  const std::int64_t depth = x.dim(-1) * (takes_two ? x.dim(-2) : 1);
  const std::int64_t columns = builder.one_in(2) ? depth : builder.size();
  const Term rows = builder.inner(x.apply("reshape", {{"shape", Shape{-1, depth}}}));
  const bool transpose_b = builder.mutates();
  const Term weights = filters(x, {depth, transpose_b ? depth : columns}, depth);
  const Term flat = builder.inner(product(rows, weights, transpose_b));
  const std::size_t kept = rank - (takes_two ? 2 : 1);
  Shape axes = builder.mutates() ? builder.permutation(kept) : axis_range(0, kept);
  axes.push_back(-1);
  const Term y = reshaped_by(flat, x, axes, builder.exact_or<std::int64_t>(flat.dim(1), {-1}));
  return builder.one_in(2) ? y + along_axis(builder.inner(y), -1, {}) : y;
}

/// x with a border on its spatial axes, which may be written in NHWC.
Term bordered(Term x) {
  Builder& builder = *x.builder;
  const std::size_t rank = x.rank();
  const bool is_channels_last = builder.one_in(2);
  Shape widths = Shape::filled(2 * rank, 0);
  for (std::size_t entry = 0; entry < widths.size(); ++entry) {
    const std::size_t axis = (entry % rank) + (is_channels_last ? 1 : 0);
    widths[entry] = axis >= 2 && axis < rank ? builder.below(2) : 0;
  }
  if (builder.mutates()) {
    const std::int64_t width = builder.one_of({-1, 1, 3});
    widths[builder.below(2 * rank)] = width;
  }
  x = is_channels_last ? permuted(x, moving_axis(rank, 1, rank - 1)) : x;
  const Terms inputs{x, builder.indices(widths), builder.one_in(2) ? builder.number(x, 0) : Term()};
  const Term padded = builder.inner(
      builder.add("pad", inputs, {{"mode", builder.exact_or("constant", {"edge", "wrap"})}}));
  if (!is_channels_last) {
    return padded;
  }
  return permuted(padded,
                  builder.mutates() ? builder.permutation(rank) : moving_axis(rank, rank - 1, 1));
}

Sliding unpadded_window(Term x) {
  Builder& builder = *x.builder;
  const Shape strides = Shape::filled(x.rank() - 2, builder.between(1, 2));
  return builder.mutates() ? any_window(x)
                           : Sliding{Shape::filled(x.rank() - 2, 3), {{"strides", strides}}};
}

Term padded_convolution(Builder& builder, Term x) {
  x = bordered(image_from(builder, x));
  const std::int64_t outputs = builder.size();
  return convolved(x, outputs, 1, unpadded_window(x));
}

Term padded_pool(Builder& builder, Term x) {
  x = image_from(builder, x);
  x = bordered(builder.mutates() ? x
                                 : x.apply("relu", {{"cutoff", builder.exact_or(0.0, {-1.0})}}));
  const char* kind = builder.exact_or("max", {"average"});
  return pooled(x, kind, unpadded_window(x));
}

/// The last windows hold one cell of x, or with `ceil_mode` may hold none.
Term pool_over_a_border(Builder& builder, Term x) {
  x = fitted(builder, x, 4, {1}).apply("relu", {{"cutoff", builder.exact_or(0.0, {-1.0})}});
  const Term widths = builder.constant(Property(Shape{0, 0, 0, 0, 0, 0, 2, 2}));
  return builder.add("pad", {x, widths})
      .apply("pool", {{"kind", "max"},
                      {"window", Shape{3, 3}},
                      {"strides", Shape{2, 2}},
                      {"ceil_mode", builder.mutates()}});
}

Term channels_last_layers(Builder& builder, Term x) {
  x = convolved(image_from(builder, x));
  const std::size_t rank = x.rank();
  const auto moved = [&](Term y, std::size_t from, std::size_t to) {
    return permuted(y, builder.mutates() ? builder.permutation(rank) : moving_axis(rank, from, to));
  };
  Term y = moved(x, 1, rank - 1);
  for (std::int64_t left = builder.between(1, 3); left > 0; --left) {
    if (builder.one_in(4)) {
      const Term other = moved(x.apply("abs"), 1, rank - 1);
      y = builder.add("concat", {y, other}, {{"axis", builder.one_in(2) ? -1 : any_axis(y)}});
    } else {
      y = builder.one_in(2) ? y * along_axis(y, -1, {}) : any_arithmetic(builder.inner(y));
    }
  }
  y = moved(y, rank - 1, 1);
  return pooled(y, "max", {Shape::filled(y.rank() - 2, 1), {}});
}

Term normalized_along(Term y, std::int64_t axis) {
  Builder& builder = *y.builder;
  if (axis == 1 && builder.one_in(4)) {
    const auto each = [&] { return builder.weights({y.dim(1)}, y.dtype(), {0.5, 1.5}); };
    return builder.add("batch_norm", {builder.inner(y), each(), each(), each(), each()});
  }
  for (std::int64_t left = builder.between(0, 3); left >= 0; --left) {
    const char* op =
        left == 0 ? builder.one_of({"mul", "div"}) : builder.one_of({"add", "sub", "mul"});
    const Term operand = along_axis(y, axis, {0.5, 1.5});
    y = builder.binary(op, builder.inner(y), operand);
  }
  return y;
}

}  // namespace

std::vector<Pattern> pass_patterns() {
  return {
      {"constant_folding", foldable_operand, removes({"sin"})},
      {"transposed_weights", transposed_weights, removes({"permute"})},
      {"factor of 1", std::bind_front(neutral_operand, "mul"), removes({"mul"})},
      {"divisor of 1", std::bind_front(neutral_operand, "div"), removes({"div"})},
      {"power of 1 or 2", std::bind_front(neutral_operand, "power"), removes({"power"})},
      {"cancelling permutes", cancelling_permutes, removes({"permute"})},
      {"idle reshape", idle_reshape, removes({"reshape"})},
      {"stacked transpose", stacked_transpose, removes({"reshape"})},
      {"common_subexpression_elimination", twin_nodes, leaves_one("leakyrelu")},
      {"shape_forwarding", inner_shape, {Side::optimized_backend, {"cpu:tanh", "tanh"}, 0}},
      {"flattened_matmul", flattened_product, removes({"reshape"}), 2},
      {"padded convolution", padded_convolution, removes({"pad"})},
      {"padded pool", padded_pool, removes({"pad"}), 2},
      {"pool over a border", pool_over_a_border, removes({"pad"})},
      {"permute_sinking", channels_last_layers, removes({"permute"}), 2},
      {"batch norm of a convolution",
       [](Builder& builder, Term x) {
         return normalized_along(convolved(image_from(builder, x)), 1);
       },
       removes({"mul", "div"}), 2},
      {"batch norm of a product",
       [](Builder& builder, Term x) {
         x = fitted_from(builder, x, 1, {-1});
         return normalized_along(projected(x, builder.size()), -1);
       },
       removes({"mul", "div"}), 2},
  };
}

}  // namespace opdock::test
