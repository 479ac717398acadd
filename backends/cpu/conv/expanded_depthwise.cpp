// Fuses the expansion convolution of an inverted residual block (MobileNet, EfficientNet) with the
// depthwise one after it. The tensor between them is several times larger than the input, so a task
// computes only a few rows of one panel of its channels at a time, in a ring buffer that stays in
// the cache.
#include <algorithm>
#include <memory>

#include "convolution.hpp"
#include "depthwise_lines.hpp"
#include "gemm/workspace.hpp"
#include "patches.hpp"
#include "winograd.hpp"

namespace opdock::cpu {
namespace {

/// One of the two layers.
struct Stage {
  Stage(Node node, const Filters& filters, const Epilogue& epilogue)
      : size(node.input(1).shape().slice(2, 4)),
        settings(WindowSettings::read(node.properties())),
        weights(pack_now(filters.packing, node.input(1))),
        bias(node.input(2) ? node.input(2).constant().clone() : Tensor()),
        activation(epilogue.activation) {}

  Window window(const Shape& input) const {
    return resolve_window(settings, input.slice(1, 3), size);
  }
  const float* bias_data() const { return bias ? bias.data<float>() : nullptr; }

  Shape size;
  WindowSettings settings;
  Tensor weights;
  Tensor bias;
  Activation activation;
};

struct StagePair {
  Shape between(const Shape& input) const {
    return layer_shape(input, inputs, expansion.window(input).output, channels);
  }
  Shape output(const Shape& input) const {
    const Shape middle = between(input);
    return layer_shape(middle, channels, depthwise.window(middle).output, channels);
  }

  Stage expansion;
  Stage depthwise;
  Index inputs;
  Index channels;
  PanelLayout layout = {};
};

class ExpandedDepthwisePlan {
 public:
  ExpandedDepthwisePlan(std::shared_ptr<const StagePair> stages, const Shape& input, Index workers,
                        const Kernels& kernels)
      : stages_(std::move(stages)),
        between_(stages_->between(input)),
        window_(stages_->depthwise.window(between_)),
        patches_(input, stages_->expansion.window(input)),
        gemm_(kernels, patches_.corners(), patches_.runs(stages_->inputs)),
        lines_(between_, window_, kernels),
        band_(
            divide_rounding_up(band_pixels, std::max<Index>(between_[2], 1) * window_.strides[0])),
        ring_rows_(((band_ - 1) * window_.strides[0]) + span()),
        strips_(strip_count(input, workers)) {}

  std::size_t scratch_bytes() const { return patches_.scratch_bytes(); }

  void operator()(const Call& call) const {
    const float* input =
        patches_.prepare(call.input(0).data<float>(),
                         call.scratch() ? call.scratch().bytes() : nullptr, call.threads());
    const std::vector<Panel>& panels = stages_->layout.panels();
    auto* output = call.output(0).data<float>();
    call.threads().parallel_for(between_[0] * strips_ * std::ssize(panels), 1,
                                [&](Index begin, Index end) {
                                  for (Index task = begin; task < end; ++task) {
                                    const Index strip = task / std::ssize(panels);
                                    run_strip(input, output, panels[task % std::ssize(panels)],
                                              strip / strips_, strip % strips_);
                                  }
                                });
  }

 private:
  /// Enough GEMM rows to repay reading the panel.
  static constexpr Index band_pixels = 196;

  Index span() const { return ((window_.size[0] - 1) * window_.dilations[0]) + 1; }

  /// Strips of rows keep their input and output in the L2 cache from panel to panel, and give each
  /// thread an equal share. But the rows where two meet are expanded twice.
  Index strip_count(const Shape& input, Index workers) const {
    constexpr Index cached_floats = 128 * 1024;
    const Index rows = window_.output[0];
    const Index floats =
        element_count(input.slice(1, 4)) + (element_count(window_.output) * between_[3]);
    const Index least = std::max<Index>(std::min(floats / cached_floats, rows / 12), 1);
    const Index tasks = between_[0] * std::ssize(stages_->layout.panels());
    const auto cost = [&](Index strips) {
      const Index expanded = ((divide_rounding_up(rows, strips) - 1) * window_.strides[0]) + span();
      return divide_rounding_up(tasks * strips, workers) * std::min(expanded, between_[1]);
    };
    // Each thread then keeps to its own rows, as in the layers around it.
    if (rows >= 14 * workers) {
      return divide_rounding_up(least, workers) * workers;
    }
    Index best = least;
    for (Index strips = least + 1; strips < std::min(least + workers, rows + 1); ++strips) {
      best = cost(strips) < cost(best) ? strips : best;
    }
    return best;
  }

