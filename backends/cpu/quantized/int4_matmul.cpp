// MatMulNBits: float32 activations times block-quantised int4 weights, which stay packed. A few
// rows, as in decoding, use a GEMV that streams the weights. For more, one panel at a time is
// dequantised for the float32 GEMM.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <opdock/shapes/matmul.hpp>
#include <opdock/shapes/sizes.hpp>

#include "gemm/layer.hpp"
#include "gemm/workspace.hpp"
#include "int8_epilogue.hpp"

namespace opdock::cpu::quantized {
namespace {

/// From this many rows on, dequantising a panel once costs less than the GEMV's repeated passes.
constexpr Index min_gemm_rows = 17;

/// Weights [columns, depth] in strips of one vector of columns each.
struct Int4Layout {
  Index blocks() const { return divide_rounding_up(depth, block_size); }
  Index block_words() const { return block_size / int4_per_word; }
  Index lanes() const { return target.integers->lanes; }
  Index strips() const { return divide_rounding_up(columns, lanes()); }
  /// In floats.
  Index block_stride() const { return (block_words() + (has_zero_points ? 2 : 1)) * lanes(); }
  Index strip_stride() const { return blocks() * block_stride(); }
  Int4Strip strip(const float* packed, Index index) const {
    return {packed + (index * strip_stride()), blocks(), block_words(), has_zero_points};
  }

  Target target;
  Index depth;
  Index columns;
  Index block_size;
  bool has_zero_points;
};

/// Zero points are floats, or int4 values that begin a new byte for each column.
Index zero_point_count(const Int4Layout& layout, DType dtype) {
  return layout.columns * (dtype == DType::uint8 ? (layout.blocks() + 1) / 2 : layout.blocks());
}

void pack_int4_strip(const Int4Layout& layout, Index strip, TensorView values, const float* scales,
                     TensorView zero_points, float* to) {
  const Index lanes = layout.lanes();
  const Index blocks = layout.blocks();
  const Index words = layout.block_words();
  const Index count = std::min(lanes, layout.columns - (strip * lanes));
  const bool has_int4_zeros = zero_points && zero_points.dtype() == DType::uint8;
  if (count < lanes) {
    std::fill_n(to, layout.strip_stride(), 0.0F);
  }
  for (Index lane = 0; lane < count; ++lane) {
    const Index column = (strip * lanes) + lane;
    const std::byte* from = values.bytes() + (column * blocks * words * sizeof(float));
    float* place = to + lane;
    for (Index block = 0; block < blocks; ++block) {
      *place = scales[(column * blocks) + block];
      place += lanes;
      if (has_int4_zeros) {
        const Index byte = (column * ((blocks + 1) / 2)) + (block / 2);
        *place = (zero_points.data_as<std::uint8_t>()[byte] >> (block % 2 * 4)) & 15;
      } else if (layout.has_zero_points) {
        *place = zero_points.data_as<float>()[(column * blocks) + block];
      }
      place += layout.has_zero_points ? lanes : 0;
      for (Index word = 0; word < words; ++word, place += lanes, from += sizeof(float)) {
        std::memcpy(place, from, sizeof(float));
      }
    }
  }
}

/// Its `pack` is given the scales and reads the node's other constants, so it must be used at once.
Packing int4_packing(Node node, const Int4Layout& layout) {
  const auto pack = [node, layout](const float* scales, float* packed, Threads threads) {
    const TensorView values = node.input(1).constant();
    const TensorView zero_points = layout.has_zero_points ? node.input(3).constant() : TensorView();
    const Index stride = layout.strip_stride();
    threads.parallel_for(layout.strips(), grain_for(stride), [&](Index begin, Index end) {
      for (Index strip = begin; strip < end; ++strip) {
        pack_int4_strip(layout, strip, values, scales, zero_points, packed + (strip * stride));
      }
    });
  };
  return {layout.strips() * layout.strip_stride(), pack};
}

class Int4Plan {
 public:
  Int4Plan(const Int4Layout& layout, Index rows)
      : layout_(layout),
        rows_(rows),
        factor_stride_(layout.blocks() * (layout.block_size + 1)),
        panel_columns_(layout.target.floats->tile_vectors * layout.target.floats->lanes),
        gemm_(*layout.target.floats, rows, layout.depth, layout.depth) {
    whole_panel_.reset(*layout.target.floats, layout.depth, panel_columns_);
    last_panel_.reset(*layout.target.floats, layout.depth,
                      ((layout.columns - 1) % panel_columns_) + 1);
  }

