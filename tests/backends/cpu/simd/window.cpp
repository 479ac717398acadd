// Depthwise convolution, its gradient, and that of max pooling.
#include "check.hpp"

namespace opdock::cpu::test {
namespace {

/// Output pixel p reads the input's pixels from p to p + taps - 1.
struct Windows {
  static constexpr Index pixels = 11;
  static constexpr Index taps = 3;

  float at(Index pixel, Index tap, Index channel) const {
    return input[(pixel * channels) + tap_offsets[tap] + channel];
  }

  Index channels;
  Array<float> input = noise((pixels + taps - 1) * channels);
  Array<Index> row_offsets = offsets(pixels, channels);
  Array<Index> tap_offsets = offsets(taps, channels);
};

SIMD_CHECK(depthwise) {
  for (const Index channels : lengths(kernels)) {
    for (const bool ends : {false, true}) {
      const Windows windows{channels};
      const Index padded = in_whole_vectors(channels, kernels);
      const Array<float> weights = noise(Windows::taps * padded);
      Array<float> output = noise(Windows::pixels * channels);
      const Epilogue epilogue(ends, channels, std::ssize(output));
      entry(kernels.depthwise)({.input = windows.input.data(),
                                .row_offsets = windows.row_offsets.data(),
                                .rows = Windows::pixels,
                                .tap_offsets = windows.tap_offsets.data(),
                                .taps = Windows::taps,
                                .channels = channels,
                                .weights = weights.data(),
                                .padded_channels = padded,
                                .bias = epilogue.bias(),
                                .output = output.data(),
                                .output_offsets = windows.row_offsets.data(),
                                .residual = epilogue.residual(),
                                .clamp = epilogue.clamp});
      expect_each(output, [&](Index i) {
        const Index channel = i % channels;
        const double sum = sum_over(Windows::taps, [&](Index tap) {
          return windows.at(i / channels, tap, channel) * weights[(tap * padded) + channel];
        });
        return epilogue.applied(sum, channel, i);
      });
    }
  }
}

void expect_depthwise_line(const Kernels& kernels, Index taps, Index stride, Index width,
                           Index pad) {
  const Index channels = (2 * kernels.lanes) + 1;
  const Index padded = in_whole_vectors(channels, kernels);
  const std::array rows{noise(width * channels), noise(width * channels)};
  const Array<const float*> starts{rows[0].data(), rows[1].data()};
  const Array<float> weights = noise(2 * taps * padded);
  const Index output_width = ((width + (2 * pad) - taps) / stride) + 1;
  Array<float> output = noise(output_width * channels);
  const Epilogue epilogue(pad == 0, channels, 0);
  entry(kernels.depthwise_lines[(taps / 2) - 1][stride - 1])({.rows = starts.data(),
                                                              .row_count = 2,
                                                              .input_width = width,
                                                              .input_stride = channels,
                                                              .pad = pad,
                                                              .weights = weights.data(),
                                                              .weight_stride = padded,
                                                              .bias = epilogue.bias(),
                                                              .channels = channels,
                                                              .output = output.data(),
                                                              .output_width = output_width,
                                                              .output_stride = channels,
                                                              .clamp = epilogue.clamp});
  expect_each(output, [&](Index i) {
    const Index channel = i % channels;
    const double sum = sum_over(2 * taps, [&](Index tap) {
      const Index column = (i / channels * stride) - pad + (tap % taps);
      const bool is_inside = column >= 0 && column < width;
      return is_inside ? rows[tap / taps][(column * channels) + channel] *
                             weights[(tap * padded) + channel]
                       : 0;
    });
    return epilogue.applied(sum, channel, i);
  });
}

SIMD_CHECK(depthwise_lines) {
  for (const Index taps : {3, 5, 7}) {
    for (const Index stride : {1, 2}) {
      expect_depthwise_line(kernels, taps, stride, 1, taps / 2);
      expect_depthwise_line(kernels, taps, stride, 31, taps / 2);
      expect_depthwise_line(kernels, taps, stride, 16, 0);
    }
  }
}

SIMD_CHECK(depthwise_gradient) {
  for (const Index channels : lengths(kernels)) {
    const Windows windows{channels};
    const Array<float> gradient = noise(Windows::pixels * channels);
    const Array<float> before = noise(Windows::taps * channels);
    Array<float> sums = before;
    entry(kernels.depthwise_gradient)({.input = windows.input.data(),
                                       .row_offsets = windows.row_offsets.data(),
                                       .rows = Windows::pixels,
                                       .tap_offsets = windows.tap_offsets.data(),
                                       .taps = Windows::taps,
                                       .channels = channels,
                                       .gradient = gradient.data(),
                                       .sums = sums.data()});
    expect_each(sums, [&](Index i) {
      const Index channel = i % channels;
      const auto term = [&](Index row) {
        const Index pixel = windows.row_offsets[row] / channels;
        return windows.at(pixel, i / channels, channel) * gradient[(row * channels) + channel];
      };
      return before[i] + sum_over(Windows::pixels, term);
    });
  }
}

/// The tap of the first pixel's first maximum or NaN.
Index winning_tap(const Windows& windows, Index channel) {
  Index best = 0;
  for (Index tap = 1; tap < Windows::taps && !std::isnan(windows.at(0, best, channel)); ++tap) {
    best = windows.at(0, tap, channel) <= windows.at(0, best, channel) ? best : tap;
  }
  return best;
}

SIMD_CHECK(max_pool_gradient) {
  for (const Index channels : lengths(kernels)) {
    Windows windows{channels};
    Array<float>& input = windows.input;
    input = noise(Windows::taps * channels);
    std::ranges::transform(input, input.begin(),
                           [](float x) { return std::round(x); });  // for ties
    input[channels] = std::numeric_limits<float>::quiet_NaN();
    const Index* taps = windows.tap_offsets.data();

    const Array<float> gradient = noise(channels);
    Array<float> sums(input.size(), 1);
    entry(kernels.max_pool_gradient)(input.data(), taps, Windows::taps, channels, gradient.data(),
                                     sums.data());
    expect_each(sums, [&](Index i) {
      const Index channel = i % channels;
      return 1 + (i == taps[winning_tap(windows, channel)] + channel ? gradient[channel] : 0);
    });
  }
}

}  // namespace
}  // namespace opdock::cpu::test
