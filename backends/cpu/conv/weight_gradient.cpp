// The gradient of a convolution's weights, from NHWC images: a GEMM whose rows (M) are the elements
// of a patch, whose columns (N) are the output channels and whose depth (K) is the pixels.
#include <algorithm>
#include <opdock/kernels/buffer.hpp>

#include "claims.hpp"
#include "patches.hpp"

namespace opdock::cpu {
namespace {

/// Split-K: with few weights, the threads share the pixels, and each part gets sums of its own. The
/// parts do not depend on the number of threads, so neither does the rounding.
class PartialSums {
 public:
  PartialSums(const Patches& patches, Index size, Index tasks_in_part)
      : pixels_(element_count(patches.corners().dims)),
        size_(size),
        parts_(std::max<Index>(std::min(16 / tasks_in_part, pixels_ / 1024), 1)),
        padded_bytes_((patches.scratch_bytes() + 63) / 64 * 64) {}

  Index parts() const { return parts_; }
  Index first_pixel(Index part) const { return part * pixels_ / parts_; }
  /// The patches' scratch comes first.
  std::size_t scratch_bytes() const { return padded_bytes_ + (parts_ * size_ * sizeof(float)); }
  float* sums(const Call& call, Index part) const {
    return reinterpret_cast<float*>(call.scratch().bytes() + padded_bytes_) + (part * size_);
  }

  /// Adds a range of the other parts to the first, and returns it.
  const float* total(const Call& call, Index first, Index count, const Kernels& kernels) const {
    float* result = sums(call, 0) + first;
    for (Index part = 1; part < parts_; ++part) {
      kernels.add(result, sums(call, part) + first, result, count);
    }
    return result;
  }

 private:
  Index pixels_;
  Index size_;
  Index parts_;
  std::size_t padded_bytes_;
};

class DenseWeightGradient {
 public:
  DenseWeightGradient(const Patches& patches, const Shape& weights, Index groups,
                      const Kernels& kernels)
      : kernels_(kernels),
        patches_(patches),
        inputs_(weights[1]),
        outputs_(weights[0]),
        rows_(element_count(weights) / outputs_),
        layout_(laid_out(kernels, rows_, outputs_, groups)),
        partial_(patches, layout_.size(), std::ssize(layout_.panels())) {
    // A cache line of channels serves every tap before the next is read.
    constexpr Index line = 16;
    const Index taps = std::ssize(patches.tap_offsets());
    for (Index first = 0; first < inputs_; first += line) {
      for (Index tap = 0; tap < taps; ++tap) {
        for (Index input = first; input < std::min(first + line, inputs_); ++input) {
          element_offsets_.push_back(patches.tap_offsets()[tap] + input);
          weight_rows_.push_back((input * taps) + tap);
        }
      }
    }
  }

  std::size_t scratch_bytes() const { return partial_.scratch_bytes(); }

  void operator()(const Call& call) const {
    const float* image =
        patches_.prepare(call.input(0).data<float>(), call.scratch().bytes(), call.threads());
    const std::vector<Panel>& panels = layout_.panels();
    const Index count = std::ssize(panels);
    call.threads().parallel_for(partial_.parts() * count, 1, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        sum_part(call, image, task / count, panels[task % count]);
      }
    });
    call.threads().parallel_for(count, grain_for(64 * rows_), [&](Index begin, Index end) {
      for (const Panel& panel : std::span(panels).subspan(begin, end - begin)) {
        const float* sums = partial_.total(call, panel.offset, rows_ * panel.width, kernels_);
        StridedMatrix{sums, 1, panel.width}.copy_to(
            call.output(0).data<float>() + (panel.first_column * rows_), rows_, panel.columns,
            rows_);
      }
    });
  }

 private:
  /// So many pixels of the gradient are packed at once, into 64 KiB at most.
  static constexpr Index block_pixels = 256;

  static PanelLayout laid_out(const Kernels& kernels, Index rows, Index outputs, Index groups) {
    PanelLayout layout;
    layout.reset(kernels, rows, outputs / groups, groups);
    return layout;
  }

