#include "sliced_matrix.hpp"

#include <algorithm>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu {

SlicedMatrix::SlicedMatrix(const Kernels& kernels, Index depth, Index gates, Index hidden,
                           Index slice_units)
    : depth_(depth),
      gates_(gates),
      hidden_(hidden),
      slice_units_(slice_units),
      slices_(divide_rounding_up(hidden, slice_units)),
      gemm_(kernels, max_group_rows, depth, depth) {
  whole_.reset(kernels, depth, gates * slice_units);
  last_.reset(kernels, depth, gates * units(slices_ - 1));
}

void SlicedMatrix::pack(StridedMatrix source, float* packed, Threads threads) const {
  threads.parallel_for(slices_, grain_for(whole_.size()), [&](Index begin, Index end) {
    for (Index slice = begin; slice < end; ++slice) {
      pack_slice(source, slice, packed + (slice * whole_.size()));
    }
  });
}

void SlicedMatrix::pack_slice(StridedMatrix source, Index slice, float* packed) const {
  const Index width = units(slice);
  for (const Panel& panel : layout(slice).panels()) {
    float* to = packed + panel.offset;
    if (panel.columns < panel.width) {
      std::fill_n(to, depth_ * panel.width, 0.0F);
    }
    for (Index done = 0; done < panel.columns;) {
      const Index gate = (panel.first_column + done) / width;
      const Index unit = (panel.first_column + done) % width;
      const Index count = std::min(width - unit, panel.columns - done);
      StridedMatrix part = source;
      part.data += ((gate * hidden_) + first_unit(slice) + unit) * source.column_stride;
      part.copy_to(to + done, panel.width, depth_, count);
      done += count;
    }
  }
}

void SlicedMatrix::multiply(const void* packed, PanelFormat format, Index slice, const float* a,
                            Index rows, float* sums) const {
  const Index offset = slice * whole_.size() * (format == PanelFormat::float32 ? 4 : 2);
  const PackedMatrix weights{layout(slice), static_cast<const std::byte*>(packed) + offset, nullptr,
                             format};
  gemm_.run_rows(weights, {.a = a, .c = sums, .c_stride = gates_ * units(slice), .activation = {}},
                 0, rows);
}

}  // namespace opdock::cpu
