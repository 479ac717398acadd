// Softmax and layer normalisation of one row.

/// A long row's sum moves to a double after this many elements.
constexpr Index summed_block = 64 * lanes;

void softmax_row(const float* x, const float* mask, float scale, Index length, float* y) {
  const Floats lowest = splat(-std::numeric_limits<float>::infinity());
  Floats largest = lowest;
  for (Index done = 0; done < length; done += lanes) {
    const Index count = std::min(lanes, length - done);
    Floats logits = load(x + done, count) * splat(scale);
    if (mask != nullptr) {
      logits += load(mask + done, count);
    }
    store(logits, y + done, count);
    // A NaN may be lost here, but it reaches every result through the sum.
    largest = hn::Max(largest, count == lanes ? logits : first_lanes(logits, count, lowest));
  }
  largest = hn::MaxOfLanes(Tag<float>(), largest);
  double total = 0;
  for (Index start = 0; start < length; start += summed_block) {
    Floats sum = splat(0.0F);
    for (Index done = start; done < std::min(length, start + summed_block); done += lanes) {
      const Index count = std::min(lanes, length - done);
      const Floats weights = exp_of_negative(load(y + done, count) - largest);
      store(weights, y + done, count);
      sum += count == lanes ? weights : first_lanes(weights, count, splat(0.0F));
    }
    total += sum_of(sum);
  }
  const Floats share = splat(1 / static_cast<float>(total));
  for (Index done = 0; done < length; done += lanes) {
    store(load(y + done, length - done) * share, y + done, length - done);
  }
}

/// For rows whose sum or squares leave the range of a float.
HWY_NOINLINE void layer_norm_in_doubles(const float* x, const float* scale, const float* bias,
                                        float epsilon, Index length, float* y) {
  const double mean = std::accumulate(x, x + length, 0.0) / static_cast<double>(length);
  double squares = 0;
  for (Index index = 0; index < length; ++index) {
    squares += (x[index] - mean) * (x[index] - mean);
  }
  const double factor = 1 / std::sqrt((squares / static_cast<double>(length)) + epsilon);
  for (Index index = 0; index < length; ++index) {
    const double scaled = (x[index] - mean) * factor * (scale != nullptr ? scale[index] : 1);
    y[index] = static_cast<float>(scaled + (bias != nullptr ? bias[index] : 0));
  }
}

/// The deviations from a first, rounded mean give both its correction and the variance, so a large
/// mean costs no precision.
void layer_norm_row(const float* x, const float* scale, const float* bias, float epsilon,
                    Index length, float* y) {
  double total = 0;
  reduce_rows<Reduction::sum>(x, 1, length, &total);
  const double share = 1 / static_cast<double>(length);
  const Floats rough_mean = splat(static_cast<float>(total * share));
  double deviations = 0;
  double squares = 0;
  for (Index start = 0; start < length; start += summed_block) {
    Floats sum = splat(0.0F);
    Floats sum_of_squares = sum;
    for (Index done = start; done < std::min(length, start + summed_block); done += lanes) {
      const Index count = std::min(lanes, length - done);
      Floats deviation = load(x + done, count) - rough_mean;
      deviation = count == lanes ? deviation : first_lanes(deviation, count, splat(0.0F));
      sum += deviation;
      sum_of_squares = hn::MulAdd(deviation, deviation, sum_of_squares);
    }
    deviations += sum_of(sum);
    squares += sum_of(sum_of_squares);
  }
  const double correction = deviations * share;
  const double variance = std::max((squares * share) - (correction * correction), 0.0);
  constexpr double min_variance = 1e-30;
  if (!std::isfinite(squares) || variance + epsilon < min_variance) {
    layer_norm_in_doubles(x, scale, bias, epsilon, length, y);
    return;
  }
  const Floats factor = splat(static_cast<float>(1 / std::sqrt(variance + epsilon)));
  const Floats mean_error = splat(static_cast<float>(correction));
  for (Index done = 0; done < length; done += lanes) {
    const Index count = length - done;
    Floats result = (load(x + done, count) - rough_mean - mean_error) * factor;
    result = scale != nullptr ? result * load(scale + done, count) : result;
    store(bias != nullptr ? result + load(bias + done, count) : result, y + done, count);
  }
}
