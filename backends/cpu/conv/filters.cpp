#include "filters.hpp"

#include <algorithm>
#include <memory>

#include "depthwise_lines.hpp"
#include "padding_regions.hpp"
#include "patches.hpp"

namespace opdock::cpu {
namespace {

/// The depth (K) runs over the taps, and within each over the channels, as an NHWC patch does.
void pack_panel(const FilterLayout& layout, const Panel& panel, const float* weights,
                float* packed) {
  // The taps of so many channels are neighbours in the weights, and stay in the L1 cache.
  const Index block = layout.tap_offsets.size() > 1 ? 8 : layout.inputs;
  weights += (panel.group * layout.group_stride) +
             (panel.first_column % layout.outputs * layout.output_stride);
  for (Index input = 0; input < layout.inputs; input += block) {
    for (Index tap = 0; tap < std::ssize(layout.tap_offsets); ++tap) {
      panel.fill(packed, (tap * layout.inputs) + input, std::min(block, layout.inputs - input),
                 {weights + (input * layout.input_stride) + layout.tap_offsets[tap],
                  layout.input_stride, layout.output_stride});
    }
  }
}

struct RegionPlan {
  RegionPlan(const Region& region, const Kernels& kernels)
      : patches(region.patches),
        gemm(kernels, patches.corners(), region.runs, region.pixels),
        output_offset(region.output_offset) {}

  Patches patches;
  GemmPlan gemm;
  Index output_offset;
};

class DepthwisePlan {
 public:
  DepthwisePlan(const ConvGeometry& geometry, Index padded_channels, Index group_size,
                const Kernels& kernels)
      : kernels_(kernels),
        patches_(geometry.input, geometry.window),
        channels_(geometry.input.back()),
        padded_channels_(padded_channels),
        group_size_(group_size),
        is_dense_(!geometry.pixels),
        pixels_(geometry.pixels.value_or(
            RowLayout{{element_count(patches_.corners().dims)}, {channels_}})) {}

  std::size_t scratch_bytes() const { return patches_.scratch_bytes(); }

  void operator()(const LayerCall& call) const {
    const float* input = patches_.prepare(call.input, call.scratch, call.threads);
    const Index taps = std::ssize(patches_.tap_offsets());
    call.threads.parallel_for(
        element_count(pixels_.dims),
        std::max<Index>(grain_for(channels_ * group_size_ * (taps + 1) / 4), 24),
        [&](Index begin, Index end) {
          for (Index first = begin; first < end; first += batch) {
            run_pixels(call, input, first, std::min(batch, end - first));
          }
        });
  }

 private:
  static constexpr Index batch = 48;

  void run_pixels(const LayerCall& call, const float* input, Index first, Index count) const {
    std::array<Index, batch> corners;
    std::array<Index, batch> outputs;
    patches_.corners().offsets(first, count, corners.data());
    pixels_.offsets(first, count, outputs.data());
    kernels_.depthwise({input, corners.data(), count, patches_.tap_offsets().data(),
                        std::ssize(patches_.tap_offsets()), channels_, call.weights,
                        padded_channels_, call.bias, call.output, outputs.data(), call.residual,
                        call.activation.clamp, group_size_});
    const Index together = is_dense_ ? count : 1;
    for (Index pixel = 0; call.activation.function && pixel < count; pixel += together) {
      call.activation.apply_function(kernels_, call.output + outputs[pixel], together * channels_);
    }
  }

