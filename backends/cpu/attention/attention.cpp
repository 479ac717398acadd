// Fused attention. It takes one head and one block of queries at a time, so the scores never leave
// the cache. A decode step, with a few queries on a long KV cache, uses GEMV and packs nothing. The
// permutes that split and join the heads become strides.
#include <algorithm>
#include <array>
#include <cmath>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/shapes/matmul.hpp>
#include <opdock/shapes/sizes.hpp>

#include "claims.hpp"
#include "gemm/gemm.hpp"

namespace opdock::cpu {
namespace {

enum Operand : std::uint8_t { queries, keys, values, mask, result, operand_count };

/// For each operand, the permute from how it is stored to how attention sees it.
using Orders = std::array<Shape, operand_count>;

Shape seen_shape(const Inference& inference, const Orders& orders, Operand operand) {
  return reordered(inference.shape(operand), orders[operand]);
}

/// The scores with the mask added, [..., queries, keys].
Shape scores_shape(const Inference& inference, const Orders& orders) {
  const Shape scores = matmul_shape(seen_shape(inference, orders, queries), false,
                                    seen_shape(inference, orders, keys), true);
  return inference.has_input(mask) ? broadcast_shapes(scores, inference.shape(mask)) : scores;
}

Shape result_shape(const Inference& inference, const Orders& orders) {
  return matmul_shape(scores_shape(inference, orders), false, seen_shape(inference, orders, values),
                      false);
}

class AttentionPlan {
 public:
  AttentionPlan(const Inference& inference, const Orders& orders, float scale, bool drops_nans,
                const Kernels& kernels)
      : kernels_(kernels),
        scale_(scale),
        drops_nans_(drops_nans),
        dims_(result_shape(inference, orders)),
        key_count_(scores_shape(inference, orders).back()),
        score_stride_(divide_rounding_up(key_count_, kernels.lanes) * kernels.lanes),
        depth_(seen_shape(inference, orders, queries).back()),
        strides_(operand_strides(inference, orders, dims_.size())),
        scores_gemm_(kernels, query_count(), row_stride(queries), std::max<Index>(depth_, 1)),
        values_gemm_(kernels, max_block_rows, score_stride_, std::max<Index>(key_count_, 1)) {}

  void operator()(const Call& call) const {
    if (key_count_ == 0 || call.output(0).size() == 0) {
      std::fill_n(call.output(0).data<float>(), call.output(0).size(), 0.0F);
      return;
    }
    const Index heads = element_count(head_dims());
    const Index wanted = divide_rounding_up(2 * call.threads().count(), heads);
    const Index parts = std::clamp<Index>(query_count() / block_rows, 1, wanted);
    // A few queries do not repay packing the keys and values, so GEMV reads the KV cache in place.
    const bool is_decode_step =
        query_count() <= 3 && strides_[keys].back() <= 1 && strides_[values].back() <= 1;
    const Index work =
        std::max<Index>(query_count() / parts, 4) * key_count_ * (depth_ + dims_.back());
    call.threads().parallel_for(heads * parts, grain_for(work / 4), [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        if (is_decode_step) {
          run_decode_step(call, task);
          continue;
        }
        run_head(call, task / parts, task % parts * query_count() / parts,
                 (task % parts + 1) * query_count() / parts);
      }
    });
  }

 private:
  static constexpr Index block_rows = 24;

  /// At the result's rank, with 0 for an axis that is broadcast.
  static Orders operand_strides(const Inference& inference, const Orders& orders,
                                std::size_t rank) {
    Orders strides;
    for (const Operand operand : {queries, keys, values, mask, result}) {
      strides[operand] = Shape::filled(rank - orders[operand].size(), 0);
      if (operand == result || inference.has_input(operand)) {
        const Shape stored =
            operand == result ? inference.output(0).shape : inference.shape(operand);
        strides[operand].append(
            reordered(broadcast_strides(stored, stored.size()), orders[operand]));
      }
    }
    return strides;
  }

  Index query_count() const { return dims_[dims_.size() - 2]; }
  Dims head_dims() const { return Dims(dims_).first(dims_.size() - 2); }
  Index row_stride(Operand operand) const { return strides_[operand][dims_.size() - 2]; }

  float* head_of(TensorView tensor, Operand operand, Index head) const {
    return tensor.data<float>() + offset_of(head, head_dims(), strides_[operand]);
  }

  void normalize(float* scores, const float* offsets) const {
    if (offsets != nullptr && strides_[mask].back() == 0) {
      std::transform(scores, scores + key_count_, scores,
                     [&](float score) { return (score * scale_) + *offsets; });
      kernels_.softmax(scores, nullptr, 1, key_count_, scores);
    } else {
      kernels_.softmax(scores, offsets, scale_, key_count_, scores);
    }
    // A softmax is NaN throughout or nowhere.
    if (drops_nans_ && std::isnan(*scores)) {
      std::fill_n(scores, key_count_, 0.0F);
    }
  }

