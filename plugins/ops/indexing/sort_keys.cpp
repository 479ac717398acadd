#include "sort_keys.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

std::uint64_t key_of_float(double number) {
  if (std::isnan(number)) {
    return std::numeric_limits<std::uint64_t>::max();
  }
  const auto bits = std::bit_cast<std::uint64_t>(number);
  return number < 0 ? ~bits : bits | sign_bit;
}

template <class T>
std::uint64_t key_of_number(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    return key_of_float(number);
  } else {
    return static_cast<std::uint64_t>(number) ^ (std::is_signed_v<T> ? sign_bit : 0);
  }
}

void read_keys_of_halves(const std::uint16_t* halves, DType dtype, std::int64_t stride,
                         std::int64_t count, std::uint64_t* keys) {
  std::array<std::uint16_t, chunk_length> gathered;
  std::array<float, chunk_length> numbers;
  for (std::int64_t done = 0; done < count; done += chunk_length) {
    const std::int64_t length = std::min(chunk_length, count - done);
    for (std::int64_t index = 0; index < length; ++index) {
      gathered[index] = halves[(done + index) * stride];
    }
    convert(gathered.data(), dtype, numbers.data(), DType::float32, length);
    std::transform(numbers.begin(), numbers.begin() + length, keys + done, key_of_float);
  }
}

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
  read_sort_keys(tensor, 0, 1, std::ssize(keys), keys.data());
  return keys;
}

void read_sort_keys(TensorView tensor, std::int64_t first, std::int64_t stride, std::int64_t count,
                    std::uint64_t* keys) {
  if (is_half(tensor.dtype())) {
    read_keys_of_halves(tensor.data_as<std::uint16_t>() + first, tensor.dtype(), stride, count,
                        keys);
    return;
  }
  dispatch<Numbers::With<bool>>(tensor.dtype(), [&]<class T>() {
    const T* numbers = tensor.data_as<T>() + first;
    for (std::int64_t index = 0; index < count; ++index) {
      keys[index] = key_of_number(numbers[index * stride]);
    }
  });
}

}  // namespace opdock::ops
