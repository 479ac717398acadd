// Non-max suppression in which a better box can lower another's score instead of removing it.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <queue>

#include "../image/flat_scatter.hpp"
#include "definitions.hpp"

namespace opdock::ops {
namespace {

enum SuppressionInput : std::uint8_t { most_input = 2, overlap_input, score_input, sigma_input };

float intersection_over_union(const float* one, const float* other) {
  float shared = 1;
  float area = 1;
  float other_area = 1;
  for (const int axis : {0, 1}) {
    const auto [low, high] = std::minmax(one[axis], one[axis + 2]);
    const auto [other_low, other_high] = std::minmax(other[axis], other[axis + 2]);
    shared *= std::max(std::min(high, other_high) - std::max(low, other_low), 0.0F);
    area *= high - low;
    other_area *= other_high - other_low;
  }
  return shared > 0 ? shared / (area + other_area - shared) : 0;
}

struct Candidate {
  std::int64_t box;
  float score;
  /// How many of the selected boxes the score already accounts for.
  std::size_t compared = 0;

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && box > other.box);
  }
};

class Selection {
 public:
  explicit Selection(const Call& call)
      : boxes_(call.input(0)),
        scores_(call.input(1)),
        are_overlaps_(call.property<bool>("overlaps")),
        most_overlap_(call.input(overlap_input).scalar<float>()),
        least_score_(call.has_input(score_input) ? call.input(score_input).scalar<float>()
                                                 : std::numeric_limits<float>::lowest()),
        sigma_(call.has_input(sigma_input) ? call.input(sigma_input).scalar<float>() : 0) {
    require(are_overlaps_ || (most_overlap_ >= 0 && most_overlap_ <= 1),
            "the overlap threshold must be in [0, 1], but is ", most_overlap_);
    require(sigma_ >= 0, "sigma cannot be ", sigma_);
  }

  /// A candidate whose score falls goes back into the queue.
  Buffer<Candidate> best(std::int64_t most) const {
    std::priority_queue<Candidate, Buffer<Candidate>> queue;
    StopCheck stop;
    for (std::int64_t box = 0; box < std::ssize(scores_); ++box) {
      stop.after(1);
      if (scores_[box] > least_score_) {
        queue.push({box, scores_[box]});
      }
    }
    Buffer<Candidate> selected;
    while (!queue.empty() && std::ssize(selected) < most) {
      stop.after(std::ssize(selected) + 16);
      const Candidate next = queue.top();
      queue.pop();
      const float score = lowered_score(next, selected);
      if (score == next.score) {
        selected.push_back(next);
      } else if (score > least_score_) {
        queue.push({next.box, score, selected.size()});
      }
    }
    return selected;
  }

 private:
  float lowered_score(const Candidate& next, const Buffer<Candidate>& selected) const {
    float score = next.score;
    for (std::size_t rank = selected.size(); rank > next.compared && score > least_score_; --rank) {
      const std::int64_t better = selected[rank - 1].box;
      const float overlap =
          are_overlaps_ ? boxes_[(next.box * std::ssize(scores_)) + better]
                        : intersection_over_union(&boxes_[4 * next.box], &boxes_[4 * better]);
      if (sigma_ > 0) {
        score *= std::exp(-0.5F / sigma_ * overlap * overlap);
      } else if (overlap > most_overlap_) {
        score = least_score_;
      }
    }
    return score;
  }

  Elements<float> boxes_;
  Elements<float> scores_;
  bool are_overlaps_;
  float most_overlap_;
  float least_score_;
  float sigma_;
};

void infer_suppression(const Inference& node) {
  supported(node.dtype(0), is_float);
  node.set_output(0, DType::int32, {unknown_dim});
  node.set_output(1, supported(node.dtype(1), is_float), {unknown_dim});
  node.set_output(2, DType::int32, {});
  const Shape boxes = node.shape(0);
  const Shape scores = node.shape(1);
  require(
      scores.size() == 1 &&
          std::ranges::equal(
              boxes, Shape{scores[0], node.property<bool>("overlaps") ? scores[0] : 4}, may_equal),
      "boxes of shape ", boxes, " do not fit scores of shape ", scores);
}

void run_suppression(const Call& call) {
  const auto most = call.input(most_input).scalar<std::int64_t>();
  require(most >= 0, "the number of boxes to select cannot be ", most);
  const Buffer<Candidate> selected = Selection(call).best(most);
  const Shape shape{call.property<bool>("pad_to_max_output_size") ? most : std::ssize(selected)};
  const Tensor boxes = Tensor::zeros(DType::int32, shape);
  const Tensor scores = Tensor::zeros(DType::float32, shape);
  for (std::size_t rank = 0; rank < selected.size(); ++rank) {
    boxes.data<std::int32_t>()[rank] = static_cast<std::int32_t>(selected[rank].box);
    scores.data<float>()[rank] = selected[rank].score;
  }
  call.set_output(0, boxes);
  call.set_output(1, scores.cast(call.input(1).dtype()));
  *call.output(2).data<std::int32_t>() = static_cast<std::int32_t>(selected.size());
}

/// Which boxes are selected is piecewise constant, and their scores are copies.
Values suppression_gradient(const Backward& node) {
  const Value sigma = node.input(sigma_input);
  require(!sigma || sigma.constant().scalar<float>() == 0,
          "scores that overlaps have lowered have no gradient");
  const Value boxes = cast_to(node.output(0), DType::int64);
  const Value count = boxes.apply("size_of");
  const Value ranks = node.add("range", {count.like(0), count, count.like(1)});
  const Value is_selected = node.add("less", {ranks, cast_to(node.output(2), DType::int64)});
  Values gradients(node.input_count());
  gradients[1] = added_at(node.grad(1), node.add("where", {is_selected, boxes, boxes.like(-1)}),
                          node.input(1).known_shape());
  return gradients;
}

}  // namespace

void define_suppression(Registry& registry) {
  registry
      .op("tensorflow.NonMaxSuppression",
          "The best boxes that no better one overlaps too much, their scores and their number; "
          "with a sigma, overlaps lower the scores; with `overlaps`, boxes is a matrix of them")
      .inputs({"boxes", "scores", "most", "overlap_threshold", "score_threshold?", "sigma?"})
      .outputs(3)
      .property("overlaps", false)
      .property("pad_to_max_output_size", false)
      .infer(infer_suppression)
      .kernel(run_suppression)
      .gradient(suppression_gradient);
}

}  // namespace opdock::ops
