// Softmax and the normalisation layers.
#include "targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/norm_kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace opdock::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "vector-inl.hpp"
#include "math-inl.hpp"
#include "reduce-inl.hpp"
#include "normalization-inl.hpp"
#include "softmax-inl.hpp"
#include "moments-inl.hpp"
// clang-format on

}  // namespace

void list_norm_kernels(Kernels& table) {
  table.softmax = softmax_row;
  table.norms = {.softmax_rows = softmax_rows,
                 .softmax_columns = softmax_columns,
                 .layer_norm_rows = layer_norm_rows,
                 .rms_norm_rows = rms_norm_rows,
                 .row_deviations = row_deviations,
                 .column_deviations = column_deviations,
                 .affine_by_row = affine_rows<true>,
                 .affine_by_column = affine_rows<false>};
}

}  // namespace opdock::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