  void run_strip(const float* input, float* output, const Panel& panel, Index image,
                 Index strip) const {
    thread_local Workspace workspace;
    const Index width = between_[2];
    const Index row_floats = width * panel.width;
    const auto ring_row = [&, ring = workspace.floats(ring_rows_ * row_floats)](Index y) {
      return ring + (y % ring_rows_ * row_floats);
    };
    const Stage& expansion = stages_->expansion;
    const Stage& depthwise = stages_->depthwise;
    const PackedMatrix weights{stages_->layout, expansion.weights.data<float>(),
                               expansion.bias_data()};
    const DepthwiseLines::Operands operands{
        panel.first_column,    panel.columns, panel.width,         depthwise.weights.data<float>(),
        depthwise.bias_data(), output,        depthwise.activation};
    const Index last = (strip + 1) * window_.output[0] / strips_;
    Index made = 0;
    for (Index row = strip * window_.output[0] / strips_; row < last;) {
      const Index band_end = std::min(row + band_, last);
      const auto [top, bottom] = lines_.rows_read(row, band_end);
      for (made = std::max(made, top); made < bottom;) {
        const Index count = std::min(bottom - made, ring_rows_ - (made % ring_rows_));
        gemm_.run_rows(weights, panel,
                       {input, 0, ring_row(made), panel.width, nullptr, expansion.activation},
                       ((image * between_[1]) + made) * width, count * width);
        made += count;
      }
      for (; row < band_end; ++row) {
        lines_.run(operands, image, row, ring_row);
      }
    }
  }

  std::shared_ptr<const StagePair> stages_;
  Shape between_;
  Window window_;
  Patches patches_;
  GemmPlan gemm_;
  DepthwiseLines lines_;
  /// Rows of the output that are made from one filling of the ring.
  Index band_;
  Index ring_rows_;
  /// Of each image.
  Index strips_;
};

bool has_constant_filters(Node node) {
  return node.input(1).is_constant() && node.input(1).rank() == 4 &&
         (!node.input(2) || node.input(2).is_constant()) && has_packable_weights(node);
}

}  // namespace

bool claim_expanded_depthwise(Node node, const Epilogue& first, const Kernels& kernels,
                              NhwcLayout& layout) {
  const Node next = first.result.only_user();
  if (first.residual || !next.is("convolution") || !has_constant_filters(node) ||
      !has_constant_filters(next) || node.property<Index>("groups") != 1 ||
      winograd_tile_for(node, filter_layout_of(node)) != 0 ||
      !filter_layout_of(next).is_depthwise()) {
    return false;
  }
  const Epilogue second = find_epilogue(next.output(), kernels);
  const Window window =
      resolve_window(WindowSettings::read(next.properties()), Shape::filled(2, unknown_dim),
                     next.input(1).shape().slice(2, 4));
  if (second.residual || !DepthwiseLines::suits(window) || window.dilations[0] > 16 ||
      window.strides[0] > 16) {
    return false;
  }
  const Value input = layout.to_nhwc(node.input(0), node.input(0).rank());
  const FilterLayout filters = filter_layout_of(node);
  const auto stages = std::make_shared<StagePair>(
      StagePair{{node, dense_filters(filters, kernels), first},
                {next, depthwise_filters(filter_layout_of(next), kernels), second},
                filters.inputs,
                filters.outputs});
  stages->layout.reset(kernels, std::ssize(filters.tap_offsets) * filters.inputs, filters.outputs);

  Kernel kernel;
  kernel.infer = [stages](const Inference& inference) {
    inference.set_output(0, DType::float32, stages->output(inference.shape(0)));
  };
  kernel.plan = [stages, &kernels](const Inference& inference) -> Plan {
    if (element_count(inference.output(0).shape) == 0) {
      return {[](const Call& /*call*/) {}};
    }
    const ExpandedDepthwisePlan plan(stages, inference.shape(0), inference.threads().count(),
                                     kernels);
    return {plan, plan.scratch_bytes()};
  };
  const Values results =
      input.graph().add_compiled("expanded_depthwise", std::move(kernel), {input}, next);
  Graph::replace(second.result, layout.to_nchw(results.front()));
  return true;
}

}  // namespace opdock::cpu