  void sum_part(const Call& call, const float* image, Index part, const Panel& panel) const {
    thread_local PackingBuffer buffer;
    const RowLayout& corners = patches_.corners();
    const Index start = partial_.first_pixel(part);
    const Index pixels = partial_.first_pixel(part + 1) - start;
    const Index blocks = divide_rounding_up(pixels, block_pixels);
    std::array<Run, block_pixels> runs;
    GemmTile tile{};
    tile.a = image + (panel.group * inputs_);
    tile.a_step = corners.strides.back();
    tile.runs = runs.data();
    tile.c = partial_.sums(call, part) + panel.offset;
    tile.columns = panel.width;
    for (Index block = 0; block < blocks; ++block) {
      check_stop();
      const Index first = start + (block * pixels / blocks);
      const Index end = start + ((block + 1) * pixels / blocks);
      const float* gradient = call.input(1).data<float>() + (first * outputs_) + panel.first_column;
      tile.b = buffer.pack(kernels_, end - first, panel.columns, {gradient, outputs_, 1}).data;
      tile.run_count = 0;
      for (Index pixel = first; pixel < end; pixel += runs[tile.run_count++].length) {
        const Index line = corners.dims.back();
        runs[tile.run_count] = {offset_of(pixel, corners.dims, corners.strides),
                                std::min(line - (pixel % line), end - pixel)};
      }
      tile.accumulates = block > 0;
      sum_block(tile);
    }
  }

  void sum_block(GemmTile tile) const {
    std::array<Index, max_tile_rows> c_offsets;
    tile.c_offsets = c_offsets.data();
    tile.prefetch = reinterpret_cast<const char*>(tile.b);
    const Index vectors = tile.columns / kernels_.lanes;
    for (Index first = 0; first < rows_; first += max_tile_rows) {
      const Index height = std::min(max_tile_rows, rows_ - first);
      for (Index row = 0; row < height; ++row) {
        c_offsets[row] = weight_rows_[first + row] * tile.columns;
      }
      tile.row_offsets = element_offsets_.data() + first;
      kernels_.of(PanelFormat::float32).microkernels[height - 1][vectors - 1](tile);
    }
  }

  const Kernels& kernels_;
  Patches patches_;
  Index inputs_;
  Index outputs_;
  Index rows_;
  /// Of the sums, which are the transposed weights.
  PanelLayout layout_;
  PartialSums partial_;
  /// For each row in the order in which they are summed: where it is in a patch, and in a filter.
  Buffer<Index> element_offsets_;
  Buffer<Index> weight_rows_;
};

/// The sums are [taps, channels].
Plan plan_depthwise_gradient(const Patches& patches, Index channels, const Kernels& kernels) {
  const Index taps = std::ssize(patches.tap_offsets());
  const PartialSums partial(patches, taps * channels, 1);
  const auto run = [=, &kernels](const Call& call) {
    const float* image =
        patches.prepare(call.input(0).data<float>(), call.scratch().bytes(), call.threads());
    call.threads().parallel_for(partial.parts(), 1, [&](Index begin, Index end) {
      constexpr Index batch = 48;
      std::array<Index, batch> corners;
      for (Index part = begin; part < end; ++part) {
        std::fill_n(partial.sums(call, part), taps * channels, 0.0F);
        const Index last = partial.first_pixel(part + 1);
        for (Index first = partial.first_pixel(part); first < last; first += batch) {
          check_stop();
          const Index count = std::min(batch, last - first);
          patches.corners().offsets(first, count, corners.data());
          kernels.depthwise_gradient(
              {image, corners.data(), count, patches.tap_offsets().data(), taps, channels,
               call.input(1).data<float>() + (first * channels), partial.sums(call, part)});
        }
      }
    });
    StridedMatrix{partial.total(call, 0, taps * channels, kernels), 1, channels}.copy_to(
        call.output(0).data<float>(), taps, channels, taps);
  };
  return {run, partial.scratch_bytes()};
}

}  // namespace

void claim_weight_gradient(Node node, const Kernels& kernels, NhwcLayout& layout) {
  // Its inference has checked the shapes only if they are all known.
  const Shape image = node.input(0).known_shape();
  if (node.output().dtype() != DType::float32 || element_count(image) == 0 ||
      element_count(node.input(1).known_shape()) == 0) {
    return;
  }
  const Shape weights = node.output().known_shape();
  const std::size_t rank = weights.size();
  if (!has_moderate_window(node, weights.slice(2, rank))) {
    return;
  }
  const auto groups = node.property<Index>("groups");
  const Window window = convolution_window(node.properties(), image, weights);
  Kernel kernel;
  kernel.infer = [weights](const Inference& inference) {
    inference.set_output(0, DType::float32, weights);
  };
  kernel.plan = [=, &kernels](const Inference& inference) -> Plan {
    const Patches patches(inference.shape(0), window);
    if (groups > 1 && weights[0] == groups && weights[1] == 1) {
      return plan_depthwise_gradient(patches, groups, kernels);
    }
    const DenseWeightGradient dense(patches, weights, groups, kernels);
    return {dense, dense.scratch_bytes()};
  };
  const Values inputs{layout.to_nhwc(node.input(0), rank), layout.to_nhwc(node.input(1), rank)};
  node.output().graph().claim("convolution_weight_gradient", std::move(kernel), inputs, node,
                              node.outputs());
}

}  // namespace opdock::cpu
