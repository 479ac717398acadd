// Rotary position embeddings, which reach the backend as a split into two halves a and b, and the
// concatenation of cos * a - sin * b and sin * a + cos * b. Interleaved pairs are halves of size 1.
#include <opdock/pattern.hpp>
#include <opdock/shapes/sizes.hpp>

#include "claims.hpp"

namespace opdock::cpu {
namespace {

/// The halves of a pair lie `gap` apart, and pairs `Step` apart.
template <Index Step>
void rotate_pairs(const float* __restrict x, const float* __restrict cosines,
                  const float* __restrict sines, Index pairs, Index gap, float* __restrict first,
                  float* __restrict second) {
  for (Index pair = 0; pair < pairs; ++pair) {
    const float a = x[pair * Step];
    const float b = x[(pair * Step) + (Step == 1 ? gap : 1)];
    first[pair * Step] = (cosines[pair] * a) - (sines[pair] * b);
    (Step == 1 ? second : first + 1)[pair * Step] = (sines[pair] * a) + (cosines[pair] * b);
  }
}

/// A row is one head of one token, and has all of the last `row_rank` axes of the angles.
void run_rotary(const Call& call, std::size_t row_rank) {
  const TensorView x = call.input(0);
  if (x.size() == 0) {
    return;
  }
  const Dims rows = x.dims().first(x.rank() - row_rank);
  const Index pairs = element_count(x.dims().last(row_rank)) / 2;
  const Shape strides = broadcast_strides(call.input(1).dims(), x.rank());
  const Index height = rows.back();
  const Index step = strides[rows.size() - 1];
  const auto rotate = row_rank == 1 ? rotate_pairs<1> : rotate_pairs<2>;
  const float* from = x.data<float>();
  const float* cosines = call.input(1).data<float>();
  const float* sines = call.input(2).data<float>();
  auto* to = call.output(0).data<float>();
  call.threads().parallel_for(
      element_count(rows), grain_for(4 * pairs), [&](Index begin, Index end) {
        for (Index row = begin; row < end;) {
          Index angles = offset_of(row, rows, strides);
          for (const Index last = std::min(end, (row / height + 1) * height); row < last; ++row) {
            const Index start = 2 * pairs * row;
            rotate(from + start, cosines + angles, sines + angles, pairs, pairs, to + start,
                   to + start + pairs);
            angles += step;
          }
        }
      });
}

}  // namespace

void claim_rotary(Node node) {
  using pattern::any;
  using pattern::op;
  const Value result = node.output();
  if (node.inputs().size() != 2 || !node.input(0).producer().is("sub") ||
      result.dtype() != DType::float32 || result.rank() < 3 ||
      normalize_axis(node.property<Index>("axis"), result.rank()) + 1 != result.rank()) {
    return;
  }
  Value a;
  Value b;
  Value cosines;
  Value sines;
  const auto half = [](Value& captured, std::size_t index) {
    return pattern::capture(captured, [index](Value value, const pattern::Rest& rest) {
      const Node split = value.producer();
      return split.is("split") && split.outputs().size() == 2 && split.output(index) == value &&
             rest();
    });
  };
  const auto times = [](Value& angles, const pattern::Pattern& part) {
    return op("mul", {any(angles), part});
  };
  if (!pattern::match(
          result,
          op("concat", {op("sub", {times(cosines, half(a, 0)), times(sines, half(b, 1))}),
                        op("add", {times(sines, half(a, 0)), times(cosines, half(b, 1))})}))) {
    return;
  }
  const Node split = a.producer();
  const Value x = split.input(0);
  const Shape dims = a.shape();
  const Shape angles = cosines.shape();
  const std::size_t row_rank = dims.back() == 1 ? 2 : 1;
  const auto row_of = [&](const Shape& shape) {
    return shape.slice(shape.size() - row_rank, shape.size());
  };
  if (b.producer() != split || !same_dims(dims, b.shape()) ||
      !same_dims(x.shape(), result.shape()) ||
      normalize_axis(split.property<Index>("axis"), x.rank()) + 1 != x.rank() ||
      angles.size() < row_rank || !same_dims(angles, sines.shape()) ||
      !same_dims(row_of(angles), row_of(dims))) {
    return;
  }
  Kernel kernel;
  kernel.run = [row_rank](const Call& call) { run_rotary(call, row_rank); };
  x.graph().claim("rotary", std::move(kernel), {x, cosines, sines}, node, {result});
}

}  // namespace opdock::cpu
