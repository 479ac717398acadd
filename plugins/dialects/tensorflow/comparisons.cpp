// TensorFlow's Equal, NotEqual and Select, whose broadcasting differs from NumPy's.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

bool surely_broadcast(const Type& left, const Type& right) {
  if (!left.ranked || !right.ranked) {
    const Type& other = left.ranked ? left : right;
    return other.ranked && element_count(other.shape) == 1;
  }
  for (std::size_t back = 1; back <= std::min(left.shape.size(), right.shape.size()); ++back) {
    const std::int64_t one = left.shape[left.shape.size() - back];
    const std::int64_t other = right.shape[right.shape.size() - back];
    if (one != 1 && other != 1 && (one != other || one == unknown_dim)) {
      return false;
    }
  }
  return true;
}

/// Python's == always clears incompatible_shape_error.
Value decompose_equal(const Decomposition& node) {
  const auto negate = node.property<bool>("negate");
  const Type x = node.input(0).type();
  const Type y = node.input(1).type();
  if (node.property<bool>("incompatible_shape_error") || surely_broadcast(x, y)) {
    return node.add(negate ? "not_equal" : "equal", node.inputs());
  }
  if (x.is_concrete() && y.is_concrete()) {
    require(x.dtype == y.dtype, "the inputs must have one dtype, but got ", x.dtype, " and ",
            y.dtype);
    return node.graph().constant(Tensor::of(negate));
  }
  return node.add("tensorflow.EqualAtRun", node.inputs(), {{"negate", negate}});
}

/// Unlike a decomposition that waits for the sizes, this lets later nodes know the dtype.
void infer_equal_at_run(const Inference& node) {
  node.common_dtype();
  node.set_output(0, DType::boolean);
  const Shape x = node.known_shape(0);
  const Shape y = node.known_shape(1);
  node.set_output(
      0, DType::boolean,
      surely_broadcast(node.input(0), node.input(1)) ? broadcast_shapes(x, y) : Shape{});
}

Value decompose_equal_at_run(const Decomposition& node) {
  node.input(0).known_shape();
  node.input(1).known_shape();
  return node.add("tensorflow.Equal", node.inputs(),
                  {{"negate", node.property<bool>("negate")}, {"incompatible_shape_error", false}});
}

Value decompose_select(const Decomposition& node) {
  Value condition = node.input(0);
  const char* patterns = condition.rank() == 0 ? "[], [s...], [s...]" : "[s...], [s...], [s...]";
  if (condition.rank() == 1 && node.input(1).rank() > 1) {
    patterns = "[rows], [rows, s...], [rows, s...]";
    condition = with_trailing_axes(condition, 1, node.input(1).rank() - 1);
  }
  return with_shape_check(node.add("where", {condition, node.input(1), node.input(2)}),
                          node.inputs(), patterns);
}

}  // namespace

OPDOCK_REGISTER(comparisons, registry) {
  registry.op("tensorflow.Equal", "x == y or x != y; shapes that do not broadcast may just differ")
      .inputs({"x", "y"})
      .property("negate", false)
      .property("incompatible_shape_error", true)
      .decompose(decompose_equal);
  registry
      .op("tensorflow.EqualAtRun",
          "x == y or x != y; or one bool, if the shapes turn out not to broadcast")
      .internal()
      .inputs({"x", "y"})
      .property("negate", false)
      .infer(infer_equal_at_run)
      .decompose(decompose_equal_at_run);
  registry.op("tensorflow.Select", "where, but a vector of conditions lies along the first axis")
      .inputs({"condition", "x", "y"})
      .decompose(decompose_select);
}

}  // namespace opdock::dialects
