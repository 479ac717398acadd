// The GEMMs that read their operands in place, and the copies that pack them.
#include "targets.hpp"
#include "unpacked_gemm.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/matmul_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "unpacked_gemm-inl.hpp"
// clang-format on

}  // namespace

void list_matmul_kernels(Kernels& table) {
  table.unpacked_gemm = unpacked_gemm;
  table.dot_gemm = dot_gemm;
  table.pack_rows = pack_rows;
  table.pack_columns = pack_columns;
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
