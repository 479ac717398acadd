// Each instruction set's intrinsics, around which the -inl files are compiled. An extension that
// adds a dot product of bytes (VNNI, Arm's SDOT) is nested in its family, and replaces only the
// int8 microkernels.

// GCC's temporary expression replacement interleaves a microkernel's steps, and spills registers.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-ter")
#endif

#include "kernels.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#include <sys/auxv.h>
#endif

#define OPDOCK_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define OPDOCK_BEGIN_TARGET(features) \
  OPDOCK_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define OPDOCK_END_TARGET OPDOCK_PRAGMA(clang attribute pop)
#else
#define OPDOCK_BEGIN_TARGET(features) \
  OPDOCK_PRAGMA(GCC push_options) OPDOCK_PRAGMA(GCC target(features))
#define OPDOCK_END_TARGET OPDOCK_PRAGMA(GCC pop_options)
#endif

namespace opdock::cpu::quantized {
namespace {

/// Two products of a uint8 then fit an int16: 255 * 128 < 2^15.
constexpr int short_pair_limit = 128;
constexpr int no_pair_limit = 2 * largest_weight;

constexpr QuantizedKernels named(std::string_view name, QuantizedKernels table) {
  table.name = name;
  return table;
}

namespace baseline {

constexpr std::string_view family = "baseline";
constexpr Index lanes = 4;
constexpr Index tile_rows = 3;
constexpr Index tile_vectors = 2;
constexpr bool reads_signed = false;
constexpr int pair_limit = short_pair_limit;
#include "vector-inl.hpp"

Ints widen(Bytes inputs) { return __builtin_convertvector(inputs, Ints); }
Bytes narrow(Ints values) { return __builtin_convertvector(values, Bytes); }
Floats multiply_add(Floats x, Floats y, Floats sum) { return (x * y) + sum; }
[[gnu::always_inline]] inline Ints dot(Ints sums, Ints inputs, Ints weights) {
  using Shorts = std::int16_t __attribute__((vector_size(sizeof(Ints))));
  const auto a = reinterpret_cast<Shorts>(inputs);
  const auto b = reinterpret_cast<Shorts>(weights);
  const auto pairs =
      reinterpret_cast<Ints>(((a & 255) * ((b << 8) >> 8)) + (((a >> 8) & 255) * (b >> 8)));
  return sums + ((pairs << 16) >> 16) + (pairs >> 16);
}
#include "table-inl.hpp"

}  // namespace baseline

#if defined(__x86_64__)

OPDOCK_BEGIN_TARGET("avx2,fma")
namespace avx2 {

constexpr std::string_view family = "avx2";
constexpr Index lanes = 8;
/// The weights, the inputs, a product and the ones take five of the 16 registers.
constexpr Index tile_rows = 5;
constexpr Index tile_vectors = 2;
constexpr bool reads_signed = false;
constexpr int pair_limit = short_pair_limit;
#include "vector-inl.hpp"

__m256i raw(Ints values) { return reinterpret_cast<__m256i>(values); }
Ints widen(Bytes inputs) {
  return reinterpret_cast<Ints>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<Index>(&inputs))));
}
Bytes narrow(Ints values) {
  const __m256i low_bytes = _mm256_shuffle_epi8(raw(values), _mm256_set1_epi32(0x0C080400));
  const __m128i joined =
      _mm_unpacklo_epi32(_mm256_castsi256_si128(low_bytes), _mm256_extracti128_si256(low_bytes, 1));
  return load<Bytes>(&joined);
}
Floats multiply_add(Floats x, Floats y, Floats sum) { return _mm256_fmadd_ps(x, y, sum); }
[[gnu::always_inline]] inline Ints dot(Ints sums, Ints inputs, Ints weights) {
  const __m256i pairs = _mm256_maddubs_epi16(raw(inputs), raw(weights));
  return sums + reinterpret_cast<Ints>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}
#include "table-inl.hpp"

}  // namespace avx2
OPDOCK_END_TARGET

OPDOCK_BEGIN_TARGET("avx2,fma,avxvnni")
namespace avx2::vnni {

constexpr Index tile_rows = 6;
constexpr int pair_limit = no_pair_limit;
[[gnu::always_inline]] inline Ints dot(Ints sums, Ints inputs, Ints weights) {
  return reinterpret_cast<Ints>(_mm256_dpbusd_avx_epi32(raw(sums), raw(inputs), raw(weights)));
}
#include "int8_microkernel-inl.hpp"
constexpr QuantizedKernels kernels = vnni::with_microkernels(named("avx_vnni", avx2::kernels));

}  // namespace avx2::vnni
OPDOCK_END_TARGET

