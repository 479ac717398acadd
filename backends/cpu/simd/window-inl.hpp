// Depthwise convolution and the gradient of max pooling. A vector holds neighbouring channels.

/// Several pixels share each load of a weight and hide the latency of its multiply-add.
template <Index Pixels, bool IsGrouped>
HWY_INLINE void depthwise_pixels(const DepthwiseRows& job, Index first, Index channel,
                                 Index count) {
  const float* weights = job.weights + channel;
  const float* inputs[Pixels];
  Floats sums[Pixels];
  const Floats bias = job.bias != nullptr ? load(job.bias + channel, count) : splat(0.0F);
#pragma GCC unroll 8
  for (Index pixel = 0; pixel < Pixels; ++pixel) {
    inputs[pixel] = job.input + job.row_offsets[first + pixel] + channel;
    sums[pixel] = bias;
  }
  for (Index tap = 0; tap < job.taps; ++tap, weights += job.padded_channels) {
    const Floats weight = load(weights);
    const Index offset = job.tap_offsets[tap];
    Floats values[Pixels];
#pragma GCC unroll 8
    for (Index pixel = 0; pixel < Pixels; ++pixel) {
      values[pixel] = load(inputs[pixel] + offset, count);
      sums[pixel] = hn::MulAdd(values[pixel], weight, sums[pixel]);
    }
    for (std::int32_t other = 1; IsGrouped && other < job.group_size; ++other) {
      weights += job.padded_channels;
      const Floats factor = load(weights);
      const auto swap =
          hn::IndicesFromVec(Tag<float>(), hn::Xor(hn::Iota(Tag<std::int32_t>(), 0), splat(other)));
#pragma GCC unroll 8
      for (Index pixel = 0; pixel < Pixels; ++pixel) {
        sums[pixel] = hn::MulAdd(hn::TableLookupLanes(values[pixel], swap), factor, sums[pixel]);
      }
    }
  }
  const Floats low = splat(job.clamp.low);
  const Floats high = splat(job.clamp.high);
#pragma GCC unroll 8
  for (Index pixel = 0; pixel < Pixels; ++pixel) {
    const Index position = job.output_offsets[first + pixel] + channel;
    if (job.residual != nullptr) {
      sums[pixel] += load(job.residual + position, count);
    }
    store(at_most(at_least(sums[pixel], low), high), job.output + position, count);
  }
}

template <Index Pixels, bool IsGrouped>
void depthwise_channels(const DepthwiseRows job, Index first) {
  Index channel = 0;
  for (; channel + lanes <= job.channels; channel += lanes) {
    depthwise_pixels<Pixels, IsGrouped>(job, first, channel, lanes);
  }
  if (channel < job.channels) {
    depthwise_pixels<Pixels, IsGrouped>(job, first, channel, job.channels - channel);
  }
}

void depthwise_rows(const DepthwiseRows& job) {
  constexpr Index pixels = 6;
  Index row = 0;
  for (; row + pixels <= job.rows; row += pixels) {
    job.group_size > 1 ? depthwise_channels<pixels, true>(job, row)
                       : depthwise_channels<pixels, false>(job, row);
  }
  for (; row < job.rows; ++row) {
    depthwise_channels<1, true>(job, row);
  }
}

/// The pixels' gradients stay in registers while the taps go by.
template <Index Pixels>
void depthwise_gradient_pixels(const DepthwiseGradientRows job, Index first) {
  for (Index channel = 0; channel < job.channels; channel += lanes) {
    const Index count = job.channels - channel;
    const float* inputs[Pixels];
    Floats gradients[Pixels];
#pragma GCC unroll 8
    for (Index pixel = 0; pixel < Pixels; ++pixel) {
      inputs[pixel] = job.input + job.row_offsets[first + pixel] + channel;
      gradients[pixel] = load(job.gradient + ((first + pixel) * job.channels) + channel, count);
    }
    float* sums = job.sums + channel;
    for (Index tap = 0; tap < job.taps; ++tap, sums += job.channels) {
      const Index offset = job.tap_offsets[tap];
      Floats sum = splat(0.0F);
#pragma GCC unroll 8
      for (Index pixel = 0; pixel < Pixels; ++pixel) {
        sum = hn::MulAdd(load(inputs[pixel] + offset, count), gradients[pixel], sum);
      }
      store(load(sums, count) + sum, sums, count);
    }
  }
}

void depthwise_gradient_rows(const DepthwiseGradientRows& job) {
  constexpr Index pixels = 8;
  Index row = 0;
  for (; row + pixels <= job.rows; row += pixels) {
    depthwise_gradient_pixels<pixels>(job, row);
  }
  for (; row < job.rows; ++row) {
    depthwise_gradient_pixels<1>(job, row);
  }
}

void max_pool_gradient_pixel(const float* input, const Index* tap_offsets, Index taps,
                             Index channels, const float* gradient, float* sums) {
  for (Index channel = 0; channel < channels; channel += lanes) {
    const Index count = channels - channel;
    Floats best = splat(-std::numeric_limits<float>::infinity());
    for (Index tap = 0; tap < taps; ++tap) {
      best = larger(best, load(input + tap_offsets[tap] + channel, count));
    }
    Floats unclaimed = load(gradient + channel, count);
    for (Index tap = 0; tap < taps; ++tap) {
      const Index position = tap_offsets[tap] + channel;
      const Floats values = load(input + position, count);
      const auto wins = hn::Or(hn::Eq(values, best), hn::IsNaN(values));
      store(load(sums + position, count) + hn::IfThenElseZero(wins, unclaimed), sums + position,
            count);
      unclaimed = hn::IfThenZeroElse(wins, unclaimed);
    }
  }
}
