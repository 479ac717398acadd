// What the passes that skip unread positions and padding look for.
#include <limits>

#include "pattern.hpp"

namespace opdock::test {
namespace {

Term position_taken(Term x, std::int64_t axis) {
  Builder& builder = *x.builder;
  const Term index = builder.weight(Tensor::of(builder.one_of<std::int64_t>({0, 0, -1, 1})));
  return builder.add("gather", {x, index}, {{"axis", axis}});
}

Term one_row(Builder& builder, Term x) {
  x = fitted_from(builder, x, 2, {-1});
  Term y = builder.inner(projected(x, x.dim(-1)));
  y = y + residual_for(y);
  for (std::int64_t left = builder.below(3); left > 0; --left) {
    y = builder.inner(builder.one_in(2) ? any_arithmetic(y) : any_op(y));
  }
  if (builder.mutates()) {
    return builder.add("slice", {y, builder.indices({-1}), builder.indices({999}),
                                 builder.indices({any_axis(y)})});
  }
  return position_taken(y, builder.mutates() ? any_axis(y) : -2);
}

/// Ones and zeros, [batch, length].
Term padding_mask(Builder& builder, const Extents& extents) {
  const bool is_shared = builder.mutates();
  const bool may_hide_all = builder.mutates();
  Samples samples;
  for (std::size_t run = 0; run < run_count; ++run) {
    const std::int64_t length = extents[run][1];
    samples[run] = Tensor(DType::float32, {is_shared ? 1 : extents[run][0], length});
    for (std::int64_t index = 0; index < samples[run].size(); ++index) {
      const bool is_real = builder.one_in(3) || (!may_hide_all && index % length == length / 2);
      samples[run].data<float>()[index] = is_real ? 1 : 0;
    }
  }
  return builder.feed(samples);
}

Term with_axes(Term x, const Shape& axes) { return x.apply("unsqueeze", {{"axes", axes}}); }

Term attended_under(Term x, Term additive_mask) {
  Builder& builder = *x.builder;
  const auto heads = [&] {
    const Term wide = builder.inner(projected(x, 4));
    const Term split = wide.apply("reshape", {{"shape", Shape{0, 0, 2, 2}}, {"copy_zeros", true}});
    return permuted(split, {0, 2, 1, 3});
  };
  const Terms operands{heads(), heads(), heads(), builder.mutates() ? Term() : additive_mask};
  const Term mixed = builder.add("attention", operands, {{"drop_nans", builder.one_in(3)}});
  const Term joined = permuted(mixed, {0, 2, 1, 3})
                          .apply("reshape", {{"shape", Shape{0, 0, 4}}, {"copy_zeros", true}});
  return projected(joined, x.dim(-1)) + x;
}

Term padded_layers(Builder& builder, Term x) {
  x = fitted(builder, x, 3, {-1});
  const Term mask = padding_mask(builder, x.extents());
  const Term is_real = builder.add("greater", {mask, builder.constant(Tensor::of(0.0F))});
  const float penalty = builder.exact_or(std::numeric_limits<float>::lowest(),
                                         {-std::numeric_limits<float>::infinity(), -2.0F});
  const auto number = [&](float value) {
    return builder.constant(Tensor::of(value).cast(x.dtype()));
  };
  const Term additive =
      builder.add("where", {with_axes(is_real, {1, 2}), number(0), number(penalty)});
  for (std::int64_t left = builder.between(1, 2); left > 0; --left) {
    x = builder.inner(attended_under(x, additive));
    x = builder.mutates() ? any_op(x) : any_arithmetic(x);
  }
  if (builder.one_in(2)) {
    return position_taken(attended_under(x, additive), builder.exact_or(1, {0, 2}));
  }
  const Term weights =
      with_axes(mask, {builder.exact_or(2, {1})}).apply("cast", {{"to", x.dtype()}});
  return reduced(builder.inner(x * weights), "sum", {builder.exact_or(1, {0, 2})});
}

}  // namespace

std::vector<Pattern> skipping_patterns() {
  return {{"gather_hoisting", one_row, leaves_one("squeeze"), 2},
          {"token_packing", padded_layers, leaves_one("token_layout"), 3}};
}

}  // namespace opdock::test
