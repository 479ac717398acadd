#include "fourier_transform.hpp"

#include <bit>
#include <numbers>
#include <opdock/kernels/work_limits.hpp>
#include <utility>

namespace opdock::ops {
namespace {

std::complex<double> clockwise(std::size_t steps, std::size_t steps_per_turn) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(steps) /
                             static_cast<double>(steps_per_turn));
}

void reverse_index_bits(Samples& samples) {
  std::size_t mirrored = 0;
  StopCheck stop;
  for (std::size_t index = 1; index < samples.size(); ++index) {
    stop.after(1);
    std::size_t bit = samples.size() / 2;
    for (; (mirrored & bit) != 0; bit /= 2) {
      mirrored ^= bit;
    }
    mirrored |= bit;
    if (index < mirrored) {
      std::swap(samples[index], samples[mirrored]);
    }
  }
}

}  // namespace

FourierTransform::FourierTransform(std::size_t length) {
  // This keeps the padded length from overflowing.
  check_room(static_cast<std::int64_t>(length), sizeof(Samples::value_type), "a Fourier transform");
  StopCheck stop;
  const std::size_t padded = std::has_single_bit(length) ? length : std::bit_ceil((2 * length) - 1);
  roots_.resize(padded / 2);
  for (std::size_t index = 0; index < roots_.size(); ++index) {
    stop.after(1);
    roots_[index] = clockwise(index, padded);
  }
  if (padded == length) {
    return;
  }
  chirp_.resize(length);
  chirp_spectrum_.resize(padded);
  // index^2 is kept modulo a whole turn, so that the angle stays exact for long signals.
  std::size_t square = 0;
  for (std::size_t index = 0; index < length; ++index) {
    stop.after(1);
    chirp_[index] = clockwise(square, 2 * length);
    chirp_spectrum_[index] = std::conj(chirp_[index]) / static_cast<double>(padded);
    chirp_spectrum_[(padded - index) % padded] = chirp_spectrum_[index];
    square = (square + (2 * index) + 1) % (2 * length);
  }
  apply_radix_two(chirp_spectrum_);
}

void FourierTransform::apply(Samples& samples) const {
  if (chirp_.empty()) {
    apply_radix_two(samples);
    return;
  }
  for (std::size_t index = 0; index < chirp_.size(); ++index) {
    samples[index] *= chirp_[index];
  }
  samples.resize(chirp_spectrum_.size());
  apply_radix_two(samples);
  // A forward transform between two conjugations is the inverse one.
  for (std::size_t index = 0; index < samples.size(); ++index) {
    samples[index] = std::conj(samples[index] * chirp_spectrum_[index]);
  }
  apply_radix_two(samples);
  samples.resize(chirp_.size());
  for (std::size_t index = 0; index < chirp_.size(); ++index) {
    samples[index] = std::conj(samples[index]) * chirp_[index];
  }
}

void FourierTransform::apply_radix_two(Samples& samples) const {
  reverse_index_bits(samples);
  StopCheck stop;
  for (std::size_t half = 1; half < samples.size(); half *= 2) {
    stop.after(std::ssize(samples));
    const std::size_t root_step = roots_.size() / half;
    for (std::size_t first = 0; first < samples.size(); first += 2 * half) {
      for (std::size_t index = 0; index < half; ++index) {
        const std::complex<double> odd = samples[first + half + index] * roots_[index * root_step];
        samples[first + half + index] = samples[first + index] - odd;
        samples[first + index] += odd;
      }
    }
  }
}

}  // namespace opdock::ops
