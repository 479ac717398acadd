// Measures what the machine can do at best, for machine.py.
#include <array>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <opdock/api.hpp>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

/// Memory to read or, if `data` is null, multiplications and additions to make in registers.
struct Job {
  const float* data;
  std::size_t count;
};

/// Adds up every lane, so that the compiler can drop none.
template <class Vector, std::size_t count>
[[gnu::always_inline]] inline float total_of(const std::array<Vector, count>& vectors) {
  Vector sum{};
#pragma GCC unroll 32
  for (const Vector& vector : vectors) {
    sum += vector;
  }
  float total = 0;
  for (std::size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane) {
    total += sum[lane];
  }
  return total;
}

/// Independent chains hide the latency of one operation; `chains` must fit the registers.
template <class Vector, std::size_t chains>
[[gnu::always_inline]] inline float multiply_and_add(std::size_t operations) {
  std::array<Vector, chains> values{};
#pragma GCC unroll 32
  for (std::size_t chain = 0; chain < chains; ++chain) {
    values[chain] += static_cast<float>(chain);
  }
  constexpr std::size_t per_step = 2 * sizeof(values) / sizeof(float);
  for (std::size_t done = 0; done < operations; done += per_step) {
#pragma GCC unroll 32
    for (Vector& value : values) {
      value = value * 0.75F + 0.3F;
    }
  }
  return total_of(values);
}

/// One stream keeps too few requests in flight to reach a core's bandwidth.
template <class Vector>
[[gnu::always_inline]] inline float read_in_streams(const float* data, std::size_t count) {
  constexpr std::size_t streams = 8;
  constexpr std::size_t lanes = sizeof(Vector) / sizeof(float);
  std::array<Vector, streams> sums{};
  const std::size_t length = count / streams;
  for (std::size_t position = 0; position + lanes <= length; position += lanes) {
#pragma GCC unroll 32
    for (std::size_t stream = 0; stream < streams; ++stream) {
      Vector next;
      std::memcpy(&next, data + stream * length + position, sizeof(next));
      sums[stream] += next;
    }
  }
  return total_of(sums);
}

template <class Vector, std::size_t chains>
[[gnu::always_inline]] inline float perform(Job job) {
  return job.data != nullptr ? read_in_streams<Vector>(job.data, job.count)
                             : multiply_and_add<Vector, chains>(job.count);
}

using Probe = float (*)(Job);

#ifdef __x86_64__
[[gnu::target("avx512f")]] float probe_avx512(Job job) { return perform<Floats16, 24>(job); }
[[gnu::target("avx2,fma")]] float probe_avx2(Job job) { return perform<Floats8, 12>(job); }
float probe_baseline(Job job) { return perform<Floats4, 12>(job); }
#else
float probe_baseline(Job job) { return perform<Floats4, 24>(job); }
#endif

Probe probe_for(std::string_view instructions) {
#ifdef __x86_64__
  if (instructions == "avx512" && __builtin_cpu_supports("avx512f")) {
    return probe_avx512;
  }
  if (instructions == "avx2" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return probe_avx2;
  }
#elif defined(__aarch64__)
  if (instructions == "neon") {
    return probe_baseline;
  }
#endif
  return instructions == "baseline" ? probe_baseline : nullptr;
}

}  // namespace

/// The seconds that the threads take to read `count` floats between them or, if `data` is null, to
/// make `count` operations. 0 if the processor lacks the instructions.
extern "C" OPDOCK_API double bench_probe(const char* instructions, std::size_t threads,
                                         const float* data, std::size_t count) {
  const Probe probe = probe_for(instructions);
  if (probe == nullptr) {
    return 0;
  }
  const std::size_t share = count / threads;
  const auto work = [&](std::size_t thread) {
    [[maybe_unused]] const volatile float result =
        probe({data != nullptr ? data + thread * share : nullptr, share});
  };
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> others;
  others.reserve(threads - 1);
  for (std::size_t thread = 1; thread < threads; ++thread) {
    others.emplace_back(work, thread);
  }
  work(0);
  others.clear();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
