#include "packed_matrix.hpp"

#include <algorithm>
#include <opdock/kernels/transpose.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::cpu {
namespace {

void copy_block(StridedMatrix source, float* to, Index stride, Index rows, Index columns) {
  if (source.row_stride == 1) {
    transpose_block(source.data, source.column_stride, to, stride, rows, columns);
    return;
  }
  for (Index row = 0; row < rows; ++row, to += stride) {
    const float* from = source.data + (row * source.row_stride);
#pragma GCC unroll 4
    for (Index column = 0; column < columns; ++column) {
      to[column] = from[column * source.column_stride];
    }
  }
}

}  // namespace

void StridedMatrix::copy_to(float* to, Index stride, Index rows, Index columns) const {
  if (column_stride == 1) {
    for (Index row = 0; row < rows; ++row) {
      std::copy_n(data + (row * row_stride), columns, to + (row * stride));
    }
    return;
  }
  // A block uses the cache lines of both sides whole.
  constexpr Index block = 16;
  for (Index row = 0; row < rows; row += block) {
    for (Index column = 0; column < columns; column += block) {
      copy_block({data + (row * row_stride) + (column * column_stride), row_stride, column_stride},
                 to + (row * stride) + column, stride, std::min(block, rows - row),
                 std::min(block, columns - column));
    }
  }
}

void Panel::fill(float* packed, Index first_row, Index count, StridedMatrix source) const {
  float* to = packed + offset + (first_row * width);
  for (Index row = 0; row < count && columns < width; ++row) {
    std::fill(to + (row * width) + columns, to + ((row + 1) * width), 0.0F);
  }
  source.copy_to(to, width, count, columns);
}

void PanelLayout::reset(const Kernels& kernels, Index depth, Index columns, Index groups) {
  const Index lanes = kernels.lanes;
  const Index vectors = divide_rounding_up(columns, lanes);
  // Even panels: 6 vectors go as 3 and 3, since a narrow tile cannot keep the FMA units busy.
  const Index count = divide_rounding_up(vectors, kernels.tile_vectors);
  if (const Index total = multiply_dims(groups, count);
      total > static_cast<Index>(panels_.capacity())) {
    check_room(total, sizeof(Panel), "cutting a matrix into panels");
  }
  size_ = 0;
  panels_.clear();
  for (Index group = 0; group < groups; ++group) {
    for (Index panel = 0; panel < count; ++panel) {
      const Index first = panel * vectors / count * lanes;
      const Index width = ((panel + 1) * vectors / count * lanes) - first;
      panels_.push_back(
          {(group * columns) + first, std::min(width, columns - first), width, group, size_});
      size_ = add_dims(size_, multiply_dims(width, depth));
    }
  }
}

PackedMatrix PackingBuffer::pack(const Kernels& kernels, Index depth, Index columns,
                                 StridedMatrix source) {
  layout_.reset(kernels, depth, columns);
  if (!storage_ || storage_.size() < layout_.size()) {
    storage_ = Tensor(DType::float32, {layout_.size()});
  }
  for (const Panel& panel : layout_.panels()) {
    panel.fill(storage_.data<float>(), 0, depth,
               {source.data + (panel.first_column * source.column_stride), source.row_stride,
                source.column_stride});
  }
  return {layout_, storage_.data<float>()};
}

}  // namespace opdock::cpu
