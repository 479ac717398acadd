#include "parts.hpp"

#include <algorithm>
#include <cmath>
#include <opdock/shapes/sizes.hpp>

namespace opdock::test {
namespace {

bool is_fixed(Term x, std::int64_t axis) { return x.dim(axis) == x.samples()[1].dim(axis); }

Shape some_axes(Term x) {
  Builder& builder = *x.builder;
  Shape axes = builder.permutation(x.rank());
  axes.resize(std::min<std::size_t>(x.rank(), builder.one_of({0, 1, 1, 1, 2, 2, 3})));
  for (std::int64_t& axis : axes) {
    axis -= builder.one_in(3) ? static_cast<std::int64_t>(x.rank()) : 0;
  }
  return axes;
}

Shape drawn_list(Builder& builder, std::size_t count, std::initializer_list<int> choices) {
  Shape list;
  while (list.size() < count) {
    list.push_back(builder.one_of(choices));
  }
  return list;
}

Term any_reduction(Term x) {
  const char* kind = x.builder->one_of({"mean", "mean", "max", "min", "sum"});
  const Shape axes = some_axes(x);
  return reduced(x, kind, axes, x.builder->one_in(2));
}

Term any_slice(Term x) {
  Builder& builder = *x.builder;
  const Shape axes = some_axes(x);
  if (x.rank() > 0 && builder.one_in(8)) {
    return builder.add("slice", {x, builder.constant(Property(1)), builder.constant(Property(9))});
  }
  const bool reverses = builder.one_in(4);
  const auto list = [&](std::initializer_list<int> choices) {
    return builder.indices(drawn_list(builder, axes.size(), choices));
  };
  const Term named = builder.one_in(4) ? Term() : builder.indices(axes);
  return reverses ? builder.add("slice", {x, list({-1, 2}), list({-99, 0}), named, list({-1, -2})})
                  : builder.add("slice", {x, list({0, 0, 1, -2}), list({99, 99, -1, 3}), named});
}

Term any_pad(Term x) {
  Builder& builder = *x.builder;
  const bool names_axes = builder.one_in(2);
  const Shape axes = names_axes ? some_axes(x) : axis_range(0, x.rank());
  const Terms inputs{x,
                     builder.indices(drawn_list(builder, 2 * axes.size(), {0, 0, 0, 0, 1, 2, -1})),
                     builder.one_in(2) ? builder.weights({}, x.dtype()) : Term(),
                     names_axes ? builder.indices(axes) : Term()};
  return builder.add(
      "pad", inputs,
      {{"mode", builder.one_of({"constant", "constant", "edge", "reflect", "wrap"})}});
}

Term any_resize(Term x) {
  Builder& builder = *x.builder;
  const bool names_axes = builder.one_in(2);
  const Shape axes = names_axes ? some_axes(x) : axis_range(0, x.rank());
  std::vector<float> scales(axes.size());
  std::ranges::generate(scales,
                        [&] { return builder.one_of({1.0F, 1.0F, 1.0F, 2.0F, 0.5F, 1.5F}); });
  const Properties properties{{"mode", builder.one_of({"nearest", "linear"})},
                              {"coordinates", builder.one_of({"half_pixel", "asymmetric"})},
                              {"axes", names_axes ? Property(axes) : Property()}};
  return builder.add("resize", {x, builder.weight(Tensor::of(scales))}, properties);
}

Term any_concat(Term x) {
  Builder& builder = *x.builder;
  const std::int64_t axis = any_axis(x);
  Extents extents = x.extents();
  if (x.rank() > 0) {
    const std::int64_t size = builder.size();
    extents[0][normalize_axis(axis, x.rank())] = extents[1][normalize_axis(axis, x.rank())] = size;
  }
  const Term other = builder.one_in(2) ? any_arithmetic(x) : builder.operand(extents, x.dtype());
  return builder.add("concat", builder.one_in(2) ? Terms{x, other} : Terms{other, x},
                     {{"axis", axis}});
}

Term any_split(Term x) {
  Builder& builder = *x.builder;
  const Terms parts = builder.add("split", {x}, {{"axis", any_axis(x)}, {"uneven", true}}, 2);
  const std::int64_t kept = builder.below(2);
  if (builder.one_in(2)) {
    builder.fetch(parts[1 - kept]);
  }
  return parts[kept];
}

/// A reshape by a list of unknown length leaves not even the rank known.
Term with_hidden_rank(Term x) {
  const Extents extents = x.extents();
  return x.builder->add("reshape",
                        {x, x.builder->feed_unsized({Property(extents[0]), Property(extents[1])})});
}

Term any_view(Term x) {
  Builder& builder = *x.builder;
  switch (builder.below(5)) {
    case 0:
      return x.apply("flatten", {{"axis", any_axis(x)}});
    case 1:
      return x.apply("unsqueeze", {{"axes", Shape{any_axis(x)}}});
    case 2:
      return builder.add("reshape", {x, x.apply("shape_of")});
    case 3:
      return x.apply("identity");
    default:
      return with_hidden_rank(x);
  }
}

Term any_repetition(Term x) {
  Builder& builder = *x.builder;
  switch (builder.below(3)) {
    case 0:
      return builder.add("gather", {x, builder.indices({0, -1, 0})}, {{"axis", x.rank() / 2}});
    case 1:
      return builder.add("tile", {x, builder.indices(drawn_list(builder, x.rank(), {1, 1, 2}))});
    default:
      return x + builder.add("broadcast", {builder.operand(builder.part_of(x.extents()), x.dtype()),
                                           x.apply("shape_of")});
  }
}

}  // namespace

Shape moving_axis(std::size_t rank, std::size_t from, std::size_t to) {
  Shape order = axis_range(0, rank);
  order.erase(from);
  order.insert(to, static_cast<std::int64_t>(from));
  return order;
}

Term transposed(Term x) {
  return permuted(x, x.builder->mutates() ? x.builder->permutation(x.rank())
                                          : moving_axis(x.rank(), x.rank() - 1, x.rank() - 2));
}

std::int64_t any_axis(Term x) {
  const auto rank = std::max<std::int64_t>(static_cast<std::int64_t>(x.rank()), 1);
  return x.builder->between(-rank, rank - 1);
}

Term replaced(Builder& builder, Term x, const Shape& shape, const Shape& fixed_axes) {
  if (x) {
    builder.fetch(x);
  }
  return builder.data(builder.varied(shape, fixed_axes));
}

Term fitted(Builder& builder, Term x, std::size_t rank, const Shape& fixed_axes) {
  if (!x || (x.rank() != rank && builder.one_in(2))) {
    Shape shape;
    while (shape.size() < rank) {
      shape.push_back(shape.size() + 3 < rank ? builder.between(1, 2) : builder.size());
    }
    return replaced(builder, x, shape, fixed_axes);
  }
  while (x.rank() != rank) {
    const Shape axes{any_axis(x)};
    x = x.rank() < rank ? x.apply("unsqueeze", {{"axes", axes}}) : reduced(x, "max", axes, false);
  }
  for (const std::int64_t axis : fixed_axes) {
    if (!is_fixed(x, axis)) {
      const std::int64_t size = std::min(x.dim(axis), x.samples()[1].dim(axis));
      x = builder.add("slice",
                      {x, builder.indices({0}), builder.indices({size}), builder.indices({axis})});
    }
  }
  return x;
}

Term fitted_from(Builder& builder, Term x, std::size_t least_rank, const Shape& fixed_axes) {
  const std::size_t drawn =
      std::max<std::size_t>(least_rank, builder.one_of({0, 1, 2, 2, 3, 3, 4, 4, 5}));
  return fitted(builder, x, x && x.rank() >= least_rank ? x.rank() : drawn, fixed_axes);
}

Term image_from(Builder& builder, Term x) {
  const std::size_t drawn = builder.one_of({3, 4, 4, 4, 4, 5});
  return fitted(builder, x, x && x.rank() >= 3 && x.rank() <= 5 ? x.rank() : drawn, {1});
}

Term filters(Term x, const Shape& shape, std::int64_t depth) {
  const double limit = std::sqrt(3 / std::max(static_cast<double>(depth), 3.0));
  return x.builder->weights(shape, x.dtype(), {-limit, limit});
}

Term projected(Term x, std::int64_t columns) {
  const std::int64_t depth = x.dim(-1);
  const bool transposes = x.builder->one_in(3);
  return product(x, filters(x, transposes ? Shape{columns, depth} : Shape{depth, columns}, depth),
                 transposes);
}

Term residual_for(Term x) {
  Builder& builder = *x.builder;
  Extents extents = x.extents();
  if (builder.mutates()) {
    extents = builder.part_of(extents);
  } else if (x.rank() > 0 && builder.mutates()) {
    // Only the second run broadcasts, one way or the other.
    std::int64_t& size = extents[1][builder.below(x.rank())];
    size = size == 1 ? 3 : 1;
  }
  return builder.input(extents, x.dtype());
}

Term along_axis(Term x, std::int64_t axis, Interval range) {
  Builder& builder = *x.builder;
  const std::size_t chosen = normalize_axis(builder.mutates() ? any_axis(x) : axis, x.rank());
  Shape shape = Shape::filled(x.rank() - chosen, 1);
  shape[0] = builder.one_in(8) ? 1 : x.samples()[0].dims()[chosen];
  for (std::int64_t more = builder.mutates() ? chosen + 1 : builder.below(chosen + 1); more > 0;
       --more) {
    shape.insert(0, 1);
  }
  return builder.weights(shape, x.dtype(), range);
}

Sliding any_window(Term image, bool may_be_huge) {
  constexpr std::int64_t huge = 1 << 21;
  Builder& builder = *image.builder;
  const std::size_t axes = image.rank() - 2;
  Sliding window{drawn_list(builder, axes, {1, 2, 3, 3}), {}};
  Shape strides = drawn_list(builder, axes, {1, 1, 1, 2, 2, 3});
  Shape pads = drawn_list(builder, 2 * axes, {0, 1, 1, 1, 2, 3});
  if (may_be_huge && builder.mutates()) {
    strides.back() = pads.back() = huge;
  }
  if (builder.one_in(2)) {
    window.properties.push_back({"pads", pads});
  } else {
    window.properties.push_back({"padding", builder.one_of({"same_upper", "same_lower", "valid"})});
  }
  if (strides.back() == huge || builder.one_in(2)) {
    window.properties.push_back({"strides", strides});
  }
  if (builder.one_in(5)) {
    window.properties.push_back({"dilations", drawn_list(builder, axes, {1, 2})});
  }
  return window;
}

Term convolved(Term image, std::int64_t outputs, std::int64_t groups, Sliding window) {
  Builder& builder = *image.builder;
  Shape shape{outputs, image.dim(1) / groups};
  shape.append(window.size);
  window.properties.push_back({"groups", groups});
  return builder.add("convolution",
                     {image, filters(image, shape, element_count(shape.slice(1, shape.size()))),
                      builder.one_in(2) ? builder.weights({outputs}, image.dtype()) : Term()},
                     window.properties);
}

Term convolved(Term image) {
  Builder& builder = *image.builder;
  const std::int64_t channels = std::max<std::int64_t>(image.dim(1), 1);
  const std::int64_t groups = builder.one_of<std::int64_t>({1, 1, 1, 2 - (channels % 2), channels});
  const std::int64_t outputs = groups > 1 ? groups * builder.one_of({1, 1, 2}) : builder.size();
  return convolved(image, outputs, groups, any_window(image));
}

Term pooled(Term image, const char* kind, Sliding window) {
  Builder& builder = *image.builder;
  window.properties.insert(window.properties.end(), {{"kind", kind},
                                                     {"window", window.size},
                                                     {"ceil_mode", builder.one_in(4)},
                                                     {"count_padding", builder.one_in(2)}});
  return image.apply("pool", window.properties);
}

Term any_arithmetic(Term x) {
  Builder& builder = *x.builder;
  switch (builder.below(8)) {
    case 0:
      return x.apply(builder.one_of({"abs", "neg", "relu"}));
    case 1:
      return x.apply(builder.one_of({"tanh", "sigmoid", "leakyrelu", "hardswish", "erf", "silu",
                                     "gelu", "gelu_tanh", "softplus", "elu", "softsign"}));
    case 2:
      return x.apply("relu", {{"cutoff", builder.one_of({-1.0, 0.5, 2.0})}});
    case 3:
      return builder.add("where", {builder.add("greater", {x, x.apply("neg")}), x, x * 0.25});
    case 4:
      return x + x.apply(builder.one_of({"abs", "identity"}));
    default: {
      const char* op = builder.one_of({"add", "sub", "mul", "div", "maximum", "minimum"});
      return builder.binary(op, x,
                            builder.operand(builder.part_of(x.extents()), x.dtype(), {0.5, 1.5}));
    }
  }
}

Term any_layout_op(Term x) {
  return x.builder->one_of({any_arithmetic, any_arithmetic, any_reduction, any_slice, any_pad,
                            any_resize, any_concat, any_split})(x);
}

Term any_op(Term x) {
  Builder& builder = *x.builder;
  switch (builder.below(10)) {
    case 0:
      return permuted(x, builder.permutation(x.rank()));
    case 1:
    case 2:
      return any_view(x);
    case 3:
      return any_repetition(x);
    case 4: {
      const DType other = x.dtype() == DType::float32 ? DType::float64 : DType::float32;
      return is_half(x.dtype())
                 ? x
                 : x.apply("cast", {{"to", other}}).apply("cast", {{"to", x.dtype()}});
    }
    default:
      return any_layout_op(x);
  }
}

}  // namespace opdock::test
