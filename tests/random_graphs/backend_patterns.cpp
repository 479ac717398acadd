// What the backends claim and fuse. The expected steps are the cpu backend's.
#include "pattern.hpp"

namespace opdock::test {
namespace {

/// Any of a residual sum, the two ends of a clamp and a function, but at least one.
Term with_epilogue(Term y) {
  Builder& builder = *y.builder;
  const std::int64_t chosen = builder.between(1, 15);
  if (chosen % 2 == 1) {
    const char* op = builder.exact_or("add", {"sub", "mul"});
    y = builder.binary(op, y, residual_for(builder.inner(y)));
  }
  const bool is_reordered = builder.mutates();
  if (chosen / 2 % 2 == 1) {
    y = builder.one_in(2)
            ? builder.inner(y).apply("relu", {{"cutoff", builder.one_of({0.0, 0.0, -0.5})}})
            : builder.binary(is_reordered ? "minimum" : "maximum", y, builder.number(y, 0));
  }
  if (chosen / 4 % 2 == 1) {
    y = builder.binary(is_reordered ? "maximum" : "minimum", y,
                       builder.number(builder.inner(y), 0.5));
  }
  if (chosen / 8 == 1) {
    y = builder.inner(y).apply(
        builder.one_of({"tanh", "sigmoid", "silu", "gelu", "gelu_tanh", "hardswish", "leakyrelu"}));
  }
  return y;
}

Term fused_convolution(Builder& builder, Term x) {
  x = image_from(builder, x);
  if (!builder.one_in(5)) {
    return with_epilogue(convolved(x));
  }
  // Two layers meet in one sum.
  const Sliding window = any_window(x);
  const std::int64_t outputs = builder.size();
  const Term first = convolved(x, outputs, 1, window);
  return with_epilogue(first +
                       convolved(x, builder.exact_or<std::int64_t>(outputs, {1}), 1, window));
}

Term fused_linear(Builder& builder, Term x) {
  x = builder.one_in(12) ? replaced(builder, x, {builder.between(120, 140), builder.size()}, {1})
                         : fitted_from(builder, x, 1, {-1});
  const Term y = projected(x, builder.one_in(8) ? builder.between(60, 70) : builder.size());
  return with_epilogue(builder.one_in(2) ? y + along_axis(builder.inner(y), -1, {}) : y);
}

/// The same weights serve twice, the second time perhaps transposed.
Term shared_weights(Builder& builder, Term x) {
  x = fitted_from(builder, x, 1, {-1});
  const Term weights = filters(x, {x.dim(-1), x.dim(-1)}, x.dim(-1));
  const Term y = product(x, weights).apply("tanh");
  return builder.one_in(2) ? product(y, weights, builder.one_in(2))
                           : product(y, transposed(weights));
}

Sliding depthwise_window(Builder& builder) {
  return {{builder.one_of({1, 3, 3}), builder.exact_or(builder.one_of({3, 3, 5, 7}), {2, 1})},
          {{"padding", builder.one_of({"same_upper", "same_lower"})},
           {"strides", Shape{builder.between(1, 2),
                             builder.exact_or(builder.between(1, 2), {std::int64_t{3}})}},
           {"dilations", Shape{builder.between(1, 2), builder.exact_or(1, {2})}}}};
}

Term depthwise(Term x) {
  Builder& builder = *x.builder;
  const std::int64_t channels = std::max<std::int64_t>(x.dim(1), 1);
  const std::int64_t outputs = builder.exact_or(channels, {2 * channels});
  return convolved(x, outputs, channels,
                   builder.one_in(4) ? any_window(x) : depthwise_window(builder));
}

Term expanded_depthwise(Builder& builder, Term x) {
  x = fitted(builder, x, 4, {1});
  const std::int64_t channels = builder.one_of({2, 5, 17, 66});
  const Term wide =
      convolved(x, channels, 1, builder.one_in(3) ? any_window(x) : Sliding{{1, 1}, {}});
  const Term y =
      depthwise(builder.inner(builder.one_in(4) ? with_epilogue(wide) : wide.apply("relu")));
  return builder.one_in(2) ? with_epilogue(y) : y;
}

/// Winograd's algorithm needs a large image, unless its size is a symbol. It reads the parts of a
/// concatenation where they lie.
Term winograd_of_parts(Builder& builder, Term x) {
  const bool takes_small_tiles = builder.one_in(12);
  const bool is_large = builder.one_in(3);
  const Shape shape{1, 2, is_large ? 12 : builder.size(),
                    is_large ? builder.between(12, 14) : builder.size()};
  x = replaced(builder, x, shape, {1});
  const Sliding point{{1, 1}, {}};
  const Terms parts{convolved(x, builder.exact_or(takes_small_tiles ? 48 : 16, {17}), 1, point),
                    convolved(x, builder.one_of({1, 2}), 1, point)};
  const Term joined = builder.inner(builder.add("concat", parts, {{"axis", 1}}));
  const Properties properties{{"pads", Shape{1, builder.between(1, 2), 1, 1}},
                              {"strides", Shape{1, builder.exact_or(1, {2})}}};
  const Shape filter_shape{takes_small_tiles ? 48 : builder.between(16, 18), joined.dim(1), 3, 3};
  const Interval range{-0.1, 0.1};
  const Term weights = takes_small_tiles
                           ? builder.input({filter_shape, filter_shape}, x.dtype(), range)
                           : builder.weights(filter_shape, x.dtype(), range);
  const Term y = builder.add("convolution", {joined, weights}, properties);
  return builder.one_in(2) ? with_epilogue(y) : y;
}

/// A concatenation, and then a gate or a batch norm, before a 1x1 convolution.
Term fused_prologue(Builder& builder, Term x) {
  const Sliding point{{1, 1}, {}};
  x = builder.one_in(6) ? replaced(builder, x, {2, 3, 10, builder.between(10, 12)}, {1})
                        : fitted(builder, x, 4, {1});
  const Term first = convolved(x, builder.size(), 1, point);
  Term y = builder.inner(
      builder.add("concat", {first, convolved(x, builder.size(), 1, point)}, {{"axis", 1}}));
  if (builder.one_in(3)) {
    y = y * reduced(convolved(x, y.dim(1), 1, point), "max", builder.exact_or(Shape{2, 3}, {{2}}));
  } else if (builder.one_in(2)) {
    y = builder.inner(builder.inner(y - along_axis(y, 1, {})) * along_axis(y, 1, {}));
    y = builder.inner(y + along_axis(y, 1, {})).apply("relu");
  }
  return convolved(builder.inner(y), builder.size(), 1, builder.mutates() ? any_window(y) : point);
}

Term sibling_linears(Builder& builder, Term x) {
  x = fitted_from(builder, x, 1, {-1}).apply("abs");
  const std::int64_t columns = builder.size();
  const Term first = builder.inner(projected(x, columns));
  builder.fetch(projected(x, builder.size()).apply("tanh"));
  return builder.binary(builder.exact_or("mul", {"add"}), first, projected(x, columns));
}

Term fused_transposed_convolution(Builder& builder, Term x) {
  x = image_from(builder, x);
  const std::int64_t groups = builder.one_in(3) ? std::max<std::int64_t>(x.dim(1), 1) : 1;
  Sliding window = any_window(x, false);
  Shape shape{x.dim(1), groups > 1 ? builder.between(1, 2) : builder.size()};
  shape.append(window.size);
  window.properties.push_back({"groups", groups});
  if (builder.one_in(4)) {
    window.properties.push_back({"output_padding", Shape::filled(x.rank() - 2, 1)});
  }
  const Terms inputs{x, filters(x, shape, x.dim(1) * element_count(window.size)),
                     builder.one_in(2) ? builder.weights({shape[1] * groups}, x.dtype()) : Term()};
  return with_epilogue(builder.add("transposed_convolution", inputs, window.properties));
}

Term any_pool(Builder& builder, Term x) {
  x = image_from(builder, x);
  const char* kind = builder.one_of({"max", "average"});
  return pooled(x, kind, any_window(x));
}

/// A feature map becomes tokens, and those a feature map again.
Term reshaped_between_permutes(Builder& builder, Term x) {
  const Term image = convolved(fitted(builder, x, 4, {1, 2, 3}), 3, 1, Sliding{{1, 1}, {}});
  const Shape dims{0, 3, image.dim(3), image.dim(2)};
  const Term flat =
      image.apply("reshape", {{"shape", Shape{0, 3, dims[2] * dims[3]}}, {"copy_zeros", true}});
  const Term tokens = builder.inner(permuted(builder.inner(flat), {0, 2, 1})).apply("softmax");
  const Term back = builder.mutates() ? tokens : builder.inner(permuted(tokens, {0, 2, 1}));
  return any_pool(builder,
                  builder.inner(back.apply("reshape", {{"shape", dims}, {"copy_zeros", true}})));
}

/// Only the permute into the first layer and that out of the last should be left.
Term carried_layout(Builder& builder, Term x) {
  Term y = convolved(image_from(builder, x));
  for (std::int64_t left = builder.between(1, 3); left > 0; --left) {
    y = any_layout_op(builder.inner(y));
  }
  return any_pool(builder, y);
}

Term weight_gradient(Builder& builder, Term x) {
  x = image_from(builder, x);
  const std::int64_t groups = builder.one_in(3) ? std::max<std::int64_t>(x.dim(1), 1) : 1;
  Sliding window = any_window(x, false);
  const Term y = convolved(x, groups * builder.between(1, 2), groups, window);
  window.properties.insert(window.properties.end(), {{"groups", groups}, {"window", window.size}});
  return builder.add("convolution_weight_gradient",
                     {x, builder.input(y.extents(), x.dtype(), {-0.2, 0.2})}, window.properties);
}

/// Rounding must not choose the maximum, so its input is new.
Term max_pool_gradient(Builder& builder, Term x) {
  x = replaced(builder, x, {builder.between(1, 2), builder.size(), builder.size(), builder.size()},
               {});
  x = builder.one_in(2) ? x.apply("relu") : x;
  Sliding window = any_window(x, false);
  window.properties.insert(window.properties.end(),
                           {{"window", window.size}, {"ceil_mode", builder.one_in(3)}});
  const Extents pooled_extents = x.apply("pool", window.properties).extents();
  return builder.add("max_pool_gradient", {x, builder.input(pooled_extents, x.dtype())},
                     window.properties);
}

Term elementwise_chain(Builder& builder, Term x) {
  x = fitted_from(builder, x, 0);
  Terms made{x};
  for (std::int64_t left = builder.one_in(20) ? 30 : builder.between(2, 5); left > 0; --left) {
    const Term last = builder.inner(made.back());
    const Term earlier = made[builder.below(made.size())];
    made.push_back(builder.one_in(4) ? builder.binary("minimum", last, earlier)
                                     : any_arithmetic(last));
  }
  return made.back();
}

Term product_of_inputs(Builder& builder, Term x) {
  x = fitted_from(builder, x, 1);
  const bool transpose_a = x.rank() > 1 && builder.one_in(3);
  const bool transpose_b = builder.one_in(3);
  const Extents own = x.extents();
  const std::size_t stacked = std::max<std::size_t>(x.rank(), 2) - 2;
  Extents other = builder.part_of({own[0].slice(0, stacked), own[1].slice(0, stacked)});
  const Extents columns = builder.varied({builder.one_in(20) ? 300 : builder.size()});
  const bool is_vector = other[0].empty() && builder.one_in(5);
  for (std::size_t run = 0; run < run_count; ++run) {
    other[run].push_back(x.samples()[run].dim(transpose_a ? -2 : -1));
    if (!is_vector) {
      other[run].insert(other[run].size() - (transpose_b ? 1 : 0), columns[run][0]);
    }
  }
  const Term y = product(x, builder.input(other, x.dtype(), {-0.5, 0.5}), transpose_b, transpose_a);
  return builder.one_in(3) ? with_epilogue(y) : y;
}

Term transposed_product(Builder& builder, Term x) {
  x = fitted(builder, x, builder.exact_or(2, {3}));
  const bool transpose_a = builder.one_in(2);
  const Term other = builder.input(x.extents(), x.dtype(), {-0.5, 0.5});
  const bool transpose_b = builder.mutates() == transpose_a;
  return transposed(builder.inner(product(x, other, transpose_b, transpose_a)));
}

Term permute_of_ones(Builder& builder, Term x) {
  x = fitted_from(builder, x, 2);
  x = x.apply("unsqueeze", {{"axes", Shape{0}}});
  const std::size_t from = builder.exact_or(0, {1});
  return permuted(x, moving_axis(x.rank(), from, x.rank() - 1));
}

Term row_softmax(Builder& builder, Term x) {
  x = fitted_from(builder, x, 0);
  return x.apply("softmax", {{"axis", builder.mutates() ? any_axis(x) : -1}});
}

Term row_norm(Builder& builder, Term x) {
  x = fitted_from(builder, x, 1, {-1});
  const Terms inputs{x, builder.one_in(3) ? Term() : along_axis(x, -1, {}),
                     builder.one_in(3) ? Term() : along_axis(x, -1, {})};
  return builder.add("layer_norm", inputs,
                     {{"axis", builder.mutates() ? any_axis(x) : -1}, {"epsilon", 0.1}});
}

Term neighbouring_reduction(Builder& builder, Term x) {
  x = fitted_from(builder, x, 3);
  const char* kind = builder.exact_or(builder.one_of({"sum", "mean", "max", "min"}), {"prod"});
  const Shape axes =
      builder.exact_or(builder.one_of<Shape>({{0}, {1}, {-1}, {2, 1}}), {{0, 2}, {}});
  return reduced(x, kind, axes, builder.one_in(2));
}

Term position_of_extreme(Builder& builder, Term x) {
  const Term own = fitted_from(builder, {}, 0);
  const Properties properties{{"kind", builder.one_of({"max", "min"})},
                              {"axis", any_axis(own)},
                              {"keep_dims", builder.one_in(2)},
                              {"skip_nan", builder.one_in(2)},
                              {"select_last", builder.mutates()}};
  builder.fetch((builder.one_in(2) ? own.apply("relu") : own).apply("arg_reduce", properties));
  return x ? x : own;
}

Term recurrent_steps(const std::string& op, Builder& builder, Term x) {
  const bool is_lstm = op == "lstm_steps";
  x = fitted(builder, x, 3, {-1});
  const std::int64_t hidden = builder.one_in(10) ? 33 : builder.size();
  const std::int64_t width = (is_lstm ? 4 : 3) * hidden;
  const Extents state{Shape{x.dim(1), hidden}, Shape{x.samples()[1].dim(1), hidden}};
  Terms inputs{projected(x, width), filters(x, {width, hidden}, hidden)};
  while (inputs.size() < (is_lstm ? 4U : 3U)) {
    inputs.push_back(builder.operand(state, x.dtype()));
  }
  inputs.push_back(builder.one_in(2) ? builder.weights({width}, x.dtype()) : Term());
  const Terms outputs = builder.add(op, inputs, {{"reverse", builder.one_in(2)}}, is_lstm ? 3 : 2);
  builder.inner(outputs.front());
  return outputs[builder.below(outputs.size())];
}

}  // namespace

std::vector<Pattern> backend_patterns() {
  const auto runs = [](const char* step, std::size_t times = 1) {
    return ExpectedSteps{Side::plain_backend, {step}, times};
  };
  const ExpectedSteps no_arithmetic{
      Side::plain_backend,
      {"cpu:elementwise", "cpu:add", "cpu:sub", "cpu:mul", "cpu:relu", "cpu:maximum", "cpu:minimum",
       "cpu:tanh", "cpu:sigmoid", "cpu:silu", "cpu:gelu", "cpu:gelu_tanh", "cpu:hardswish",
       "cpu:leakyrelu"},
      0};
  return {
      {"epilogue of a convolution", fused_convolution, no_arithmetic, 2},
      {"epilogue of a linear layer", fused_linear, no_arithmetic, 2},
      {"epilogue of a transposed convolution", fused_transposed_convolution, no_arithmetic},
      {"shared weights", shared_weights, runs("cpu:linear", 2)},
      {"depthwise",
       [](Builder& builder, Term x) {
         return with_epilogue(depthwise(fitted(builder, x, 4, {1})));
       },
       runs("cpu:depthwise")},
      {"expanded depthwise", expanded_depthwise, runs("cpu:expanded_depthwise")},
      {"winograd of parts", winograd_of_parts, runs("concat", 0)},
      {"prologue", fused_prologue, runs("concat", 0), 2},
      {"sibling linears", sibling_linears, runs("cpu:linears")},
      {"reshape between permutes", reshaped_between_permutes, runs("cpu:pool")},
      {"pool", any_pool, runs("cpu:pool")},
      {"channels last", carried_layout, {Side::plain_backend, {"permute", "cpu:view"}, 2}, 3},
      {"weight gradient", weight_gradient, runs("cpu:convolution_weight_gradient")},
      {"max pool gradient", max_pool_gradient, runs("cpu:max_pool_gradient")},
      {"elementwise chain", elementwise_chain, runs("cpu:elementwise")},
      {"product of inputs", product_of_inputs, runs("cpu:matmul")},
      {"transposed product", transposed_product, {Side::plain_backend, {"permute", "cpu:view"}, 0}},
      {"permute as a view", permute_of_ones, runs("cpu:view")},
      {"softmax", row_softmax, runs("cpu:softmax")},
      {"norm of rows", row_norm, runs("cpu:layer_norm")},
      {"reduce", neighbouring_reduction, runs("cpu:reduce")},
      {"arg_reduce", position_of_extreme, runs("cpu:arg_reduce")},
      {"lstm", std::bind_front(recurrent_steps, "lstm_steps"), runs("cpu:lstm_steps")},
      {"gru", std::bind_front(recurrent_steps, "gru_steps"), runs("cpu:gru_steps")},
  };
}

}  // namespace opdock::test
