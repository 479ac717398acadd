// Greedy non-maximum suppression (NMS): takes the best box, drops those that overlap it too much,
// and repeats. With a sigma it is Soft-NMS, which lowers their scores instead.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <optional>

namespace opdock::ops {
namespace {

struct Interval {
  float low;
  float high;

  float length() const { return high - low; }
  float overlap(Interval other) const {
    const float shared =
        (other.high < high ? other.high : high) - (low < other.low ? other.low : low);
    return shared < 0 ? 0 : shared;
  }
};

struct Box {
  Interval first;
  Interval second;

  float area() const { return first.length() * second.length(); }
  float intersection_over_union(const Box& other) const {
    const float shared = first.overlap(other.first) * second.overlap(other.second);
    const float ratio = shared / (area() + other.area() - shared);
    return shared > 0 ? ratio : 0;
  }
};

Buffer<Box> read_boxes(TensorView tensor, bool are_centred) {
  const Elements<float> values(tensor);
  const auto interval = [&](std::size_t index) {
    const float a = values[index];
    const float b = values[index + 2];
    const auto [low, high] = std::minmax(a, b);
    return are_centred ? Interval{a - (b / 2), a + (b / 2)} : Interval{low, high};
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

enum SuppressionInput : std::uint8_t {
  max_boxes_input = 2,
  overlap_input,
  score_input,
  sigma_input
};

struct ScoredBox {
  std::int32_t box;
  float score;
  /// How many of the selected boxes the score already accounts for.
  std::int32_t compared = 0;
};

/// The boxes selected so far, in blocks that a new one is compared with in SIMD.
class SelectedBoxes {
 public:
  void add(const Box& box) {
    if (count_ % block_size == 0) {
      blocks_.emplace_back();
    }
    Block& block = blocks_.back();
    const std::size_t lane = count_++ % block_size;
    block[0][lane] = box.first.low;
    block[1][lane] = box.first.high;
    block[2][lane] = box.second.low;
    block[3][lane] = box.second.high;
  }

  /// The threshold is not negative.
  bool overlap(const Box& box, float threshold) const {
    for (std::size_t first = 0; first < count_; first += block_size) {
      const Block& block = blocks_[first / block_size];
      const auto used = static_cast<int>(std::min(count_ - first, block_size));
      int overlapping = 0;
      for (int lane = 0; lane < int{block_size}; ++lane) {
        const Box other{{block[0][lane], block[1][lane]}, {block[2][lane], block[3][lane]}};
        const int exceeds = box.intersection_over_union(other) > threshold ? 1 : 0;
        overlapping += lane < used ? exceeds : 0;
      }
      if (overlapping > 0) {
        return true;
      }
    }
    return false;
  }

 private:
  static constexpr std::size_t block_size = 16;
  using Block = std::array<std::array<float, block_size>, 4>;

  Buffer<Block> blocks_;
  std::size_t count_ = 0;
};

class Suppression {
 public:
  explicit Suppression(const Call& call)
      : count_(call.input(1).dim(2)),
        max_count_(std::clamp<std::int64_t>(
            optional_scalar<std::int64_t>(call, max_boxes_input).value_or(0), 0, count_)),
        overlap_threshold_(optional_scalar<float>(call, overlap_input).value_or(0)),
        score_threshold_(optional_scalar<float>(call, score_input)),
        sigma_(optional_scalar<float>(call, sigma_input).value_or(0)) {
    require(count_ <= INT32_MAX || call.input(1).size() == 0, ErrorCode::limit, count_,
            " boxes are too many");
    require(sigma_ >= 0, "sigma cannot be ", sigma_);
    if (call.property<bool>("overlaps")) {
      overlaps_.emplace(call.input(0));
      return;
    }
    require(overlap_threshold_ >= 0 && overlap_threshold_ <= 1,
            "the overlap threshold must be in [0, 1], but is ", overlap_threshold_);
    boxes_ = read_boxes(call.input(0), call.property<bool>("centred_boxes"));
  }

  std::int64_t most() const { return max_count_; }

  /// Best first; of equal scores, the earlier box. A box whose score falls goes back on the heap.
  Buffer<ScoredBox> select(std::int64_t image, const float* scores) const {
    Buffer<ScoredBox> heap = candidates(scores);
    StopCheck stop;
    const auto is_worse = stoppable(stop, [](const ScoredBox& left, const ScoredBox& right) {
      return left.score < right.score || (left.score == right.score && left.box > right.box);
    });
    std::make_heap(heap.begin(), heap.end(), is_worse);
    Buffer<ScoredBox> selected;
    SelectedBoxes selected_boxes;
    while (!heap.empty() && std::ssize(selected) < max_count_) {
      stop.after(std::ssize(selected));
      std::pop_heap(heap.begin(), heap.end(), is_worse);
      const ScoredBox next = heap.back();
      heap.pop_back();
      if (sigma_ == 0 && !overlaps_) {
        const Box& box = boxes_[(image * count_) + next.box];
        if (!selected_boxes.overlap(box, overlap_threshold_)) {
          selected_boxes.add(box);
          selected.push_back(next);
        }
      } else if (const float score = lowered_score(image, next, selected); score == next.score) {
        selected.push_back(next);
      } else if (is_high_enough(score)) {
        heap.push_back({next.box, score, static_cast<std::int32_t>(selected.size())});
        std::push_heap(heap.begin(), heap.end(), is_worse);
      }
    }
    return selected;
  }

 private:
  /// Few scores pass a threshold, so it is compared with whole blocks in SIMD first.
  Buffer<ScoredBox> candidates(const float* scores) const {
    constexpr std::int64_t block = 16;
    Buffer<ScoredBox> found;
    for (std::int64_t first = 0; first < count_; first += block) {
      if (score_threshold_ && first + block <= count_) {
        int passing = 0;
#pragma GCC unroll 4
        for (std::int64_t offset = 0; offset < block; ++offset) {
          passing += scores[first + offset] > *score_threshold_ ? 1 : 0;
        }
        if (passing == 0) {
          continue;
        }
      }
      for (std::int64_t box = first; box < std::min(count_, first + block); ++box) {
        if (is_high_enough(scores[box])) {
          found.push_back({static_cast<std::int32_t>(box), scores[box]});
        }
      }
    }
    return found;
  }

  bool is_high_enough(float score) const {
    return score_threshold_ ? score > *score_threshold_ : !std::isnan(score);
  }

  /// NaN if the box is dropped. overlap_with(box) compares it with a selected one.
  template <class Overlap>
  float lowered_score(ScoredBox next, const Buffer<ScoredBox>& selected,
                      const Overlap& overlap_with) const {
    if (sigma_ == 0) {
      const auto suppresses = [&](const ScoredBox& better) {
        return overlap_with(better.box) > overlap_threshold_;
      };
      return std::ranges::any_of(selected, suppresses) ? std::numeric_limits<float>::quiet_NaN()
                                                       : next.score;
    }
    for (auto rank = std::ssize(selected); rank > next.compared && is_high_enough(next.score);
         --rank) {
      const float overlap = overlap_with(selected[rank - 1].box);
      next.score *= std::exp(-0.5F / sigma_ * overlap * overlap);
    }
    return next.score;
  }

  float lowered_score(std::int64_t image, ScoredBox next, const Buffer<ScoredBox>& selected) const {
    if (overlaps_) {
      const float* row = overlaps_->data() + (((image * count_) + next.box) * count_);
      return lowered_score(next, selected, [row](std::int32_t other) { return row[other]; });
    }
    const Box* boxes = boxes_.data() + (image * count_);
    return lowered_score(next, selected, [boxes, own = boxes[next.box]](std::int32_t other) {
      return own.intersection_over_union(boxes[other]);
    });
  }

  std::int64_t count_;
  std::int64_t max_count_;
  float overlap_threshold_;
  std::optional<float> score_threshold_;
  float sigma_;
  Buffer<Box> boxes_;
  std::optional<Elements<float>> overlaps_;
};

void infer_non_max_suppression(const Inference& node) {
  require_dtype(node.dtype(0), is_float);
  node.set_output(0, DType::int64, {unknown_dim, 3});
  node.set_output(1, require_dtype(node.dtype(1), is_float), {unknown_dim});
  const Shape boxes = node.shape(0);
  const Shape scores = node.shape(1);
  const bool has_overlaps = node.property<bool>("overlaps");
  require(scores.size() == 3 &&
              std::ranges::equal(boxes, Shape{scores[0], scores[2], has_overlaps ? scores[2] : 4},
                                 may_equal),
          "expected boxes [batch, count, ", has_overlaps ? "count" : "4",
          "] and scores [batch, classes, count], but got ", boxes, " and ", scores);
}

void run_non_max_suppression(const Call& call) {
  const Suppression suppression(call);
  const Elements<float> scores(call.input(1));
  const std::int64_t classes = call.input(1).dim(1);
  const std::int64_t count = call.input(1).dim(2);
  const std::int64_t rows = count > 0 ? std::ssize(scores) / count : 0;
  const std::int64_t most = suppression.most();
  // Each row has `most` slots, and an unused one holds -1.
  Buffer<std::int64_t> kept(rows * most, -1);
  Buffer<float> kept_scores(call.output_count() > 1 ? kept.size() : 0);
  const auto select_rows = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const Buffer<ScoredBox> selected =
          suppression.select(row / classes, scores.data() + (row * count));
      std::ranges::transform(selected, kept.begin() + (row * most), &ScoredBox::box);
      if (!kept_scores.empty()) {
        std::ranges::transform(selected, kept_scores.begin() + (row * most), &ScoredBox::score);
      }
    }
  };
  call.threads().parallel_for(rows, grain_for(count), select_rows);
  const std::int64_t total = std::ssize(kept) - std::ranges::count(kept, -1);
  auto* triple = call.allocate(0, DType::int64, {total, 3}).data<std::int64_t>();
  Buffer<float> listed_scores;
  for (std::int64_t slot = 0; slot < std::ssize(kept); ++slot) {
    if (const std::int64_t row = slot / most; kept[slot] >= 0) {
      triple = std::ranges::copy(std::array{row / classes, row % classes, kept[slot]}, triple).out;
      listed_scores.push_back(kept_scores.empty() ? 0 : kept_scores[slot]);
    }
  }
  if (call.output_count() > 1) {
    call.set_output(1, tensor_of(listed_scores).cast(call.input(1).dtype()));
  }
}

/// The selection is piecewise constant, and the scores of the selected boxes are copies.
Values non_max_suppression_gradient(const Backward& node) {
  Values gradients(node.input_count());
  if (node.output_count() > 1 && node.grad(1)) {
    const Value sigma = node.input(sigma_input);
    require(!sigma || sigma.constant().scalar<float>() == 0, ErrorCode::unsupported,
            "scores that overlaps have lowered have no gradient");
    gradients[1] =
        node.add("scatter_nd", {zero_gradient_like(node.input(1)), node.output(0), node.grad(1)},
                 {{"reduction", "add"}});
  }
  return gradients;
}

}  // namespace

OPDOCK_REGISTER(non_max_suppression, registry) {
  registry
      .op("non_max_suppression",
          "The (batch, class, box) of the best boxes that no better one overlaps too much, and on "
          "request their scores; with a sigma, overlaps lower the scores; with `overlaps`, boxes "
          "holds a matrix of them for each image")
      .inputs({"boxes", "scores", "most_per_class?", "overlap_threshold?", "score_threshold?",
               "sigma?"})
      .outputs(1, 2)
      .property("centred_boxes", false)
      .property("overlaps", false)
      .infer(infer_non_max_suppression)
      .kernel(run_non_max_suppression)
      .gradient(non_max_suppression_gradient);
}

}  // namespace opdock::ops
