// The prologue of a pointwise layer: a copy of some rows, with per-channel arithmetic.

template <bool Scales, bool Shifts>
HWY_INLINE void copy_vector(const RowCopy& job, const float* from, float* to, Index channel,
                            Index count) {
  Floats values = load(from + channel, count);
  if constexpr (Shifts) {
    values = job.mean != nullptr ? values - load(job.mean + channel, count) : values;
  }
  if constexpr (Scales) {
    values *= load(job.scale + channel, count);
  }
  if constexpr (Shifts) {
    values = job.bias != nullptr ? values + load(job.bias + channel, count) : values;
  }
  values = at_most(at_least(values, splat(job.clamp.low)), splat(job.clamp.high));
  store(values, to + channel, count);
}

template <bool Scales, bool Shifts>
void copy_rows_with(const RowCopy job) {
  const float* from = job.from;
  float* to = job.to;
  for (Index row = 0; row < job.rows; ++row, from += job.channels, to += job.to_stride) {
    Index channel = 0;
    for (; channel + lanes <= job.channels; channel += lanes) {
      fetch_ahead(from + channel);
      copy_vector<Scales, Shifts>(job, from, to, channel, lanes);
    }
    if (channel < job.channels) {
      copy_vector<Scales, Shifts>(job, from, to, channel, job.channels - channel);
    }
  }
}

void copy_rows(const RowCopy& job) {
  if (job.mean != nullptr || job.bias != nullptr) {
    job.scale != nullptr ? copy_rows_with<true, true>(job) : copy_rows_with<false, true>(job);
  } else {
    job.scale != nullptr ? copy_rows_with<true, false>(job) : copy_rows_with<false, false>(job);
  }
}
