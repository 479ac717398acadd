// What plugins/passes looks for.
#include <limits>
#include <numbers>

#include "common/sizes.hpp"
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
  Shape axes = draft.turns() ? draft.permutation(x.rank()) : ops::axis_range(0, x.rank());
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

Term flattened_product(Draft& draft, Term x) {
  const std::size_t rank = draft.between(3, 4);
  x = fitted(draft, x, rank, {-1, -2});
  const bool takes_two = draft.one_in(3);
  const std::int64_t depth = x.dim(-1) * (takes_two ? x.dim(-2) : 1);
  const std::int64_t columns = draft.one_in(2) ? depth : draft.size();
  const Term rows = draft.inner(x.apply("reshape", {{"shape", Shape{-1, depth}}}));
  const Term weights = filters(x, {depth, columns}, depth);
  const Term flat = draft.inner(product(rows, weights, draft.turns()));
  const std::size_t kept = rank - (takes_two ? 2 : 1);
  Shape axes = draft.turns() ? draft.permutation(kept) : ops::axis_range(0, kept);
  axes.push_back(-1);
  const Term y = reshaped_by(flat, x, axes, draft.exact_or<std::int64_t>(columns, {-1}));
  return draft.one_in(2) ? y + along_axis(draft.inner(y), -1, {}) : y;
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
  const auto removes = [](std::vector<std::string> steps) {
    return Sign{Side::optimized_reference, std::move(steps), 0};
  };
  const auto leaves_one = [](const char* step) {
    return Sign{Side::optimized_reference, {step}, 1};
  };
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
      {"gelu", written_gelu, leaves_one("gelu")},
      {"gelu_tanh", written_tanh_gelu, leaves_one("gelu_tanh")},
      {"silu", written_silu, leaves_one("silu")},
      {"layer_norm", written_layer_norm, leaves_one("layer_norm"), 3},
      {"scale and bias of a norm", affine_after_norm, removes({"mul", "add"})},
      {"flattened_products", flattened_product, removes({"reshape"}), 2},
      {"attention", written_attention, {Side::optimized_backend, {"cpu:attention"}, 1}, 6},
      {"padded convolution", padded_convolution, removes({"pad"})},
      {"padded pool", padded_pool, removes({"pad"}), 2},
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
