// Top-k selection along an axis, and top-k accuracy.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>
#include <optional>
#include <utility>

#include "sort_keys.hpp"

namespace opdock::ops {
namespace {

void infer_top_k(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), is_number);
  require(is_integer(node.dtype(1)), "k must be an integer, but is ", node.dtype(1));
  node.set_output(0, dtype);
  node.set_output(1, DType::int64);
  Shape shape = node.shape(0);
  const std::size_t axis = indexed_axis(node, shape.size());
  const std::int64_t extent = shape[axis];
  const auto set_count = [&](std::int64_t count) {
    shape[axis] = count;
    node.set_output(0, dtype, shape);
    node.set_output(1, DType::int64, shape);
  };
  set_count(unknown_dim);
  const auto k = node.constant(1).scalar<std::int64_t>();
  require(k >= 0 && (!is_known(extent) || k <= extent), "cannot take ", k, " elements along axis ",
          axis, " of shape ", node.shape(0));
  set_count(k);
}

/// A key and its position. The smallest pair wins, so ties go to the earlier position.
using Candidate = std::pair<std::uint64_t, std::int64_t>;

/// Leaves the k best of a line at the front, best first. Whenever `best` is full, the k best stay,
/// and the worst of those becomes the threshold for later elements.
void select_best(TensorView x, const AxisSplit& split, std::int64_t line, std::int64_t k,
                 std::uint64_t inversion, Buffer<Candidate>& best) {
  StopCheck stop;
  const auto is_better = stoppable(stop, std::less<Candidate>());
  auto end = best.begin();
  std::optional<std::uint64_t> bar;
  std::array<std::uint64_t, chunk_length> keys;
  for (std::int64_t first = 0; first < split.extent; first += chunk_length) {
    const std::int64_t count = std::min(chunk_length, split.extent - first);
    stop.after(count);
    read_sort_keys(x, split.line_start(line) + (first * split.inner), split.inner, count,
                   keys.data());
    for (std::int64_t index = 0; index < count; ++index) {
      const std::uint64_t key = keys[index] ^ inversion;
      if (bar && key >= *bar) {
        continue;
      }
      if (end == best.end()) {
        std::nth_element(best.begin(), best.begin() + k - 1, end, is_better);
        bar = best[k - 1].first;
        end = best.begin() + k;
      }
      *end++ = {key, first + index};
    }
  }
  std::nth_element(best.begin(), best.begin() + k, end, is_better);
  std::sort(best.begin(), best.begin() + k, is_better);
}

void run_top_k(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView values = call.output(0);
  if (values.size() == 0) {
    return;
  }
  const std::size_t axis = indexed_axis(call, x.rank());
  const AxisSplit from(x.dims(), axis);
  const AxisSplit to(values.dims(), axis);
  const std::uint64_t inversion = call.property<bool>("largest") ? ~std::uint64_t{0} : 0;
  const std::size_t element_size = size_of(x.dtype());
  auto* positions = call.output(1).data<std::int64_t>();
  const auto select_in_lines = [&](std::int64_t begin, std::int64_t end) {
    Buffer<Candidate> candidates(std::min(from.extent, (2 * to.extent) + 64));
    for (std::int64_t line = begin; line < end; ++line) {
      const std::int64_t source = from.line_start(line);
      select_best(x, from, line, to.extent, inversion, candidates);
      std::int64_t target = to.line_start(line);
      for (std::int64_t place = 0; place < to.extent; ++place, target += to.inner) {
        positions[target] = candidates[place].second;
        std::copy_n(x.bytes() + ((source + (positions[target] * from.inner)) * element_size),
                    element_size, values.bytes() + (target * element_size));
      }
    }
  };
  call.threads().parallel_for(from.outer * from.inner, grain_for(from.extent), select_in_lines);
}

Value decompose_in_top_k(const Decomposition& node) {
  const Value scores = node.input(0);
  const Value labels = label_column(scores, node.input(1));
  const Value is_target = node.add("equal", {positions_along(scores, 1), labels});
  const Value target =
      reduce_along("sum", node.add("where", {is_target, scores, scores.like(0)}), {1}, true);
  const Value better =
      reduce_along("sum", cast_to(node.add("greater", {scores, target}), DType::int64), {1});
  const Value infinity = scores.like(std::numeric_limits<double>::infinity());
  const Value is_finite =
      reduce_along("all", node.add("less", {scores.apply("abs"), infinity}), {1});
  const Value can_say = node.add("logical_and", {is_finite, reduce_along("any", is_target, {1})});
  return node.add("logical_and",
                  {can_say, node.add("less", {better, cast_to(node.input(2), DType::int64)})});
}

}  // namespace

OPDOCK_REGISTER(top_k, registry) {
  registry
      .op("top_k",
          "The k largest or smallest elements along an axis, best first, and their positions; the "
          "first of equals wins, and NaN is the largest")
      .inputs({"x", "k"})
      .outputs(2)
      .property("axis", -1)
      .property("largest", true)
      .infer(infer_top_k)
      .kernel(run_top_k)
      .gradient([](const Backward& node) {
        return scatter_add_elements(node.grad(0), node.output(1),
                                    node.property<std::int64_t>("axis"), node.input(0));
      });
  registry.op("in_top_k", "Whether a row is finite, and fewer than k classes beat its target")
      .inputs({"scores", "targets", "k"})
      .decompose(decompose_in_top_k);
}

}  // namespace opdock::ops
