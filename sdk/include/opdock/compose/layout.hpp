// Between channels-last data (NHWC) and the channels-first layout (NCHW) that `convolution`, `pool`
// and `batch_norm` take. The passes cancel the permutes between neighbouring layers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/builders.hpp>

namespace opdock {

/// The layout of a batch of images with any number of spatial axes.
class DataLayout {
 public:
  DataLayout(std::size_t spatial_rank, bool channels_last)
      : rank_(spatial_rank + 2), channels_last_(channels_last) {}

  std::size_t rank() const { return rank_; }
  /// The data's axes in the order batch, channels, spatial axes.
  Shape order() const {
    Shape axes = axis_range(0, rank_);
    if (channels_last_) {
      std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
    }
    return axes;
  }
  /// From this layout to NCHW.
  Value to_channels_first(Value x) const { return channels_last_ ? permute(x, order()) : x; }
  /// From NCHW to this layout.
  Value from_channels_first(Value x) const {
    Shape axes = axis_range(0, rank_);
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
    return channels_last_ ? permute(x, axes) : x;
  }

 private:
  std::size_t rank_;
  bool channels_last_;
};

/// The `groups` of a convolution of x [batch, channels, ...] whose filters read `group_size`
/// channels each, for a framework that has no such attribute. If the channels are not known it is
/// 1, which spares ordinary models a compilation for each shape; the convolution refuses a misfit.
inline std::int64_t groups_from_channels(Value x, std::int64_t group_size) {
  const Shape shape = x.type().shape;
  return shape.size() > 1 && group_size > 0 ? std::max<std::int64_t>(shape[1] / group_size, 1) : 1;
}

}  // namespace opdock
