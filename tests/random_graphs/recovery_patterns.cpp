// The arithmetic from which the passes recover activations, norms and attention.
#include <limits>
#include <numbers>

#include "pattern.hpp"

namespace opdock::test {
namespace {

/// x or, as a near miss, something else of its shape.
Term same_or_other(Term x) { return x.builder->mutates() ? x.apply("abs") : x; }

Term scaled_by(Term x, double factor) {
  return x.builder->inner(x.builder->one_in(2) ? x * factor : x / (1 / factor));
}

Term halved_product(Term x, Term gate) {
  const Term own = same_or_other(x);
  switch (x.builder->below(3)) {
    case 0:
      return scaled_by(own * gate, 0.5);
    case 1:
      return scaled_by(own, 0.5) * gate;
    default:
      return own * scaled_by(gate, 0.5);
  }
}

Term written_gelu(Builder& builder, Term x) {
  x = fitted_from(builder, x, 0);
  const double slope = 1 / std::numbers::sqrt2;
  if (builder.one_in(3)) {
    const Term mirrored =
        builder.one_in(2) ? scaled_by(x.apply("neg"), slope) : scaled_by(x, -slope);
    return halved_product(x, mirrored.apply(builder.exact_or("erfc", {"erf"})));
  }
  return halved_product(x,
                        scaled_by(x, slope).apply(builder.exact_or("erf", {"erfc", "tanh"})) + 1);
}

Term written_tanh_gelu(Builder& builder, Term x) {
  x = fitted_from(builder, x, 0);
  const Term cube = builder.one_in(2) ? builder.binary("power", x, builder.number(x, 3))
                                      : x * (x * same_or_other(x));
  const Term polynomial = builder.inner(x + (cube * 0.044715));
  const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return halved_product(x, (polynomial * slope).apply(builder.exact_or("tanh", {"erf"})) + 1);
}

Term written_silu(Builder& builder, Term x) {
  x = fitted_from(builder, x, 0);
  return x * builder.inner(same_or_other(x).apply(builder.exact_or("sigmoid", {"tanh"})));
}

Term mean_over(Term x, const Shape& axes) {
  Builder& builder = *x.builder;
  const char* kind = builder.exact_or("mean", {"max"});
  const Shape own = builder.mutates() ? Shape{any_axis(x)} : axes;
  return builder.inner(reduced(x, kind, own, !builder.mutates()));
}

Term written_variance(Term x, Term deviation, const Shape& axes) {
  Builder& builder = *x.builder;
  const Term term = builder.one_in(4) ? x : deviation;
  const Term mean_square = mean_over(
      builder.one_in(2) ? term * term : builder.binary("power", term, builder.number(x, 2)), axes);
  if (term.index != x.index && !builder.one_in(4)) {
    return mean_square;
  }
  const Term mean = mean_over(term, axes);
  const Term difference = mean_square - (mean * mean);
  return builder.one_in(2) ? builder.binary("maximum", difference, builder.number(x, 0))
                           : difference;
}

Term written_layer_norm(Builder& builder, Term x) {
  x = fitted_from(builder, x, 2, {-1});
  const auto rank = static_cast<std::int64_t>(x.rank());
  const Shape axes = builder.mutates() ? builder.one_of<Shape>({{-2}, {0, -1}, {0}})
                                       : builder.one_of<Shape>({{-1}, {rank - 1}, {-1, rank - 2}});
  const Term mean = mean_over(x, axes);
  const Term deviation = builder.inner(same_or_other(x) - mean);
  const Term spread = builder.inner((written_variance(x, deviation, axes) + 0.1).apply("sqrt"));
  if (builder.one_in(3)) {
    return deviation / spread;
  }
  const Term inverse = spread.apply("reciprocal");
  const Term factor = builder.one_in(2) ? inverse * along_axis(x, -1, {0.5, 1.5}) : inverse;
  if (builder.one_in(2)) {
    return deviation * factor;
  }
  const Term bias = along_axis(x, -1, {});
  const Term shift =
      builder.one_in(2) ? bias - (mean * factor) : (mean.apply("neg") * factor) + bias;
  return (x * factor) + shift;
}

Term affine_after_norm(Builder& builder, Term x) {
  x = fitted_from(builder, x, 2, {-1});
  Term y = x.apply("layer_norm", {{"axis", builder.exact_or(-1, {-2, 0})}, {"epsilon", 0.1}});
  const bool shifts_first = builder.mutates();
  for (const char* op : {shifts_first ? "add" : "mul", shifts_first ? "mul" : "add"}) {
    const Term parameter = along_axis(y, -1, {});
    y = builder.binary(op, builder.inner(y), parameter);
  }
  return y;
}

Term attention_mask(Term scores) {
  Builder& builder = *scores.builder;
  Extents extents = builder.part_of(scores.extents());
  if (builder.mutates()) {
    extents = scores.extents();
    extents[0].insert(0, 2);
    extents[1].insert(0, 2);
  }
  const Term mask = builder.input(extents, scores.dtype());
  for (const Tensor& sample : mask.samples()) {
    for (std::int64_t index = 0; sample.dtype() == DType::float32 && index < sample.size();
         ++index) {
      sample.data<float>()[index] -= builder.one_in(6) ? std::numeric_limits<float>::infinity() : 0;
    }
  }
  return mask;
}

Term attention_scores(Term q, Term k) {
  Builder& builder = *q.builder;
  q = builder.one_in(3) ? scaled_by(q, 0.5) : q;
  k = builder.one_in(3) ? scaled_by(k, 0.75) : k;
  const bool transpose_a = builder.mutates();
  const std::int64_t form = builder.below(3);
  Term scores = form == 0
                    ? product(q, k, true, transpose_a)
                    : (form == 1 ? product(q, transposed(k), false, transpose_a)
                                 : transposed(builder.inner(product(k, q, true, transpose_a))));
  const double scale = builder.one_of({0.25, -0.25});
  scores = builder.one_in(2) ? scaled_by(builder.inner(scores), scale) : scores;
  if (builder.one_in(2)) {
    const char* op = builder.exact_or("add", {"minimum"});
    scores = builder.binary(op, scores, attention_mask(builder.inner(scores)));
  }
  return builder.inner(scores);
}

Term written_attention(Builder& builder, Term x) {
  x = fitted_from(builder, x, 2);
  const bool has_heads = x.rank() > 2 && builder.one_in(2);
  const Shape heads = builder.one_in(4)
                          ? builder.permutation(x.rank())
                          : moving_axis(x.rank(), x.rank() - 2, has_heads ? x.rank() - 3 : 0);
  const auto split = [&](Term y) { return has_heads ? permuted(y, heads) : y; };
  Extents memory = x.extents();
  const std::size_t keys_axis = has_heads ? heads[x.rank() - 2] : x.rank() - 2;
  const Extents keys = builder.varied({builder.one_in(2) ? x.dim(-1) : builder.size()});
  const bool shares_keys = x.rank() > 2 && builder.one_in(5);
  for (std::size_t run = 0; run < run_count; ++run) {
    memory[run][has_heads ? heads[0] : 0] = shares_keys ? 1 : memory[run][has_heads ? heads[0] : 0];
    memory[run][keys_axis] = keys[run][0];
  }
  const bool attends_itself = builder.one_in(3);
  const Term q = split(x);
  const Term k = split(attends_itself ? x : builder.operand(memory, x.dtype()));
  const Term v = attends_itself || builder.one_in(3) ? k : split(builder.input(memory, x.dtype()));
  Term weights = attention_scores(q, k).apply("softmax", {{"axis", builder.exact_or(-1, {-2, 0})}});
  if (builder.one_in(3)) {
    const Term is_nan = builder.add(builder.exact_or("not_equal", {"equal"}), {weights, weights});
    weights = builder.add("where", {is_nan, builder.number(weights, 0), builder.inner(weights)});
  }
  builder.inner(weights);
  return split(builder.inner(product(weights, v, builder.mutates())));
}

/// Every axis has one size, so that a wrong order of them is still valid.
Term keys_first_attention(Builder& builder, Term x) {
  const std::int64_t size = builder.between(2, 4);
  const Term q = replaced(builder, x, {size, size, size}, {0, 1, 2});
  const Term k = builder.input(q.extents(), q.dtype());
  const Shape order = builder.exact_or<Shape>({0, 2, 1}, {{1, 0, 2}, {2, 1, 0}, {1, 2, 0}});
  const Shape unit = Shape::filled(builder.exact_or(0, {4}), 1);
  const Term scale = builder.constant(Tensor::of(unit, std::vector{2.0}).cast(q.dtype()));
  const Term scores = builder.add("mul", {permuted(product(k, q, true), order), scale});
  return product(scores.apply("softmax", {{"axis", -1}}), k);
}

}  // namespace

std::vector<Pattern> recovery_patterns() {
  return {
      {"gelu", written_gelu, leaves_one("gelu")},
      {"gelu_tanh", written_tanh_gelu, leaves_one("gelu_tanh")},
      {"silu", written_silu, leaves_one("silu")},
      {"layer_norm", written_layer_norm, leaves_one("layer_norm"), 3},
      {"scale and bias of a norm", affine_after_norm, removes({"mul", "add"})},
      {"attention", written_attention, {Side::optimized_backend, {"cpu:attention"}, 1}, 6},
      {"keys-first attention",
       keys_first_attention,
       {Side::optimized_backend, {"cpu:attention"}, 1}},
  };
}

}  // namespace opdock::test
