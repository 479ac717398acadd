// Attention, by the device's library or as two GEMMs around a softmax. The permutes that split and
// join the heads become strides.
#include <algorithm>
#include <opdock/fusion/node_queries.hpp>

#include "gemm.hpp"
#include "gpu/claims.hpp"
#include "reductions.hpp"

namespace opdock::gpu {
namespace {

constexpr std::size_t mask_input = 3;

Shape in_order(const Shape& values, const Shape& order) {
  require(values.size() == order.size(), "expected rank ", order.size(), ", but got shape ",
          values);
  Shape result = order;
  std::ranges::transform(order, result.begin(), [&](std::int64_t axis) { return values[axis]; });
  return result;
}

/// The orders of the fused permutes; an empty one stands for none.
struct HeadOrders {
  Shape seen(const Shape& stored, std::size_t input) const {
    return inputs[input].empty() ? stored : in_order(stored, inputs[input]);
  }

  std::array<Shape, mask_input + 1> inputs;
  Shape result;
};

/// The shapes that attention sees, with every operand broadcast to the whole batch.
struct AttentionShapes {
  AttentionShapes(const Inference& node, const HeadOrders& orders) {
    const Shape q = orders.seen(node.shape(0), 0);
    scores = matmul_shape(q, false, orders.seen(node.shape(1), 1), true);
    if (node.has_input(mask_input)) {
      scores = broadcast_shapes(scores, node.shape(mask_input));
    }
    result = matmul_shape(scores, false, orders.seen(node.shape(2), 2), false);
    queries = result[result.size() - 2];
    keys = scores.back();
    depth = q.back();
    scores = matrices(queries, keys);
  }

  Shape matrices(std::int64_t rows, std::int64_t columns) const {
    Shape shape = result.slice(0, result.size() - 2);
    shape.append(Shape{rows, columns});
    return shape;
  }

  Shape scores;
  Shape result;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t depth = 0;
};

class AttentionLowering {
 public:
  AttentionLowering(Planner& plan, const HeadOrders& orders)
      : plan_(plan), shapes_(plan.node, orders), result_(strides_of(shapes_.result)) {
    for (std::size_t input = 0; input <= mask_input; ++input) {
      const Shape stored = plan.input(input) ? plan.node.shape(input) : Shape();
      inputs_[input] = {plan.input(input), Shape::filled(result_.size() - stored.size(), 0)};
      inputs_[input].strides.append(orders.seen(broadcast_strides(stored, stored.size()), input));
    }
    const Shape written = strides_of(plan.output_shape());
    for (std::size_t axis = 0; axis < orders.result.size(); ++axis) {
      result_[orders.result[axis]] = written[axis];
    }
  }

  bool by_library() const {
    if (result_.size() > 4 || shapes_.keys == 0 || shapes_.depth == 0) {
      return false;
    }
    const auto at_rank_four = [](const Shape& values, std::int64_t missing) {
      Attention::Strides padded{missing, missing, missing, missing};
      std::copy_backward(values.begin(), values.end(), padded.end());
      return padded;
    };
    const Attention::Strides sizes = at_rank_four(shapes_.result, 1);
    Routine routine = plan_.device().plan_attention(
        {sizes[0], sizes[1], shapes_.queries, shapes_.keys, shapes_.depth, sizes[3], scale(),
         plan_.node.has_input(mask_input), drops_nans(), at_rank_four(inputs_[0].strides, 0),
         at_rank_four(inputs_[1].strides, 0), at_rank_four(inputs_[2].strides, 0),
         at_rank_four(inputs_[mask_input].strides, 0), at_rank_four(result_, 0)});
    if (!routine.run) {
      return false;
    }
    plan_.call(std::move(routine),
               {{plan_.input(0), plan_.input(1), plan_.input(2), plan_.input(mask_input)},
                Planner::output()});
    return true;
  }

  void by_gemms() const {
    const Shape& shape = shapes_.result;
    const Place scores = plan_.scratch(element_count(shapes_.scores));
    const GemmOperand q = dense(0, shapes_.queries, shapes_.depth, false);
    add_gemm(plan_, q, dense(1, shapes_.keys, shapes_.depth, true), scores);
    add_softmax(
        plan_,
        {shapes_.scores, shape.size() - 1, false, scale(), inputs_[mask_input], drops_nans()},
        scores, scores);
    const bool is_direct = result_ == strides_of(shape);
    const Place mixed = is_direct ? Planner::output() : plan_.scratch(element_count(shape));
    add_gemm(plan_, {scores, shapes_.scores}, dense(2, shapes_.keys, shape.back(), false), mixed);
    if (!is_direct) {
      copy_box(plan_, DType::float32, shape, {mixed, strides_of(shape)},
               {Planner::output(), result_});
    }
  }

 private:
  float scale() const { return plan_.node.property<float>("scale"); }
  bool drops_nans() const { return plan_.node.property<bool>("drop_nans"); }

  GemmOperand dense(std::size_t input, std::int64_t rows, std::int64_t columns,
                    bool transposed) const {
    const Shape shape = shapes_.matrices(rows, columns);
    return {made_dense(plan_, shape, inputs_[input]), shape, transposed};
  }

  Planner& plan_;
  AttentionShapes shapes_;
  std::array<StridedPlace, mask_input + 1> inputs_;
  Shape result_;  ///< its strides
};

}  // namespace

DeviceNode fused_attention(Node node) {
  DeviceNode fused(node, nullptr);
  HeadOrders orders;
  for (std::size_t input = 0; input < mask_input; ++input) {
    if (const Node split = fused.inputs[input].producer(); split.is("permute")) {
      orders.inputs[input] = order_of(split);
      fused.inputs[input] = split.input(0);
    }
  }
  if (const Node join = node.output().only_user(); join.is("permute")) {
    orders.result = order_of(join);
    fused.results = {join.output()};
  }
  fused.lower = [orders](Planner& plan) {
    if (const AttentionLowering lowering(plan, orders); !lowering.by_library()) {
      lowering.by_gemms();
    }
  };
  return fused;
}

}  // namespace opdock::gpu
