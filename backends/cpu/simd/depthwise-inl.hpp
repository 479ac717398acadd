// One row of an NHWC depthwise convolution. A block of neighbouring pixels reads each input once
// for all the taps that use it. Its 7 accumulators, a row of 7 taps and that input fit AVX2's 16
// registers, and 7 divides the widths of most networks. Taps beyond the image are skipped, so the
// input needs no padded copy.

constexpr Index line_pixels = 7;

/// Bit i of `inside` says whether the block's input column i is in the image.
template <Index Taps, Index Stride>
HWY_INLINE void depthwise_block(const DepthwiseLine& job, Index first, std::uint32_t inside,
                                Index channel, Index count) {
  constexpr Index columns = ((line_pixels - 1) * Stride) + Taps;
  float* output = job.output + (first * job.output_stride) + channel;
  const float* ahead = output;
  Floats sums[line_pixels];
  const Floats bias = job.bias != nullptr ? load(job.bias + channel, count) : splat(0.0F);
#pragma GCC unroll 7
  for (Index pixel = 0; pixel < line_pixels; ++pixel, ahead = opaque(ahead + job.output_stride)) {
    sums[pixel] = bias;
    fetch_vector(ahead);
  }
  const float* weights = job.weights + channel;
  const Index start = (((first * Stride) - job.pad) * job.input_stride) + channel;
  for (Index row = 0; row < job.row_count; ++row) {
    Floats taps[Taps];
#pragma GCC unroll 7
    for (Index tap = 0; tap < Taps; ++tap, weights = opaque(weights + job.weight_stride)) {
      taps[tap] = load(weights);
    }
    const float* line = job.rows[row] + start;
    inside = opaque(inside);
#pragma GCC unroll 19
    for (Index column = 0; column < columns; ++column, line = opaque(line + job.input_stride)) {
      if (HWY_LIKELY((inside >> column) & 1U)) {
        const Floats input = load(line, count);
#pragma GCC unroll 7
        for (Index pixel = 0; pixel < line_pixels; ++pixel) {
          if (const Index tap = column - (pixel * Stride); tap >= 0 && tap < Taps) {
            sums[pixel] = hn::MulAdd(input, taps[tap], sums[pixel]);
          }
        }
      }
    }
  }
  const Floats low = splat(job.clamp.low);
  const Floats high = splat(job.clamp.high);
  const Index pixels = opaque(job.output_width - first);
#pragma GCC unroll 7
  for (Index pixel = 0; pixel < line_pixels; ++pixel, output = opaque(output + job.output_stride)) {
    if (HWY_LIKELY(pixel < pixels)) {
      store(at_most(at_least(sums[pixel], low), high), output, count);
    }
  }
}

template <Index Taps, Index Stride>
void depthwise_line(const DepthwiseLine& given) {
  constexpr Index columns = ((line_pixels - 1) * Stride) + Taps;
  const DepthwiseLine job = given;
  for (Index first = 0; first < job.output_width; first += line_pixels) {
    const Index left = (first * Stride) - job.pad;
    const auto before = [&](Index edge) {
      return (1U << std::clamp<Index>(edge - left, 0, columns)) - 1;
    };
    const std::uint32_t inside = before(job.input_width) & ~before(0);
    Index channel = 0;
    for (; channel + lanes <= job.channels; channel += lanes) {
      depthwise_block<Taps, Stride>(job, first, inside, channel, lanes);
    }
    if (channel < job.channels) {
      depthwise_block<Taps, Stride>(job, first, inside, channel, job.channels - channel);
    }
  }
}

constexpr void list_depthwise_lines(Kernels& kernels) {
  kernels.depthwise_lines = {{{depthwise_line<3, 1>, depthwise_line<3, 2>},
                              {depthwise_line<5, 1>, depthwise_line<5, 2>},
                              {depthwise_line<7, 1>, depthwise_line<7, 2>}}};
}
