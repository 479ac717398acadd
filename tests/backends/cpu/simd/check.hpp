// Checks the entries of the Kernels table against plain loops. It needs only the standard library,
// so that it can be built for another processor. To cover a new entry, add to any file here:
//
//   SIMD_CHECK(twice) {
//     const Array<float> x = noise(37);
//     Array<float> y = noise(37);
//     entry(kernels.twice)(x.data(), 37, y.data());
//     expect_each(y, [&](Index i) { return 2 * x[i]; });
//   }
#pragma once

#include <algorithm>
#include <cmath>
#include <source_location>
#include <string>
#include <vector>

#include "simd/kernels.hpp"

#define SIMD_CHECK(name)                                                     \
  void check_##name(const Kernels& kernels);                                 \
  const bool has_##name = opdock::cpu::test::add_check(#name, check_##name); \
  void check_##name(const Kernels& kernels)

namespace opdock::cpu::test {

bool add_check(const char* name, void (*check)(const Kernels&));
void mark_checked(const void* entry);
void fail(const std::string& what, std::source_location where);

/// Marks an entry of the table as checked. One that no check marks fails the test.
template <class Function>
Function entry(const Function& place_in_table) {
  mark_checked(static_cast<const void*>(&place_in_table));
  return place_in_table;
}

void* allocate_guarded(std::size_t bytes);
void free_guarded(void* data, std::size_t bytes);

/// Any access beyond the end faults, and a write before the start fails the test.
template <class T>
struct Guarded {
  using value_type = T;

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_guarded(count * sizeof(T))); }
  void deallocate(T* data, std::size_t count) {
    free_guarded(static_cast<void*>(data), count * sizeof(T));
  }
  bool operator==(const Guarded&) const = default;
};

template <class T>
using Array = std::vector<T, Guarded<T>>;

/// The same in every run.
std::int64_t random_bits();

/// Floats from -2 to 2, or integers from all of their range.
template <class T = float>
Array<T> noise(Index count) {
  Array<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(random_bits());
    } else {
      value = static_cast<T>(static_cast<double>(random_bits()) / 0x1p62);
    }
  }
  return values;
}

/// Multiples of `step`, from the largest down to 0, so that no kernel can assume their order.
Array<Index> offsets(Index count, Index step);

/// Lengths around one vector, and around the unrolled loops.
inline std::vector<Index> lengths(const Kernels& kernels) {
  return {1, kernels.lanes, kernels.lanes + 1, (5 * kernels.lanes) - 1, (9 * kernels.lanes) + 3};
}

inline Index in_whole_vectors(Index count, const Kernels& kernels) {
  return (count + kernels.lanes - 1) / kernels.lanes * kernels.lanes;
}

/// The bias, residual and limits with which several kernels end: either none of them, or all.
struct Epilogue {
  Epilogue(bool is_used, Index channels, Index outputs)
      : biases(noise(is_used ? channels : 0)),
        residuals(noise(is_used ? outputs : 0)),
        clamp(is_used ? Clamp{-2.5F, 3} : Clamp{}) {}

  const float* bias() const { return biases.empty() ? nullptr : biases.data(); }
  const float* residual() const { return residuals.empty() ? nullptr : residuals.data(); }
  float applied(double sum, Index channel, Index output) const {
    sum += biases.empty() ? 0 : biases[channel];
    sum += residuals.empty() ? 0 : residuals[output];
    return std::clamp(static_cast<float>(sum), clamp.low, clamp.high);
  }

  Array<float> biases;
  Array<float> residuals;
  Clamp clamp;
};

template <class Term>
double sum_over(Index count, const Term& term) {
  double sum = 0;
  for (Index index = 0; index < count; ++index) {
    sum += term(index);
  }
  return sum;
}

template <class T>
bool is_close(T actual, T expected) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isfinite(expected)) {
      const double tolerance = std::is_same_v<T, float> ? 1e-5 : 1e-12;
      return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
    }
    return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  } else {
    return actual == expected;
  }
}

/// `expected` gives the value for each index.
template <class T, class Expected>
void expect_each(const Array<T>& actual, const Expected& expected,
                 std::source_location where = std::source_location::current()) {
  for (Index index = 0; index < std::ssize(actual); ++index) {
    if (const auto wanted = static_cast<T>(expected(index)); !is_close(actual[index], wanted)) {
      fail("element " + std::to_string(index) + " of " + std::to_string(actual.size()) + " is " +
               std::to_string(actual[index]) + ", not " + std::to_string(wanted),
           where);
      return;
    }
  }
}

}  // namespace opdock::cpu::test