  const float* mask_row(const Call& call, Index head, Index query) const {
    return call.has_input(mask) ? head_of(call.input(mask), mask, head) + (query * row_stride(mask))
                                : nullptr;
  }

  void run_decode_step(const Call& call, Index head) const {
    thread_local Buffer<float> scores;
    scores.resize(key_count_);
    for (Index query = 0; query < query_count(); ++query) {
      kernels_.gemv(head_of(call.input(queries), queries, head) + (query * row_stride(queries)),
                    head_of(call.input(keys), keys, head), row_stride(keys), key_count_, depth_,
                    scores.data());
      normalize(scores.data(), mask_row(call, head, query));
      kernels_.gemv_transposed(
          scores.data(), head_of(call.input(values), values, head), row_stride(values), key_count_,
          dims_.back(), head_of(call.output(0), result, head) + (query * row_stride(result)));
    }
  }

  void run_head(const Call& call, Index head, Index first, Index end) const {
    thread_local PackingBuffer key_buffer;
    thread_local PackingBuffer value_buffer;
    thread_local Tensor score_rows;
    const PackedMatrix packed_keys = key_buffer.pack(
        kernels_, depth_, key_count_,
        {head_of(call.input(keys), keys, head), strides_[keys].back(), row_stride(keys)});
    const PackedMatrix packed_values = value_buffer.pack(
        kernels_, key_count_, dims_.back(),
        {head_of(call.input(values), values, head), row_stride(values), strides_[values].back()});
    if (!score_rows || score_rows.size() < block_rows * score_stride_) {
      score_rows = Tensor(DType::float32, {block_rows * score_stride_});
    }
    auto* scores = score_rows.data<float>();

    const float* query_rows = head_of(call.input(queries), queries, head);
    const float* mask_rows = mask_row(call, head, 0);
    float* output = head_of(call.output(0), result, head);
    for (; first < end; first += block_rows) {
      check_stop();
      const Index rows = std::min(block_rows, end - first);
      if (depth_ > 0) {
        scores_gemm_.run_rows(packed_keys, {query_rows, 0, scores, score_stride_, nullptr, {}},
                              first, rows);
      } else {
        std::fill_n(scores, rows * score_stride_, 0.0F);
      }
      for (Index row = 0; row < rows; ++row) {
        normalize(scores + (row * score_stride_),
                  mask_rows != nullptr ? mask_rows + ((first + row) * row_stride(mask)) : nullptr);
      }
      values_gemm_.run_rows(
          packed_values,
          {scores, 0, output + (first * row_stride(result)), row_stride(result), nullptr, {}}, 0,
          rows);
    }
  }

  const Kernels& kernels_;
  float scale_;
  bool drops_nans_;
  Shape dims_;
  Index key_count_;
  /// Whole vectors, so that none straddles two cache lines.
  Index score_stride_;
  Index depth_;
  Orders strides_;
  GemmPlan scores_gemm_;
  GemmPlan values_gemm_;
};

/// The microkernel reads queries and writes results along their last axis, so that must stay last.
bool keeps_last_axis(Node permute) {
  const Shape order = order_of(permute);
  return order.back() + 1 == std::ssize(order);
}

}  // namespace

void claim_attention(Node node, const Kernels& kernels) {
  if (node.output().dtype() != DType::float32) {
    return;
  }
  Values inputs = node.inputs();
  Orders orders;
  for (std::size_t operand = 0; operand < inputs.size(); ++operand) {
    orders[operand] = axis_range(0, inputs[operand].rank());
    const Node producer = inputs[operand].producer();
    if (operand != mask && producer.is("permute") &&
        (operand != queries || keeps_last_axis(producer))) {
      orders[operand] = order_of(producer);
      inputs[operand] = producer.input(0);
    }
  }
  const std::vector<Node> users = node.output().users();
  const auto joins = std::find_if(users.begin(), users.end(), [](Node user) {
    return user.is("permute") && keeps_last_axis(user);
  });
  orders[result] =
      joins != users.end() ? inverse_order(order_of(*joins)) : axis_range(0, node.output().rank());

  Kernel kernel;
  kernel.infer = [orders](const Inference& inference) {
    inference.set_output(0, DType::float32,
                         reordered(result_shape(inference, orders), inverse_order(orders[result])));
  };
  kernel.plan = [orders, scale = node.property<float>("scale"),
                 drops_nans = node.property<bool>("drop_nans"),
                 &kernels](const Inference& inference) {
    return Plan{AttentionPlan(inference, orders, scale, drops_nans, kernels)};
  };
  const Value stored =
      node.output().graph().add_compiled("attention", std::move(kernel), inputs, node).front();
  // The permute that joins the heads then cancels with this one.
  Graph::replace(node.output(), joins != users.end()
                                    ? stored.apply("permute", {{"order", orders[result]}})
                                    : stored);
}

}  // namespace opdock::cpu
