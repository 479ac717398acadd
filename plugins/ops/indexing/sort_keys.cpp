#include "sort_keys.hpp"

#include <algorithm>
#include <opdock/kernels/work_limits.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

Buffer<std::uint64_t> ranks_of_strings(TensorView tensor) {
  Buffer<std::pair<std::string_view, std::int64_t>> sorted(tensor.size());
  for (std::int64_t index = 0; index < std::ssize(sorted); ++index) {
    sorted[index] = {tensor.string(index), index};
  }
  StopCheck stop;
  std::sort(sorted.begin(), sorted.end(), [&](const auto& left, const auto& right) {
    stop.after(std::ssize(left.first) + 1);
    return left.first < right.first;
  });
  Buffer<std::uint64_t> keys(sorted.size());
  for (std::uint64_t place = 1, rank = 0; place < sorted.size(); ++place) {
    stop.after(std::ssize(sorted[place].first) + 1);
    rank += sorted[place].first != sorted[place - 1].first ? 1 : 0;
    keys[sorted[place].second] = rank;
  }
  return keys;
}

}  // namespace

Buffer<std::uint64_t> sort_keys(TensorView tensor) {
  if (tensor.dtype() == DType::string) {
    return ranks_of_strings(tensor);
  }
  Buffer<std::uint64_t> keys(tensor.size());
  const Tensor widened = is_half(tensor.dtype()) ? tensor.cast(DType::float32) : Tensor();
  const TensorView numbers = widened ? TensorView(widened) : tensor;
  dispatch<Numbers::With<bool>>(numbers.dtype(), [&]<class T>() {
    std::ranges::transform(numbers.values<T>(), keys.begin(), sort_key<T>);
  });
  return keys;
}

}  // namespace opdock::ops
