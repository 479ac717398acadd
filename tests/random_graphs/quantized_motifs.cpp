// Quantised layers. Their data is new and their scales are powers of 2, so that what is rounded to
// a code is exact, ties included, however it was computed.
#include <opdock/shapes/sizes.hpp>

#include "motif.hpp"

namespace opdock::test {
namespace {

/// Codes within `reach` of the middle of their range.
Tensor some_codes(Draft& draft, DType dtype, const Shape& shape, std::int64_t reach) {
  const std::int64_t middle = is_signed_integer(dtype) ? 0 : 1 << (bit_width(dtype) - 1);
  Tensor codes(dtype, shape);
  for (std::int64_t index = 0; index < codes.size(); ++index) {
    codes.data_as<std::uint8_t>()[index] = middle + draft.between(-reach, reach - 1);
  }
  return codes;
}

Tensor some_scales(Draft& draft, const Shape& shape, double largest) {
  Tensor scales(DType::float32, shape);
  for (float& scale : scales.values<float>()) {
    scale = static_cast<float>(largest / draft.one_of({1, 2}));
  }
  return scales;
}

DType any_byte(Draft& draft) { return draft.one_of({DType::uint8, DType::int8}); }

struct Coding {
  /// One scale and zero point, or as a near miss one for each index of an axis of x.
  static Coding of(Term x, double scale, DType dtype) {
    Draft& draft = *x.draft;
    const std::int64_t axis = any_axis(x);
    const Shape shape = draft.turns() ? Shape{x.dim(axis)} : Shape::filled(draft.below(2), 1);
    return {draft.weight(some_scales(draft, shape, scale)),
            draft.weight(some_codes(draft, dtype, shape, 9)), axis};
  }

  Term apply(const char* op, Term x) const {
    return x.draft->add(op, {x, scale, zero_point}, {{"axis", axis}});
  }

  Term scale;
  Term zero_point;
  std::int64_t axis;
};

/// x, quantised and restored.
Term through_codes(Term x, double scale) {
  const Coding coding = Coding::of(x, scale, any_byte(*x.draft));
  return coding.apply("dequantize", x.draft->inner(coding.apply("quantize", x)));
}

Term new_reals(Draft& draft, Term x, const Shape& shape, const Shape& fixed_axes) {
  if (x) {
    draft.fetch(x);
  }
  return draft.input(draft.varied(shape, fixed_axes), DType::float32);
}

/// What the next motif continues with. A cast to another dtype could round either way.
Term in_graph_dtype(Term y) {
  Draft& draft = *y.draft;
  return y.dtype() == draft.dtype() ? y : draft.data(draft.fetch(y).extents());
}

Term new_rows(Draft& draft, Term x, std::int64_t depth) {
  return new_reals(
      draft, x,
      draft.one_of<Shape>({{draft.size(), depth}, {2, draft.size(), depth}, {18, depth}, {depth}}),
      {-1});
}

Term new_image(Draft& draft, Term x) {
  return new_reals(draft, x, {draft.between(1, 2), draft.size(), draft.size(), draft.size()}, {1});
}

/// The operands of a product as a QDQ graph has them.
struct DequantizedOperands {
  DequantizedOperands(Term x, const Shape& shape, std::int64_t columns_axis) {
    Draft& draft = *x.draft;
    const Coding coding = Coding::of(x, 0x1p-6, any_byte(draft));
    input = draft.inner(coding.apply("dequantize", coding.apply("quantize", x)));
    const DType dtype = any_byte(draft);
    const std::int64_t axis = draft.exact_or(columns_axis, {1 - columns_axis});
    const Shape each = draft.one_in(2) ? Shape{shape[axis]} : Shape();
    const Coding own{draft.weight(some_scales(draft, each, 0x1p-8)),
                     draft.one_in(3) ? Term() : draft.weight(some_codes(draft, dtype, each, 9)),
                     axis};
    weights =
        draft.inner(own.apply("dequantize", draft.weight(some_codes(draft, dtype, shape, 128))));
    if (!draft.one_in(3) && coding.scale.samples()[0].size() == 1 && axis == columns_axis) {
      Tensor units = own.scale.samples()[0].clone();
      for (float& unit : units.values<float>()) {
        unit *= coding.scale.samples()[0].scalar<float>() * draft.exact_or(1.0F, {2.0F});
      }
      const Tensor codes = some_codes(draft, DType::int8, {shape[axis]}, 128).cast(DType::int32);
      bias = Coding{draft.weight(units), {}, 0}.apply("dequantize", draft.weight(codes));
    }
  }

