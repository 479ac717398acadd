#include "products.hpp"

#include "claims.hpp"
#include "movement.hpp"

namespace opdock::gpu {
namespace {

/// A routine has one stride between matrices, so a factor that needs more is copied out in full.
MatrixLayout layout_over(Planner& plan, const Shape& batch, const MatrixStack& stack,
                         Place& place) {
  const std::int64_t area = stack.rows * stack.columns;
  const bool transposed = stack.column_stride != 1;
  const bool is_shared = element_count(stack.batch) == 1;
  if (!is_shared) {
    Shape own = stack.batch;
    own.push_back(area);
    Shape box = batch;
    box.push_back(area);
    place = made_dense(plan, box, {place, broadcast_strides(own, box.size())});
  }
  return {transposed, transposed ? stack.rows : stack.columns, is_shared ? 0 : area};
}

}  // namespace

void multiply(Planner& plan, const Factor& left, const Factor& right, Place result,
              const Finish& finish) {
  const Shape batch = broadcast_shapes(left.stack.batch, right.stack.batch);
  Product product;
  product.batch = element_count(batch);
  product.rows = left.stack.rows;
  product.columns = right.stack.columns;
  product.depth = left.stack.columns;
  const std::int64_t count = product.batch * product.rows * product.columns;
  if (count == 0 || product.depth == 0) {
    fill_words(plan, result, count, 0);
    finish.apply(plan, result, count);
    return;
  }
  RoutinePlaces places{{left.place, right.place}, result};
  product.left = layout_over(plan, batch, left.stack, places.inputs[0]);
  product.right = layout_over(plan, batch, right.stack, places.inputs[1]);
  if (product.right.batch_stride == 0 && !product.left.transposed) {
    product.rows *= std::exchange(product.batch, 1);
    product.left.batch_stride = 0;
  }
  const auto routine_for = [&](const Epilogue& epilogue) {
    product.epilogue = epilogue;
    return plan.device().plan_product(product);
  };
  require(finish.after_routine(plan, routine_for, places, count),
          "the device has no routine for this product");
}

DeviceNode fused_matmul(Node node) {
  DeviceNode fused(node, nullptr);
  // With a vector on the right, the last axis of the result is not the columns.
  const Activation activation = take_epilogue(fused, node.input(1).type().shape.size() >= 2);
  fused.lower = [activation](Planner& plan) {
    const Inference& product = plan.node;
    multiply(plan, {plan.input(0), product.shape(0), product.property<bool>("transpose_a")},
             {plan.input(1),
              MatrixStack::right(product.shape(1), product.property<bool>("transpose_b"))},
             Planner::output(), {plan, activation, plan.output_shape().size() - 1});
  };
  return fused;
}

}  // namespace opdock::gpu