  std::size_t scratch_bytes() const {
    return rows_ < min_gemm_rows ? rows_ * factor_stride_ * sizeof(float) : 0;
  }

  void operator()(const LayerCall& call) const {
    if (rows_ < min_gemm_rows && write_factors(call)) {
      call.threads.parallel_for(layout_.strips(), grain_for(rows_ * layout_.depth),
                                [&](Index begin, Index end) { run_gemv(call, begin, end); });
      return;
    }
    const Index panels = divide_rounding_up(layout_.columns, panel_columns_);
    const Index blocks = divide_rounding_up(rows_, 2 * max_block_rows);
    call.threads.parallel_for(blocks * panels, 1, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const Index first = task / panels * rows_ / blocks;
        run_gemm_panel(call, task % panels * panel_columns_, first,
                       ((task / panels + 1) * rows_ / blocks) - first);
      }
    });
  }

 private:
  /// Whether one value dominates its row. The GEMV subtracts the zero point's term after it sums,
  /// so where that value's weight is 0, the rounding error of the two terms would swamp the rest.
  bool has_outlier(const float* x) const {
    constexpr float dominance = 64;
    std::array<float, int4_per_word> totals{};
    std::array<float, int4_per_word> peaks{};
    for (Index done = 0; done < layout_.depth; done += int4_per_word) {
      const Index count = std::min<Index>(int4_per_word, layout_.depth - done);
      for (Index position = 0; position < count; ++position) {
        totals[position] += std::abs(x[done + position]);
        peaks[position] = std::max(peaks[position], std::abs(x[done + position]));
      }
    }
    const float peak = std::ranges::max(peaks);
    return peak > dominance * (std::reduce(totals.begin(), totals.end()) - peak);
  }

  /// Prepares the GEMV's left operand in the scratch. False if a row has an outlier or is not
  /// finite, where the zero point's term would turn an infinity into NaN.
  bool write_factors(const LayerCall& call) const {
    using Word = std::array<float, int4_per_word>;
    auto* to = reinterpret_cast<float*>(call.scratch);
    bool is_finite = true;
    for (Index row = 0; row < rows_; ++row) {
      const float* x = call.input + (row * layout_.depth);
      if (has_outlier(x)) {
        return false;
      }
      for (Index done = 0; done < layout_.depth;) {
        Word sums{};
        for (const Index end = done + layout_.block_size; done < end; done += int4_per_word) {
          Word word{};
          if (done + int4_per_word <= layout_.depth) {
            std::memcpy(word.data(), x + done, sizeof(word));
          } else if (done < layout_.depth) {
            std::copy(x + done, x + layout_.depth, word.begin());
          }
#pragma GCC unroll 8
          for (Index position = 0; position < int4_per_word; ++position) {
            sums[position] += word[position];
            *to++ = word[position] / int4_place_value(position);
          }
        }
        *to = std::reduce(sums.begin(), sums.end());
        is_finite = std::isfinite(*to++) && is_finite;
      }
    }
    return is_finite;
  }

  void run_gemv(const LayerCall& call, Index begin, Index end) const {
    const auto* factors = reinterpret_cast<const float*>(call.scratch);
    const Index lanes = layout_.lanes();
    alignas(64) std::array<float, min_gemm_rows * sums_stride> sums;
    for (Index first = begin; first < end; first += sums_stride / lanes) {
      const Index last = std::min(end, first + (sums_stride / lanes));
      for (Index strip = first; strip < last; ++strip) {
        for (Index row = 0; row < rows_; row += max_int4_gemv_rows) {
          layout_.target.integers->int4_gemvs[std::min(max_int4_gemv_rows, rows_ - row) - 1](
              layout_.strip(call.weights, strip), factors + (row * factor_stride_),
              &sums[(row * sums_stride) + ((strip - first) * lanes)]);
        }
      }
      for (Index row = 0; row < rows_; ++row) {
        apply_epilogue(call, &sums[row * sums_stride], row, first * lanes,
                       std::min(last * lanes, layout_.columns) - (first * lanes));
      }
    }
  }

