// Compiles the kernels once for each instruction set: Highway includes this file again for each.

// GCC's temporary expression replacement interleaves a microkernel's steps, and spills registers.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-ter")
#endif

#include "kernels.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <type_traits>
#include <utility>

// Scalable vectors cannot be kept in arrays, and processors with only SSE get the scalar kernels.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
// Every 64-bit Arm has NEON. This turns off Highway's dispatch there, whose target attribute would
// add AES and so keep vectors' functions from inlining into std::array's.
#ifdef __aarch64__
#define TOOLCHAIN_MISS_SYS_AUXV_H
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// clang-format off
#include "vector-inl.hpp"
#include "math-inl.hpp"
#include "reduce-inl.hpp"
#include "elementwise-inl.hpp"
#include "normalization-inl.hpp"
#include "gemm_microkernel-inl.hpp"
#include "gemv-inl.hpp"
#include "depthwise-inl.hpp"
#include "recurrent-inl.hpp"
#include "window-inl.hpp"
#include "winograd-inl.hpp"
// clang-format on

constexpr Kernels kernels = [] {
  Kernels table{};
  table.lanes = lanes;
  table.tile_vectors = tile_vectors;
  list_panel_kernels(table);
  list_winograd_kernels(table);
  table.depthwise = depthwise_rows;
  table.depthwise_gradient = depthwise_gradient_rows;
  list_depthwise_lines(table);
  table.gemv = gemv;
  table.gemv_transposed = gemv_transposed;
  list_activations<Unary::silu, Unary::hardswish, Unary::gelu, Unary::gelu_tanh>(table);
  table.pool = pool_pixel;
  table.max_pool_gradient = max_pool_gradient_pixel;
  table.lstm_gates = lstm_gates;
  table.gru_gates = gru_gates;
  table.softmax = softmax_row;
  table.layer_norm = layer_norm_row;
  list_element_kernels(table.float32);
  list_element_kernels(table.float64);
  list_element_kernels(table.int32);
  list_element_kernels(table.int64);
  return table;
}();

}  // namespace
}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opdock::cpu {

#if (HWY_TARGETS & HWY_AVX3) && (HWY_TARGETS & HWY_AVX2)
/// Roots are bound by the divider, which gains nothing from 512 bits, while the clock may drop.
constexpr Kernels avx512_kernels = [] {
  constexpr auto root = static_cast<std::size_t>(Unary::sqrt);
  Kernels table = N_AVX3::kernels;
  table.float32.unary[root] = N_AVX2::kernels.float32.unary[root];
  table.float64.unary[root] = N_AVX2::kernels.float64.unary[root];
  return table;
}();
#elif HWY_TARGETS & HWY_AVX3
constexpr Kernels avx512_kernels = N_AVX3::kernels;
#endif

/// hwy::SupportedTargets would need libhwy, which spends milliseconds calibrating a timer as it
/// loads.
static std::int64_t supported_targets() {
  std::int64_t targets = HWY_STATIC_TARGET;
#if HWY_ARCH_X86
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    const bool has_avx512 =
        __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    targets |= has_avx512 ? HWY_AVX2 | HWY_AVX3 : HWY_AVX2;
  }
#endif
  return targets;
}

const Kernels* kernels_for(std::string_view instructions) {
  struct Target {
    std::string_view name;
    std::int64_t bit;
    const Kernels* kernels;
  };
  // From best to worst.
  const std::initializer_list<Target> targets{
#if HWY_TARGETS & HWY_AVX3
      {"avx512", HWY_AVX3, &avx512_kernels},
#endif
#if HWY_TARGETS & HWY_AVX2
      {"avx2", HWY_AVX2, &N_AVX2::kernels},
#endif
#if HWY_TARGETS & HWY_NEON
      {"neon", HWY_NEON, &N_NEON::kernels},
#endif
      {"baseline", HWY_STATIC_TARGET, &HWY_NAMESPACE::kernels}};
  const std::int64_t supported = supported_targets();
  for (const Target& target : targets) {
    if ((instructions == "auto" || instructions == target.name) && (supported & target.bit) != 0) {
      return target.kernels;
    }
  }
  return nullptr;
}

}  // namespace opdock::cpu
#endif
