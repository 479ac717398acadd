// TensorFlow's variants of comparison and selection, and its check for NaN and infinity.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "../common/axis_size.hpp"
#include "../common/dtypes.hpp"
#include "../common/elements.hpp"
#include "definitions.hpp"

namespace opdock::ops {
namespace {

bool may_broadcast(const Shape& left, const Shape& right) {
  for (std::size_t back = 1; back <= std::min(left.size(), right.size()); ++back) {
    const std::int64_t one = left[left.size() - back];
    const std::int64_t other = right[right.size() - back];
    if (one != 1 && other != 1 && !may_equal(one, other)) {
      return false;
    }
  }
  return true;
}

/// Python's == always clears incompatible_shape_error. Waiting for the sizes would leave every
/// mask untyped, so sizes that prove incompatible only during a run are an error.
Value decompose_equal(const Decomposition& node) {
  const auto negate = node.property<bool>("negate");
  if (!node.property<bool>("incompatible_shape_error") &&
      !may_broadcast(node.input(0).type().shape, node.input(1).type().shape)) {
    return node.graph().constant(Tensor::of(negate));
  }
  return node.add(negate ? "not_equal" : "equal", node.inputs());
}

Value decompose_select(const Decomposition& node) {
  Value condition = node.input(0);
  if (condition.rank() == 1 && node.input(1).rank() > 1) {
    condition = with_trailing_axes(condition, 1, node.input(1).rank() - 1);
  }
  return node.add("where", {condition, node.input(1), node.input(2)});
}

void run_check_finite(const Call& call) {
  for_each_element<double>(call.input(0), [&](double element) {
    if (!std::isfinite(element)) {
      fail(call.property<std::string_view>("message"), ": the tensor holds ",
           std::isnan(element) ? "NaN" : "an infinity");
    }
  });
  call.output(0).copy_from(call.input(0));
}

}  // namespace

void define_conditions(Registry& registry) {
  registry.op("tensorflow.Equal", "x == y or x != y; shapes that do not broadcast may just differ")
      .inputs({"x", "y"})
      .property("negate", false)
      .property("incompatible_shape_error", true)
      .decompose(decompose_equal);
  registry.op("tensorflow.Select", "where, but a vector of conditions lies along the first axis")
      .inputs({"condition", "x", "y"})
      .decompose(decompose_select);
  registry.op("check_finite", "x itself; fails with the message if it holds NaN or an infinity")
      .property("message", "check failed")
      .infer([](const Inference& node) {
        supported(node.dtype(0), is_float);
        node.set_output(0, node.input(0).without_contents());
      })
      .kernel(run_check_finite)
      .gradient([](const Backward& node) {
        const auto text = node.property<std::string_view>("message");
        return node.grad(0).apply("check_finite",
                                  {{"message", message(text, ", in its gradient")}});
      });
}

}  // namespace opdock::ops
