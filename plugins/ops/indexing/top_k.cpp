// Top-k selection along an axis, and top-k accuracy.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/copy_runs.hpp>
#include <opdock/kernels/small_buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>
#include <span>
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

/// The k best of the candidates that it is offered, in order of position. A few are kept sorted.
/// More are gathered until the room is full, and then the k best stay.
class BestCandidates {
 public:
  BestCandidates(std::int64_t k, std::int64_t extent)
      : k_(k), room_(k <= max_sorted ? k : std::min(extent, (2 * k) + 1)) {}

  void clear() { size_ = 0; }
  /// Whether a later candidate counts only if it beats worst().
  bool has_bar() const { return has_bar_ && size_ >= k_; }
  const Candidate& worst() const { return room_[k_ - 1]; }

  void offer(Candidate candidate) {
    if (k_ > max_sorted) {
      gather(candidate);
    } else if (size_ < k_ || candidate.first < worst().first) {
      size_ = std::min(size_ + 1, k_);
      std::int64_t place = size_ - 1;
      for (; place > 0 && candidate.first < room_[place - 1].first; --place) {
        room_[place] = room_[place - 1];
      }
      room_[place] = candidate;
    }
  }

  /// Best first.
  std::span<const Candidate> sorted() {
    if (k_ > max_sorted) {
      keep_best();
      std::sort(room_.begin(), room_.begin() + k_, stoppable(stop_, std::less<Candidate>()));
    }
    return room_.first(k_);
  }

 private:
  static constexpr std::int64_t max_sorted = 64;

  void gather(Candidate candidate) {
    has_bar_ = has_bar_ && size_ > 0;
    room_[size_++] = candidate;
    if (size_ == std::ssize(room_)) {
      keep_best();
    }
  }

  void keep_best() {
    std::nth_element(room_.begin(), room_.begin() + k_ - 1, room_.begin() + size_,
                     stoppable(stop_, std::less<Candidate>()));
    size_ = k_;
    has_bar_ = true;
  }

  std::int64_t k_;
  SmallBuffer<Candidate, 16384> room_;
  std::int64_t size_ = 0;
  bool has_bar_ = k_ <= max_sorted;
  StopCheck stop_;
};

/// Offers a line's elements. Once there is a bar, few of them pass it, so it is compared with whole
/// blocks in SIMD. NaN passes any bar, and its key then decides.
template <class T, bool Largest>
void offer_line(const std::byte* start, std::int64_t extent, std::int64_t stride,
                BestCandidates& best) {
  constexpr std::int64_t block = 32;
  const T* line = reinterpret_cast<const T*>(start);
  const auto offer = [&](std::int64_t index) {
    const std::uint64_t key = sort_key(line[index * stride]);
    best.offer({Largest ? ~key : key, index});
  };
  std::int64_t index = 0;
  for (; index < extent && !best.has_bar(); ++index) {
    offer(index);
  }
  T bar = line[best.worst().second * stride];
  const auto passes = [&](T value) { return Largest ? !(value <= bar) : !(value >= bar); };
  StopCheck stop;
  while (index < extent) {
    stop.after(block);
    if (stride == 1 && index + block <= extent) {
      int passing = 0;
#pragma GCC unroll 8
      for (std::int64_t offset = 0; offset < block; ++offset) {
        passing += passes(line[index + offset]) ? 1 : 0;
      }
      if (passing == 0) {
        index += block;
        continue;
      }
    }
    for (const std::int64_t end = std::min(extent, index + block); index < end; ++index) {
      if (passes(line[index * stride])) [[unlikely]] {
        offer(index);
        bar = line[best.worst().second * stride];
      }
    }
  }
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
  auto* offer = offer_line<float, true>;
  dispatch<Numbers>(x.dtype(), [&]<class T>() {
    offer = call.property<bool>("largest") ? offer_line<T, true> : offer_line<T, false>;
  });
  const auto bytes = static_cast<std::int64_t>(size_of(x.dtype()));
  auto* positions = call.output(1).data<std::int64_t>();
  const auto select_in_lines = [&](std::int64_t begin, std::int64_t end) {
    BestCandidates best(to.extent, from.extent);
    for (std::int64_t line = begin; line < end; ++line) {
      const std::byte* source = x.bytes() + (from.line_start(line) * bytes);
      best.clear();
      offer(source, from.extent, from.inner, best);
      const std::span<const Candidate> chosen = best.sorted();
      with_run_copier(bytes, [&](const auto copy) {
        std::int64_t target = to.line_start(line);
        for (const Candidate& candidate : chosen) {
          positions[target] = candidate.second;
          copy(values.bytes() + (target * bytes), source + (candidate.second * from.inner * bytes));
          target += to.inner;
        }
      });
    }
  };
  call.threads().parallel_for(from.outer * from.inner, grain_for(from.extent + (64 * to.extent)),
                              select_in_lines);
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
      .kernel(widen_halves(run_top_k))
      .gradient([](const Backward& node) {
        return scatter_add_elements(node.grad(0), node.output(1),
                                    node.property<std::int64_t>("axis"), node.input(0));
      });
  registry.op("in_top_k", "Whether a row is finite, and fewer than k classes beat its target")
      .inputs({"scores", "targets", "k"})
      .decompose(decompose_in_top_k);
}

}  // namespace opdock::ops