  const Kernels& kernels_;
  Patches patches_;
  Index channels_;
  Index padded_channels_;
  Index group_size_;
  bool is_dense_;
  RowLayout pixels_;
};

LayerPlan plan_depthwise_lines(const ConvGeometry& geometry, const Kernels& kernels) {
  const auto run = [lines = DepthwiseLines(geometry.input, geometry.window, kernels),
                    input = geometry.input, output = geometry.window.output,
                    taps = element_count(geometry.window.size)](const LayerCall& call) {
    const Index channels = input.back();
    const DepthwiseLines::Operands operands{0,         channels,    channels,       call.weights,
                                            call.bias, call.output, call.activation};
    const auto run_rows = [&](Index begin, Index end) {
      for (Index line = begin; line < end; ++line) {
        const Index image = line / output[0];
        lines.run(operands, image, line % output[0], [&](Index y) {
          return call.input + (((image * input[1]) + y) * input[2] * channels);
        });
      }
    };
    call.threads.parallel_for(input[0] * output[0], grain_for(output[1] * channels * taps / 4),
                              run_rows);
  };
  return {run};
}

}  // namespace

Filters dense_filters(const FilterLayout& layout, const Kernels& kernels) {
  const auto panels = std::make_shared<PanelLayout>();
  const Index depth = std::ssize(layout.tap_offsets) * layout.inputs;
  panels->reset(kernels, depth, layout.outputs, layout.groups);
  const auto pack = [layout, panels, depth](const float* weights, float* packed, Threads threads) {
    threads.parallel_for(std::ssize(panels->panels()), grain_for(64 * depth),
                         [&](Index begin, Index end) {
                           for (Index panel = begin; panel < end; ++panel) {
                             pack_panel(layout, panels->panels()[panel], weights, packed);
                           }
                         });
  };
  const auto plan = [panels, layout, &kernels](const ConvGeometry& geometry) -> LayerPlan {
    const Index inputs = layout.inputs;
    const Index outputs = layout.groups * layout.outputs;
    const Index tap_cost = panels->size() / std::max<Index>(std::ssize(layout.tap_offsets), 1);
    std::vector<RegionPlan> regions;
    for (const Region& region : regions_of(geometry, layout, tap_cost)) {
      regions.emplace_back(region, kernels);
    }
    const auto run = [panels, regions, inputs, outputs](const LayerCall& call) {
      for (const auto& [patches, gemm, offset] : regions) {
        gemm.run(
            {*panels, call.weights, call.bias, call.format},
            {patches.prepare(call.input, call.scratch, call.threads), inputs, call.output + offset,
             outputs, call.residual != nullptr ? call.residual + offset : nullptr, call.activation},
            call.threads);
      }
    };
    return {run, regions.front().patches.scratch_bytes()};
  };
  return {{panels->size(), pack, kernels.of(PanelFormat::float16).widen != nullptr},
          plan,
          false,
          layout.groups == 1 ? panels : nullptr};
}

bool has_narrow_groups(const FilterLayout& layout, const Kernels& kernels) {
  return layout.groups > 1 && layout.inputs == layout.outputs && layout.inputs < kernels.lanes &&
         kernels.lanes % layout.inputs == 0;
}

Filters depthwise_filters(const FilterLayout& layout, const Kernels& kernels) {
  const Index size = layout.inputs;
  const Index channels = layout.groups * size;
  const Index padded = divide_rounding_up(channels, kernels.lanes) * kernels.lanes;
  const auto pack = [=](const float* weights, float* packed, Threads /*threads*/) {
    for (const Index tap : layout.tap_offsets) {
      for (Index other = 0; other < size; ++other) {
        for (Index group = 0; group < layout.groups; ++group) {
          const float* own = weights + (group * layout.group_stride) + tap;
          for (Index output = 0; output < size; ++output) {
            *packed++ =
                own[(output * layout.output_stride) + ((output ^ other) * layout.input_stride)];
          }
        }
        packed = std::fill_n(packed, padded - channels, 0.0F);
      }
    }
  };
  const auto plan = [padded, size, &kernels](const ConvGeometry& geometry) {
    if (size == 1 && !geometry.pixels && !geometry.has_residual &&
        DepthwiseLines::suits(geometry.window)) {
      return plan_depthwise_lines(geometry, kernels);
    }
    const DepthwisePlan planned(geometry, padded, size, kernels);
    return LayerPlan{planned, planned.scratch_bytes()};
  };
  return {{std::ssize(layout.tap_offsets) * size * padded, pack}, plan};
}

}  // namespace opdock::cpu
