// The arithmetic from which the passes recover activations, norms and attention.
#include <limits>
#include <numbers>

#include "motif.hpp"

namespace opdock::test {
namespace {

/// x or, as a near miss, something else of its shape.
Term same_or_other(Term x) { return x.draft->turns() ? x.apply("abs") : x; }

Term scaled_by(Term x, double factor) {
  return x.draft->inner(x.draft->one_in(2) ? x * factor : x / (1 / factor));
}

Term halved_product(Term x, Term gate) {
  const Term own = same_or_other(x);
  switch (x.draft->below(3)) {
    case 0:
      return scaled_by(own * gate, 0.5);
    case 1:
      return scaled_by(own, 0.5) * gate;
    default:
      return own * scaled_by(gate, 0.5);
  }
}

Term written_gelu(Draft& draft, Term x) {
  x = fitted_from(draft, x, 0);
  const double slope = 1 / std::numbers::sqrt2;
  if (draft.one_in(3)) {
    const Term mirrored = draft.one_in(2) ? scaled_by(x.apply("neg"), slope) : scaled_by(x, -slope);
    return halved_product(x, mirrored.apply(draft.exact_or("erfc", {"erf"})));
  }
  return halved_product(x, scaled_by(x, slope).apply(draft.exact_or("erf", {"erfc", "tanh"})) + 1);
}

Term written_tanh_gelu(Draft& draft, Term x) {
  x = fitted_from(draft, x, 0);
  const Term cube =
      draft.one_in(2) ? draft.binary("power", x, draft.number(x, 3)) : x * (x * same_or_other(x));
  const Term polynomial = draft.inner(x + (cube * 0.044715));
  const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return halved_product(x, (polynomial * slope).apply(draft.exact_or("tanh", {"erf"})) + 1);
}

Term written_silu(Draft& draft, Term x) {
  x = fitted_from(draft, x, 0);
  return x * draft.inner(same_or_other(x).apply(draft.exact_or("sigmoid", {"tanh"})));
}

Term mean_over(Term x, const Shape& axes) {
  Draft& draft = *x.draft;
  const char* kind = draft.exact_or("mean", {"max"});
  const Shape own = draft.turns() ? Shape{any_axis(x)} : axes;
  return draft.inner(reduced(x, kind, own, !draft.turns()));
}

Term written_variance(Term x, Term deviation, const Shape& axes) {
  Draft& draft = *x.draft;
  const Term term = draft.one_in(4) ? x : deviation;
  const Term mean_square = mean_over(
      draft.one_in(2) ? term * term : draft.binary("power", term, draft.number(x, 2)), axes);
  if (term.index != x.index && !draft.one_in(4)) {
    return mean_square;
  }
  const Term mean = mean_over(term, axes);
  const Term difference = mean_square - (mean * mean);
  return draft.one_in(2) ? draft.binary("maximum", difference, draft.number(x, 0)) : difference;
}

Term written_layer_norm(Draft& draft, Term x) {
  x = fitted_from(draft, x, 2, {-1});
  const auto rank = static_cast<std::int64_t>(x.rank());
  const Shape axes = draft.turns() ? draft.one_of<Shape>({{-2}, {0, -1}, {0}})
                                   : draft.one_of<Shape>({{-1}, {rank - 1}, {-1, rank - 2}});
  const Term mean = mean_over(x, axes);
  const Term deviation = draft.inner(same_or_other(x) - mean);
  const Term spread = draft.inner((written_variance(x, deviation, axes) + 0.1).apply("sqrt"));
  if (draft.one_in(3)) {
    return deviation / spread;
  }
  const Term inverse = spread.apply("reciprocal");
  const Term factor = draft.one_in(2) ? inverse * along_axis(x, -1, {0.5, 1.5}) : inverse;
  if (draft.one_in(2)) {
    return deviation * factor;
  }
  const Term bias = along_axis(x, -1, {});
  const Term shift = draft.one_in(2) ? bias - (mean * factor) : (mean.apply("neg") * factor) + bias;
  return (x * factor) + shift;
}

Term affine_after_norm(Draft& draft, Term x) {
  x = fitted_from(draft, x, 2, {-1});
  Term y = x.apply("layer_norm", {{"axis", draft.exact_or(-1, {-2, 0})}, {"epsilon", 0.1}});
  const bool shifts_first = draft.turns();
  for (const char* op : {shifts_first ? "add" : "mul", shifts_first ? "mul" : "add"}) {
    const Term parameter = along_axis(y, -1, {});
    y = draft.binary(op, draft.inner(y), parameter);
  }
  return y;
}

Term attention_mask(Term scores) {
  Draft& draft = *scores.draft;
  Extents extents = draft.part_of(scores.extents());
  if (draft.turns()) {
    extents = scores.extents();
    extents[0].insert(0, 2);
    extents[1].insert(0, 2);
  }
  const Term mask = draft.input(extents, scores.dtype());
  for (const Tensor& sample : mask.samples()) {
    for (std::int64_t index = 0; sample.dtype() == DType::float32 && index < sample.size();
         ++index) {
      sample.data<float>()[index] -= draft.one_in(6) ? std::numeric_limits<float>::infinity() : 0;
    }
  }
  return mask;
}

Term attention_scores(Term q, Term k) {
  Draft& draft = *q.draft;
  q = draft.one_in(3) ? scaled_by(q, 0.5) : q;
  k = draft.one_in(3) ? scaled_by(k, 0.75) : k;
  const bool transpose_a = draft.turns();
  const std::int64_t form = draft.below(3);
  Term scores = form == 0 ? product(q, k, true, transpose_a)
                          : (form == 1 ? product(q, transposed(k), false, transpose_a)
                                       : transposed(draft.inner(product(k, q, true, transpose_a))));
  const double scale = draft.one_of({0.25, -0.25});
  scores = draft.one_in(2) ? scaled_by(draft.inner(scores), scale) : scores;
  if (draft.one_in(2)) {
    const char* op = draft.exact_or("add", {"minimum"});
    scores = draft.binary(op, scores, attention_mask(draft.inner(scores)));
  }
  return draft.inner(scores);
}

Term written_attention(Draft& draft, Term x) {
  x = fitted_from(draft, x, 2);
  const bool has_heads = x.rank() > 2 && draft.one_in(2);
  const Shape heads = draft.one_in(4)
                          ? draft.permutation(x.rank())
                          : moving_axis(x.rank(), x.rank() - 2, has_heads ? x.rank() - 3 : 0);
  const auto split = [&](Term y) { return has_heads ? permuted(y, heads) : y; };
  Extents memory = x.extents();
  const std::size_t keys_axis = has_heads ? heads[x.rank() - 2] : x.rank() - 2;
  const Extents keys = draft.varied({draft.one_in(2) ? x.dim(-1) : draft.size()});
  const bool shares_keys = x.rank() > 2 && draft.one_in(5);
  for (std::size_t run = 0; run < run_count; ++run) {
    memory[run][has_heads ? heads[0] : 0] = shares_keys ? 1 : memory[run][has_heads ? heads[0] : 0];
    memory[run][keys_axis] = keys[run][0];
  }
  const bool attends_itself = draft.one_in(3);
  const Term q = split(x);
  const Term k = split(attends_itself ? x : draft.operand(memory, x.dtype()));
  const Term v = attends_itself || draft.one_in(3) ? k : split(draft.input(memory, x.dtype()));
  Term weights = attention_scores(q, k).apply("softmax", {{"axis", draft.exact_or(-1, {-2, 0})}});
  if (draft.one_in(3)) {
    const Term is_nan = draft.add(draft.exact_or("not_equal", {"equal"}), {weights, weights});
    weights = draft.add("where", {is_nan, draft.number(weights, 0), draft.inner(weights)});
  }
  draft.inner(weights);
  return split(draft.inner(product(weights, v, draft.turns())));
}

/// Every axis has one size, so that a wrong order of them is still valid.
Term keys_first_attention(Draft& draft, Term x) {
  const std::int64_t size = draft.between(2, 4);
  const Term q = replaced(draft, x, {size, size, size}, {0, 1, 2});
  const Term k = draft.input(q.extents(), q.dtype());
  const Shape order = draft.exact_or<Shape>({0, 2, 1}, {{1, 0, 2}, {2, 1, 0}, {1, 2, 0}});
  const Shape unit = Shape::filled(draft.exact_or(0, {4}), 1);
  const Term scale = draft.constant(Tensor::of(unit, std::vector{2.0}).cast(q.dtype()));
  const Term scores = draft.add("mul", {permuted(product(k, q, true), order), scale});
  return product(scores.apply("softmax", {{"axis", -1}}), k);
}

}  // namespace

std::vector<Motif> recovery_motifs() {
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