  void apply_epilogue(const LayerCall& call, float* sums, Index row, Index first,
                      Index count) const {
    const Index place = (row * layout_.columns) + first;
    if (call.bias != nullptr) {
      std::transform(sums, sums + count, call.bias + first, sums, std::plus());
    }
    if (call.residual != nullptr) {
      std::transform(sums, sums + count, call.residual + place, sums, std::plus());
    }
    std::transform(sums, sums + count, call.output + place,
                   [clamp = call.activation.clamp](float sum) {
                     return std::min(std::max(sum, clamp.low), clamp.high);
                   });
    call.activation.apply_function(*layout_.target.floats, call.output + place, count);
  }

  void run_gemm_panel(const LayerCall& call, Index column, Index first_row, Index rows) const {
    const PanelLayout& panel =
        column + panel_columns_ <= layout_.columns ? whole_panel_ : last_panel_;
    const Index width = panel.panels().front().width;
    const Index lanes = layout_.lanes();
    thread_local Workspace workspace;
    float* buffer = workspace.floats((layout_.blocks() * layout_.block_size * width) + lanes);
    for (Index done = 0; done < panel.panels().front().columns; done += lanes) {
      layout_.target.integers->dequantize_int4(layout_.strip(call.weights, (column + done) / lanes),
                                               buffer + done, width);
    }
    const Index place = (first_row * layout_.columns) + column;
    gemm_.run_rows({panel, buffer, call.bias != nullptr ? call.bias + column : nullptr},
                   {.a = call.input,
                    .c = call.output + place,
                    .c_stride = layout_.columns,
                    .residual = call.residual != nullptr ? call.residual + place : nullptr,
                    .activation = call.activation},
                   first_row, rows);
  }

  Int4Layout layout_;
  Index rows_;
  Index factor_stride_;
  Index panel_columns_;
  GemmPlan gemm_;
  PanelLayout whole_panel_;
  PanelLayout last_panel_;
};

/// Whatever is malformed is left to the decomposition, which says what is wrong.
bool has_packable_int4_weights(Node node, const Int4Layout& layout) {
  const DType dtype = node.input(0).dtype();
  const auto holds = [&](std::size_t input, DType wanted, Index count) {
    const Value value = node.input(input);
    return value.is_constant() && value.dtype() == wanted && value.constant().size() == count;
  };
  const Index blocks = multiply_dims(layout.columns, layout.blocks());
  return dtype == DType::float32 && node.property<Index>("bits") == 4 &&
         layout.block_size % int4_per_word == 0 &&
         holds(1, DType::uint8, multiply_dims(blocks, layout.block_size / 2)) &&
         holds(2, dtype, blocks) &&
         (!layout.has_zero_points || holds(3, dtype, zero_point_count(layout, dtype)) ||
          holds(3, DType::uint8, zero_point_count(layout, DType::uint8))) &&
         !node.input(4) &&
         (!node.input(5) || (holds(5, dtype, layout.columns) && node.input(5).rank() == 1));
}

}  // namespace

void claim_int4_matmul(Node node, Target target) {
  const Int4Layout layout{target, node.property<Index>("K"), node.property<Index>("N"),
                          node.property<Index>("block_size"), static_cast<bool>(node.input(3))};
  if (!node.output().type().ranked || !has_packable_int4_weights(node, layout)) {
    return;
  }
  EpilogueMatcher matcher(node.output(), layout.columns, 0);
  const Value bias = node.input(5) ? node.input(5) : matcher.take("add");
  const Epilogue epilogue = matcher.take_epilogue(*target.floats);

  Layer layer;
  layer.packing = int4_packing(node, layout);
  layer.output_shape = [layout](const Shape& input) {
    return matmul_shape(input, false, {layout.depth, layout.columns}, false);
  };
  layer.plan = [layout](const Shape& input) {
    const Int4Plan plan(layout, element_count(input) / layout.depth);
    return LayerPlan{plan, plan.scratch_bytes()};
  };
  const LayerInputs inputs{node.input(0), epilogue.residual,
                           pack_weights(node, node.input(2), layer.packing), bias};
  Graph::replace(matcher.result(), add_layer(node, "int4_linear", std::move(layer), inputs,
                                             epilogue.activation, *target.floats));
}

}  // namespace opdock::cpu::quantized
