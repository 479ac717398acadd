#include "gemm.hpp"

#include "gpu/claims.hpp"
#include "movement.hpp"

namespace opdock::gpu {
namespace {

/// The GEMM has one stride between matrices, so an operand that needs more is copied out in full.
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

void add_gemm(Planner& plan, const GemmOperand& left, const GemmOperand& right, Place result,
              const PendingEpilogue& pending) {
  const Shape batch = broadcast_shapes(left.stack.batch, right.stack.batch);
  Gemm gemm;
  gemm.batch = element_count(batch);
  gemm.rows = left.stack.rows;
  gemm.columns = right.stack.columns;
  gemm.depth = left.stack.columns;
  const std::int64_t count = gemm.batch * gemm.rows * gemm.columns;
  if (count == 0 || gemm.depth == 0) {
    fill_words(plan, result, count, 0);
    pending.apply(plan, result, count);
    return;
  }
  RoutinePlaces places{{left.place, right.place}, result};
  gemm.left = layout_over(plan, batch, left.stack, places.inputs[0]);
  gemm.right = layout_over(plan, batch, right.stack, places.inputs[1]);
  if (gemm.right.batch_stride == 0 && !gemm.left.transposed) {
    gemm.rows *= std::exchange(gemm.batch, 1);
    gemm.left.batch_stride = 0;
  }
  const auto routine_for = [&](const Epilogue& epilogue) {
    gemm.epilogue = epilogue;
    return plan.device().plan_gemm(gemm);
  };
  require(pending.after_routine(plan, routine_for, places, count), ErrorCode::unsupported,
          "the device has no routine for this GEMM");
}

DeviceNode fused_matmul(Node node) {
  DeviceNode fused(node, nullptr);
  // With a vector on the right, the last axis of the result is not the columns.
  const Activation activation = take_epilogue(fused, node.input(1).type().shape.size() >= 2);
  fused.lower = [activation](Planner& plan) {
    const Inference& matmul = plan.node;
    add_gemm(
        plan, {plan.input(0), matmul.shape(0), matmul.property<bool>("transpose_a")},
        {plan.input(1), MatrixStack::right(matmul.shape(1), matmul.property<bool>("transpose_b"))},
        Planner::output(), {plan, activation, plan.output_shape().size() - 1});
  };
  return fused;
}

}  // namespace opdock::gpu
