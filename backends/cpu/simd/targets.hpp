// What each file of kernels includes before Highway, which then compiles that file once for each
// instruction set. Never pass a vector by value to or from the standard library, as std::exchange
// does: that is compiled for the baseline, and has another calling convention unless it is inlined.
#pragma once

// GCC's temporary expression replacement interleaves a microkernel's steps, and spills registers.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-ter")
#endif

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "kernels.hpp"

// In a debug or sanitizer build, Highway's assertions would need libhwy, which is not linked.
#define HWY_IS_DEBUG_BUILD 0
// Scalable vectors cannot be kept in arrays, and processors with only SSE get the scalar kernels.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
// Every 64-bit Arm has NEON. This turns off Highway's dispatch there, whose target attribute would
// add AES and so keep vectors' functions from inlining into std::array's.
#ifdef __aarch64__
#define TOOLCHAIN_MISS_SYS_AUXV_H
#endif
