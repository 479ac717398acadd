// 2-D depthwise convolution in NHWC, one output row at a time and with no padded copy.
#pragma once

#include <algorithm>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/window.hpp>

#include "gemm/gemm.hpp"

namespace opdock::cpu {

class DepthwiseLines {
 public:
  static bool suits(const Window& window) {
    return window.size.size() == 2 && window.size[0] <= max_rows && window.size[1] % 2 == 1 &&
           window.size[1] >= 3 && window.size[1] <= 7 && window.strides[1] <= 2 &&
           window.dilations[1] == 1;
  }

  /// `input` is [batch, height, width, channels].
  DepthwiseLines(const Shape& input, const Window& window, const Kernels& kernels)
      : kernels_(kernels), input_(input), window_(window) {
    check_room(window.output[1], sizeof(Index), "the run");
    pixels_.resize(window.output[1]);
    for (Index pixel = 0; pixel < window.output[1]; ++pixel) {
      pixels_[pixel] = pixel * input.back();
    }
  }

  /// Some of the channels, whose weights are packed as those of depthwise_filters.
  struct Operands {
    Index first_channel;
    Index channels;
    Index input_stride;
    const float* weights;
    const float* bias;  ///< or nullptr
    float* output;
    const Activation& activation;
  };

  /// The rows of the input that the output's rows from `first` up to `end` read.
  std::pair<Index, Index> rows_read(Index first, Index end) const {
    const Index last = top_of(end - 1) + ((window_.size[0] - 1) * window_.dilations[0]);
    return {std::clamp<Index>(top_of(first), 0, input_[1]),
            std::clamp<Index>(last + 1, 0, input_[1])};
  }

  /// input_row(y) is where the operands' first channel lies in that row of the image.
  template <class InputRow>
  void run(const Operands& operands, Index image, Index row, const InputRow& input_row) const {
    const Index weight_stride =
        (input_.back() + kernels_.lanes - 1) / kernels_.lanes * kernels_.lanes;
    std::array<const float*, max_rows> rows;
    Index count = 0;
    Index skipped = 0;
    for (Index tap = 0; tap < window_.size[0]; ++tap) {
      const Index y = top_of(row) + (tap * window_.dilations[0]);
      if (y < 0) {
        ++skipped;
      } else if (y < input_[1]) {
        rows[count++] = input_row(y);
      }
    }
    const Index width = window_.output[1];
    const Index first = operands.first_channel;
    float* output =
        operands.output + (((image * window_.output[0]) + row) * width * input_.back()) + first;
    kernels_.depthwise_lines[(window_.size[1] - 3) / 2][window_.strides[1] - 1](
        {.rows = rows.data(),
         .row_count = count,
         .input_width = input_[2],
         .input_stride = operands.input_stride,
         .pad = window_.pad_begin[1],
         .weights = operands.weights + (skipped * window_.size[1] * weight_stride) + first,
         .weight_stride = weight_stride,
         .bias = operands.bias != nullptr ? operands.bias + first : nullptr,
         .channels = operands.channels,
         .output = output,
         .output_width = width,
         .output_stride = input_.back(),
         .clamp = operands.activation.clamp});
    operands.activation.apply_function(kernels_, output, pixels_.data(), width, operands.channels);
  }

 private:
  static constexpr Index max_rows = 16;

  Index top_of(Index row) const { return (row * window_.strides[0]) - window_.pad_begin[0]; }

  const Kernels& kernels_;
  Shape input_;
  Window window_;
  /// Where each pixel of a row of the output begins.
  Buffer<Index> pixels_;
};

}  // namespace opdock::cpu
