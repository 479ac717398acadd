// Layers of very few outputs, such as the last of a vocoder or of a segmentation network.
#include <algorithm>

#include "filters.hpp"
#include "padding_regions.hpp"
#include "simd/layers.hpp"

namespace opdock::cpu {
namespace {

/// One region of the output.
class DotPlan {
 public:
  DotPlan(const FilterLayout& layout, const Region& region, const Kernels& kernels)
      : kernels_(kernels),
        patches_(region.patches),
        outputs_(layout.outputs),
        depth_(std::ssize(layout.tap_offsets) * layout.inputs),
        pixels_(region.pixels),
        output_offset_(region.output_offset) {
    for (const Run& run : region.runs) {
      if (!runs_.empty() && runs_.back().offset != Run::skipped &&
          runs_.back().offset + runs_.back().length == run.offset) {
        runs_.back().length += run.length;
      } else {
        runs_.push_back(run);
      }
    }
  }

  std::size_t scratch_bytes() const { return patches_.scratch_bytes(); }

  void operator()(LayerCall call) const {
    const float* input = patches_.prepare(call.input, call.scratch, call.threads);
    call.output += output_offset_;
    call.residual = call.residual != nullptr ? call.residual + output_offset_ : nullptr;
    call.threads.parallel_for(element_count(pixels_.dims), grain_for((depth_ / 4 + 8) * outputs_),
                              [&](Index begin, Index end) {
                                for (Index first = begin; first < end; first += batch) {
                                  run_pixels(call, input, first, std::min(batch, end - first));
                                }
                              });
  }

 private:
  static constexpr Index batch = 192;

  void run_pixels(const LayerCall& call, const float* input, Index first, Index count) const {
    std::array<Index, batch> corners;
    std::array<Index, batch> outputs;
    patches_.corners().offsets(first, count, corners.data());
    pixels_.offsets(first, count, outputs.data());
    kernels_.dot_rows[outputs_ - 1]({input, corners.data(), count, runs_.data(), std::ssize(runs_),
                                     call.weights, depth_, call.bias, call.output, outputs.data(),
                                     call.residual, call.activation.clamp});
    if (!call.activation.function) {
      return;
    }
    // The function takes whole vectors, which a pixel does not fill.
    std::array<float, 4 * batch> values;
    for (Index output = 0; output < outputs_; ++output) {
      for (Index pixel = 0; pixel < count; ++pixel) {
        values[(output * count) + pixel] = call.output[outputs[pixel] + output];
      }
    }
    call.activation.apply_function(kernels_, values.data(), count * outputs_);
    for (Index output = 0; output < outputs_; ++output) {
      for (Index pixel = 0; pixel < count; ++pixel) {
        call.output[outputs[pixel] + output] = values[(output * count) + pixel];
      }
    }
  }

  const Kernels& kernels_;
  Patches patches_;
  Index outputs_;
  Index depth_;
  RowLayout pixels_;
  Index output_offset_;
  std::vector<Run> runs_;
};

}  // namespace

bool suits_dot_filters(const FilterLayout& layout, const Kernels& kernels) {
  return layout.groups == 1 && layout.outputs <= std::ssize(kernels.dot_rows) &&
         2 * layout.outputs <= kernels.lanes && layout.inputs >= kernels.lanes / 2 &&
         std::ssize(layout.tap_offsets) * layout.inputs >= kernels.lanes * layout.outputs;
}

Filters dot_filters(const FilterLayout& layout, const Kernels& kernels) {
  const auto pack = [layout](const float* weights, float* packed, Threads /*threads*/) {
    for (Index output = 0; output < layout.outputs; ++output) {
      for (const Index tap : layout.tap_offsets) {
        for (Index input = 0; input < layout.inputs; ++input) {
          *packed++ =
              weights[(output * layout.output_stride) + tap + (input * layout.input_stride)];
        }
      }
    }
  };
  const auto plan = [layout, &kernels](const ConvGeometry& geometry) {
    std::vector<DotPlan> plans;
    for (const Region& region : regions_of(geometry, layout, 2 * layout.inputs * layout.outputs)) {
      plans.emplace_back(layout, region, kernels);
    }
    const auto run = [plans](const LayerCall& call) {
      for (const DotPlan& region : plans) {
        region(call);
      }
    };
    return LayerPlan{run, plans.front().scratch_bytes()};
  };
  return {{layout.outputs * std::ssize(layout.tap_offsets) * layout.inputs, pack}, plan};
}

}  // namespace opdock::cpu
