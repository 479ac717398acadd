// The right operand (B) of a GEMM, packed into the panels that the microkernel reads.
#pragma once

#include <opdock/tensor.hpp>
#include <vector>

#include "simd/kernels.hpp"

namespace opdock::cpu {

/// Element (row, column) is at data[row * row_stride + column * column_stride].
struct StridedMatrix {
  /// Writes its first rows and columns as dense rows, `stride` apart.
  void copy_to(float* to, Index stride, Index rows, Index columns) const;

  const float* data;
  Index row_stride;
  Index column_stride;
};

/// Some neighbouring columns, zero-padded to whole vectors, over the whole depth (K).
struct Panel {
  /// Fills `count` rows from `first_row` on. Element (0, 0) of the source is the first of those.
  void fill(float* packed, Index first_row, Index count, StridedMatrix source) const;

  Index first_column;
  Index columns;
  Index width;
  Index group;
  /// Where it begins in the packed matrix.
  Index offset;
};

/// Panels follow each other in memory, so a GEMM reads the weights as one stream.
class PanelLayout {
 public:
  /// Lays out `groups` matrices of this size side by side.
  void reset(const Kernels& kernels, Index depth, Index columns, Index groups = 1);

  const std::vector<Panel>& panels() const { return panels_; }
  /// In elements.
  Index size() const { return size_; }

 private:
  std::vector<Panel> panels_;
  Index size_ = 0;
};

struct PackedMatrix {
  const PanelLayout& layout;
  const void* data;
  /// One for each column, or nullptr.
  const float* bias = nullptr;
  PanelFormat format = PanelFormat::float32;
};

/// A reusable buffer, for a matrix that is packed on every call.
class PackingBuffer {
 public:
  /// The result lasts until the next call.
  PackedMatrix pack(const Kernels& kernels, Index depth, Index columns, StridedMatrix source);

 private:
  PanelLayout layout_;
  Tensor storage_;
};

}  // namespace opdock::cpu