OPDOCK_BEGIN_TARGET("avx512f,avx512vl,avx512dq,avx512bw")
namespace avx512 {

constexpr std::string_view family = "avx512";
constexpr Index lanes = 16;
constexpr Index tile_rows = 6;
constexpr Index tile_vectors = 4;
constexpr bool reads_signed = false;
constexpr int pair_limit = short_pair_limit;
#include "vector-inl.hpp"

/// GCC 12 warns of an undefined register in the forms that take no mask.
constexpr __mmask16 all_lanes = 0xFFFF;

__m512i raw(Ints values) { return reinterpret_cast<__m512i>(values); }
Ints widen(Bytes inputs) {
  return reinterpret_cast<Ints>(
      _mm512_maskz_cvtepu8_epi32(all_lanes, reinterpret_cast<__m128i>(inputs)));
}
Bytes narrow(Ints values) {
  return reinterpret_cast<Bytes>(_mm512_maskz_cvtepi32_epi8(all_lanes, raw(values)));
}
Floats multiply_add(Floats x, Floats y, Floats sum) { return _mm512_fmadd_ps(x, y, sum); }
[[gnu::always_inline]] inline Ints dot(Ints sums, Ints inputs, Ints weights) {
  const __m512i pairs = _mm512_maddubs_epi16(raw(inputs), raw(weights));
  return sums + reinterpret_cast<Ints>(_mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
}
#include "table-inl.hpp"

}  // namespace avx512
OPDOCK_END_TARGET

OPDOCK_BEGIN_TARGET("avx512f,avx512vl,avx512dq,avx512bw,avx512vnni")
namespace avx512::vnni {

constexpr int pair_limit = no_pair_limit;
[[gnu::always_inline]] inline Ints dot(Ints sums, Ints inputs, Ints weights) {
  return reinterpret_cast<Ints>(_mm512_dpbusd_epi32(raw(sums), raw(inputs), raw(weights)));
}
#include "int8_microkernel-inl.hpp"
constexpr QuantizedKernels kernels = vnni::with_microkernels(named("avx512_vnni", avx512::kernels));

}  // namespace avx512::vnni
OPDOCK_END_TARGET

std::vector<const QuantizedKernels*> find_kernels() {
  std::vector<const QuantizedKernels*> found;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    if (__builtin_cpu_supports("avx512vnni")) {
      found.push_back(&avx512::vnni::kernels);
    }
    found.push_back(&avx512::kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avxvnni")) {
      found.push_back(&avx2::vnni::kernels);
    }
    found.push_back(&avx2::kernels);
  }
  found.push_back(&baseline::kernels);
  return found;
}

#elif defined(__aarch64__)

namespace neon {

constexpr std::string_view family = "neon";
constexpr Index lanes = 4;
constexpr Index tile_rows = 6;
constexpr Index tile_vectors = 4;
constexpr bool reads_signed = true;
/// Two products of an int8 always fit an int16: 128 * 254 < 2^15.
constexpr int pair_limit = no_pair_limit;
#include "vector-inl.hpp"

int8x16_t raw(Ints values) { return vreinterpretq_s8_s32(values); }
Ints widen(Bytes inputs) {
  const uint16x8_t shorts = vmovl_u8(vcreate_u8(load<std::uint32_t>(&inputs)));
  return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(shorts)));
}
using baseline::narrow;
Floats multiply_add(Floats x, Floats y, Floats sum) { return vfmaq_f32(sum, x, y); }
[[gnu::always_inline]] inline Ints dot(Ints sums, Ints inputs, Ints weights) {
  const int16x8_t early = vmull_s8(vget_low_s8(raw(inputs)), vget_low_s8(raw(weights)));
  return vpadalq_s16(sums, vpaddq_s16(early, vmull_high_s8(raw(inputs), raw(weights))));
}
#include "table-inl.hpp"

}  // namespace neon

OPDOCK_BEGIN_TARGET("arch=armv8.2-a+dotprod")
namespace neon::dot_product {

[[gnu::always_inline]] inline Ints dot(Ints sums, Ints inputs, Ints weights) {
  return vdotq_s32(sums, raw(inputs), raw(weights));
}
#include "int8_microkernel-inl.hpp"
constexpr QuantizedKernels kernels =
    dot_product::with_microkernels(named("neon_dot", neon::kernels));

}  // namespace neon::dot_product
OPDOCK_END_TARGET

std::vector<const QuantizedKernels*> find_kernels() {
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) {
    return {&neon::dot_product::kernels, &neon::kernels, &baseline::kernels};
  }
  return {&neon::kernels, &baseline::kernels};
}

#else

std::vector<const QuantizedKernels*> find_kernels() { return {&baseline::kernels}; }

#endif

}  // namespace

const std::vector<const QuantizedKernels*>& supported_kernels() {
  static const std::vector<const QuantizedKernels*> found = find_kernels();
  return found;
}

}  // namespace opdock::cpu::quantized