  Term input;
  Term weights;
  Term bias;
};

Term requantized(Term y) {
  Draft& draft = *y.draft;
  y = draft.one_in(3) ? draft.inner(y).apply("relu") : y;
  return draft.one_in(3) ? y : through_codes(draft.inner(y), 0x1p-5);
}

Term dequantized_product(Draft& draft, Term x) {
  x = new_rows(draft, x, draft.size());
  const bool transposes = draft.one_in(3);
  const std::int64_t columns = draft.size();
  const DequantizedOperands operands(
      x, transposes ? Shape{columns, x.dim(-1)} : Shape{x.dim(-1), columns}, transposes ? 0 : 1);
  const Term y = product(operands.input, operands.weights, transposes, draft.turns());
  return in_graph_dtype(requantized(operands.bias ? draft.inner(y) + operands.bias : y));
}

Term dequantized_convolution(Draft& draft, Term x) {
  x = new_image(draft, x);
  Sliding window = any_window(x);
  // Winograd's algorithm, from 16 filters on, would not be exact.
  const std::int64_t groups = draft.one_in(3) ? std::max<std::int64_t>(x.dim(1), 1) : 1;
  Shape shape{groups > 1 ? groups : draft.between(1, 15), x.dim(1) / groups};
  shape.append(window.size);
  window.properties.push_back({"groups", groups});
  const DequantizedOperands operands(x, shape, 0);
  Term y = requantized(draft.add("convolution", {operands.input, operands.weights, operands.bias},
                                 window.properties));
  if (draft.one_in(3)) {
    y = through_codes(y + through_codes(residual_for(y), 0x1p-6), 0x1p-5);
  }
  return in_graph_dtype(y);
}

Term dynamic_product(Draft& draft, Term x) {
  x = new_rows(draft, x, draft.size());
  const Terms coded = draft.add("dynamic_quantize", {x}, {}, 3);
  const DType dtype = any_byte(draft);
  const Shape shape{x.dim(-1), draft.size()};
  const Terms inputs{
      coded[0], draft.weight(some_codes(draft, dtype, shape, 128)), coded[2],
      draft.weight(some_codes(draft, dtype, shape.slice(draft.between(1, 2), 2), 9))};
  Term y = draft.add("integer_matmul", inputs);
  y = draft.one_in(3) ? y + along_axis(y, -1, {}) : y;
  y = draft.inner(draft.inner(y).apply("cast", {{"to", DType::float32}}));
  y = draft.inner(y * (coded[1] * along_axis(y, -1, {0.001, 0.004})));
  y = draft.one_in(2) ? y + along_axis(y, -1, {}) : y;
  y = draft.one_in(2) ? y + residual_for(y) : y;
  y = y.apply(draft.one_of({"relu", "gelu", "identity"}));
  return in_graph_dtype(y);
}

Term four_bit_product(Draft& draft, Term x) {
  const std::int64_t block = draft.exact_or(draft.one_of({8, 16}), {4, 12});
  x = new_rows(draft, x, draft.between(block, 3 * block));
  const bool transposes = draft.one_in(2);
  const std::int64_t columns = draft.size();
  const Shape shape = transposes ? Shape{columns, x.dim(-1)} : Shape{x.dim(-1), columns};
  const std::int64_t axis = draft.turns() != transposes ? 1 : 0;
  Shape blocks = shape;
  blocks[axis] = divide_rounding_up(shape[axis], block);
  const DType dtype = draft.exact_or(draft.one_of({DType::int4, DType::uint4}), {DType::int8});
  const Terms inputs{draft.weight(some_codes(draft, dtype, shape, 8)),
                     draft.weights(blocks, DType::float32, {0.01, 0.04}),
                     draft.one_in(2) ? draft.weight(some_codes(draft, dtype, blocks, 8)) : Term()};
  const Term weights = draft.add("dequantize", inputs, {{"axis", axis}, {"block_size", block}});
  Term y = product(x, draft.inner(weights), transposes);
  y = draft.one_in(2) ? y + along_axis(y, -1, {}) : y;
  y = draft.one_in(2) ? (y + residual_for(y)).apply("relu") : y;
  return in_graph_dtype(y);
}

Term recoded_arithmetic(Draft& draft, Term x) {
  Term y = draft.inner(through_codes(new_image(draft, x), 0x1p-6));
  if (draft.one_in(2)) {
    const char* op = draft.one_of({"add", "sub", "mul", "maximum"});
    y = draft.inner(draft.binary(op, y, through_codes(residual_for(y), 0x1p-5)));
  }
  y = y.apply(draft.one_of({"relu", "abs", "neg", "floor"}));
  return in_graph_dtype(through_codes(draft.inner(y), 0x1p-5));
}

Term pooled_codes(Draft& draft, Term x) {
  x = new_image(draft, x);
  const Term layer = pooled(x, "max", {{1, 1}, {}});
  const Coding coding = Coding::of(layer, 0x1p-6, any_byte(draft));
  const Term codes = draft.inner(coding.apply("quantize", layer));
  return in_graph_dtype(coding.apply("dequantize", pooled(codes, "max", any_window(codes))));
}

}  // namespace

std::vector<Motif> quantized_motifs() {
  const auto runs = [](const char* step, std::size_t times = 1) {
    return Sign{Side::optimized_backend, {step}, times};
  };
  return {
      {"dequantized product", dequantized_product, runs("cpu:integer_linear")},
      {"dequantized convolution", dequantized_convolution, runs("cpu:integer_filters"), 2},
      {"dynamic product", dynamic_product, runs("cpu:integer_linear")},
      {"four-bit product", four_bit_product, runs("cpu:nibble_linear")},
      {"recoded arithmetic", recoded_arithmetic, runs("cpu:dequantize")},
      {"pooled codes", pooled_codes, runs("cpu:pool", 2)},
  };
}

}  // namespace opdock::test
