// Per-tensor, per-channel and blocked quantisation: which scale or zero point applies to each
// element.
#pragma once

#include <algorithm>
#include <cstdint>
#include <opdock/kernels/narrow_formats.hpp>
#include <opdock/kernels/small_buffer.hpp>
#include <opdock/property.hpp>
#include <opdock/shapes/sizes.hpp>
#include <opdock/tensor.hpp>

namespace opdock::ops {

/// Checks that there is one parameter in all, one for each index of `axis` or, with a `block_size`,
/// one for each block along it.
inline void check_granularity(const PropertyReader& properties, const char* name, const Shape& x,
                              const Shape& parameters) {
  if (may_equal(element_count(parameters), 1)) {
    return;
  }
  const std::size_t axis = normalize_axis(properties.property<std::int64_t>("axis"), x.size());
  Shape expected{x[axis]};
  if (const auto block = properties.property<std::int64_t>("block_size"); block > 0) {
    expected = x;
    expected[axis] = is_known(x[axis]) ? divide_rounding_up(x[axis], block) : unknown_dim;
  }
  require(
      std::equal(expected.begin(), expected.end(), parameters.begin(), parameters.end(), may_equal),
      "the ", name, " must be a single number or have shape ", expected, ", but has shape ",
      parameters);
}

/// Parameters that passed check_granularity, as T.
template <class T>
class BroadcastParameters {
 public:
  /// Absent parameters are a single 0.
  BroadcastParameters(const PropertyReader& properties, Dims x, TensorView parameters)
      : values_(parameters ? parameters.size() : 1) {
    if (parameters) {
      convert_real(parameters.bytes(), parameters.dtype(), values_.data(), dtype_of<T>,
                   values_.size());
    }
    if (values_.size() != 1) {
      const AxisSplit split(x, normalize_axis(properties.property<std::int64_t>("axis"), x.size()));
      extent_ = split.extent;
      inner_ = split.inner;
      block_ = properties.property<std::int64_t>("block_size");
    }
  }

  /// Writes the parameter of each of `count` elements, from row-major position `first` on.
  void expand(std::int64_t first, std::int64_t count, T* to) const {
    for (std::int64_t done = 0; done < count;) {
      done += expand_run(first + done, count - done, to + done);
    }
  }

 private:
  /// Handles the elements whose parameters are equal or adjacent, and says how many those were.
  std::int64_t expand_run(std::int64_t first, std::int64_t most, T* to) const {
    const auto repeat = [&](std::int64_t source, std::int64_t length) {
      return std::fill_n(to, std::min(length, most), values_[source]) - to;
    };
    const auto copy = [&](std::int64_t source, std::int64_t length) {
      return std::copy_n(values_.data() + source, std::min(length, most), to) - to;
    };
    if (values_.size() == 1) {
      return repeat(0, most);
    }
    const std::int64_t within = first % inner_;
    const std::int64_t index = first / inner_ % extent_;
    if (block_ == 0) {
      return inner_ == 1 ? copy(index, extent_ - index) : repeat(index, inner_ - within);
    }
    const std::int64_t row =
        (first / inner_ / extent_ * divide_rounding_up(extent_, block_)) + (index / block_);
    return inner_ == 1 ? repeat(row, std::min(block_ - (index % block_), extent_ - index))
                       : copy((row * inner_) + within, inner_ - within);
  }

  SmallBuffer<T> values_;
  std::int64_t extent_ = 1;
  std::int64_t inner_ = 1;
  std::int64_t block_ = 0;
};

}  // namespace opdock::ops
