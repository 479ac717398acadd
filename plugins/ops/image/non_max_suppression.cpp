// Greedy selection of the best boxes that do not overlap much.
#include <algorithm>
#include <cmath>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/sizes.hpp>
#include <optional>
#include <span>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

struct Interval {
  float low;
  float high;

  float length() const { return high - low; }
  float overlap(Interval other) const {
    return std::max(std::min(high, other.high) - std::max(low, other.low), 0.0F);
  }
};

struct Box {
  Interval first;
  Interval second;

  float area() const { return first.length() * second.length(); }
  float intersection_over_union(const Box& other) const {
    const float shared = first.overlap(other.first) * second.overlap(other.second);
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }
};

Buffer<Box> read_boxes(TensorView tensor, bool are_centred) {
  const Elements<float> values(tensor);
  const auto interval = [&](std::size_t index) {
    const float a = values[index];
    const float b = values[index + 2];
    return are_centred ? Interval{a - (b / 2), a + (b / 2)}
                       : Interval{std::min(a, b), std::max(a, b)};
  };
  Buffer<Box> boxes(values.size() / 4);
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    boxes[box] = {interval(4 * box), interval((4 * box) + 1)};
  }
  return boxes;
}

template <class T>
std::optional<T> optional_scalar(const Call& call, std::size_t index) {
  const bool is_given = call.has_input(index) && call.input(index).size() > 0;
  return is_given ? std::optional(call.input(index).scalar<T>()) : std::nullopt;
}

class Suppression {
 public:
  explicit Suppression(const Call& call)
      : most_(optional_scalar<std::int64_t>(call, 2).value_or(0)),
        overlap_threshold_(optional_scalar<float>(call, 3).value_or(0)),
        score_threshold_(optional_scalar<float>(call, 4)) {
    require(overlap_threshold_ >= 0 && overlap_threshold_ <= 1,
            "the overlap threshold must be in [0, 1], but is ", overlap_threshold_);
  }

  std::int64_t most_of(std::int64_t count) const {
    return std::clamp<std::int64_t>(most_, 0, count);
  }

  /// Best first; of equal scores, the earlier box.
  Buffer<std::int64_t> select(const Box* boxes, std::span<const float> scores) const {
    Buffer<std::int64_t> heap;
    for (std::int64_t box = 0; box < std::ssize(scores); ++box) {
      if (score_threshold_ ? scores[box] > *score_threshold_ : !std::isnan(scores[box])) {
        heap.push_back(box);
      }
    }
    StopCheck stop;
    const auto is_worse = [&](std::int64_t left, std::int64_t right) {
      stop.after(1);
      return scores[left] < scores[right] || (scores[left] == scores[right] && left > right);
    };
    std::make_heap(heap.begin(), heap.end(), is_worse);
    Buffer<std::int64_t> kept;
    for (; !heap.empty() && std::ssize(kept) < most_; heap.pop_back()) {
      stop.after(std::ssize(kept));
      std::pop_heap(heap.begin(), heap.end(), is_worse);
      const auto suppresses = [&](std::int64_t better) {
        return boxes[better].intersection_over_union(boxes[heap.back()]) > overlap_threshold_;
      };
      if (std::ranges::none_of(kept, suppresses)) {
        kept.push_back(heap.back());
      }
    }
    return kept;
  }

 private:
  std::int64_t most_;
  float overlap_threshold_;
  std::optional<float> score_threshold_;
};

void infer_non_max_suppression(const Inference& node) {
  supported(node.dtype(0), is_float);
  supported(node.dtype(1), is_float);
  node.set_output(0, DType::int64, {unknown_dim, 3});
  const Shape boxes = node.shape(0);
  const Shape scores = node.shape(1);
  require(
      scores.size() == 3 && std::ranges::equal(boxes, Shape{scores[0], scores[2], 4}, may_equal),
      "expected boxes [batch, count, 4] and scores [batch, classes, count], but got ", boxes,
      " and ", scores);
}

void run_non_max_suppression(const Call& call) {
  const Suppression suppression(call);
  const Buffer<Box> boxes = read_boxes(call.input(0), call.property<bool>("centred_boxes"));
  const Elements<float> scores(call.input(1));
  const std::int64_t classes = call.input(1).dim(1);
  const std::int64_t count = call.input(1).dim(2);
  const std::int64_t rows = count > 0 ? std::ssize(scores) / count : 0;
  const std::int64_t most = suppression.most_of(count);
  // Each row has room for its most, and the rest of it is -1.
  Buffer<std::int64_t> kept(rows * most, -1);
  const auto select_rows = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::ranges::copy(suppression.select(boxes.data() + (row / classes * count),
                                           scores.subspan(row * count, count)),
                        kept.begin() + (row * most));
    }
  };
  call.threads().parallel_for(rows, grain_for(count), select_rows);
  const std::int64_t total = std::ssize(kept) - std::ranges::count(kept, -1);
  auto* triple = call.allocate(0, DType::int64, {total, 3}).data<std::int64_t>();
  for (std::int64_t slot = 0; slot < std::ssize(kept); ++slot) {
    if (const std::int64_t row = slot / most; kept[slot] >= 0) {
      triple = std::ranges::copy(std::array{row / classes, row % classes, kept[slot]}, triple).out;
    }
  }
}

}  // namespace

void define_non_max_suppression(Registry& registry) {
  registry
      .op("non_max_suppression",
          "The (batch, class, box) of the best boxes that no better one overlaps too much")
      .inputs({"boxes", "scores", "most_per_class?", "overlap_threshold?", "score_threshold?"})
      .property("centred_boxes", false)
      .infer(infer_non_max_suppression)
      .kernel(run_non_max_suppression)
      .zero_gradient();
}

}  // namespace opdock::ops
