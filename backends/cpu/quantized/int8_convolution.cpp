// The int8 convolution: an implicit GEMM on NHWC, or the depthwise microkernel.
#include <algorithm>
#include <numeric>

#include "conv/convolution.hpp"
#include "conv/patches.hpp"
#include "int8_layer.hpp"

namespace opdock::cpu::quantized {
namespace {

/// The taps along the last axis are one run if their channels follow each other in the input.
Index taps_per_run(Node node, const WindowSettings& settings) {
  const bool is_dilated = !settings.dilations.empty() && settings.dilations.back() != 1;
  return node.property<Index>("groups") == 1 && !is_dilated ? node.input(1).dim(-1) : 1;
}

/// Whether the layer reads its input in NCHW, where a run is the taps of one channel along the last
/// axis. For an image's few channels that takes about as many steps, and no permute.
bool reads_planes(Node node, Index run_taps) {
  constexpr Index max_planes = 4;
  const Index channels = node.input(1).dim(1);
  const auto steps = [](Index depth) { return divide_rounding_up(depth, step_depth); };
  return !is_stored_as_nhwc(node.input(0)) && run_taps > 1 && channels <= max_planes &&
         3 * channels * steps(run_taps) <= 4 * steps(channels * run_taps);
}

Int8Matrix filter_matrix(Node node, Index run_taps, bool is_planar) {
  const FilterLayout layout = filter_layout_of(node);
  const Index taps = std::ssize(layout.tap_offsets);
  Int8Matrix matrix = matrix_of(node, layout.groups * layout.outputs, layout.output_stride);
  matrix.is_depthwise = layout.is_depthwise();
  if (matrix.is_depthwise) {
    add_run(matrix, taps, [](Index tap) { return tap; });
    return matrix;
  }
  if (is_planar) {
    for (Index run = 0; run < taps / run_taps * layout.inputs; ++run) {
      const Index first = (run % layout.inputs * taps) + (run / layout.inputs * run_taps);
      add_run(matrix, run_taps, [&](Index index) { return first + index; });
    }
    return matrix;
  }
  matrix.groups = layout.groups;
  matrix.group_inputs = layout.inputs;
  for (Index tap = 0; tap < taps; tap += run_taps) {
    add_run(matrix, run_taps * layout.inputs, [&](Index index) {
      return (index % layout.inputs * layout.input_stride) + tap + (index / layout.inputs);
    });
  }
  return matrix;
}

InputRows locate_patches(const Int8Input& staged, Window window, Index run_taps) {
  window.pad_begin = window.pad_end = Shape::filled(window.size.size(), 0);
  const Patches patches(staged.shape(), window);
  InputRows input_rows{staged, patches.corners(), {}};
  input_rows.run_offsets.reserve(patches.tap_offsets().size());
  for (Index tap = 0; tap < std::ssize(patches.tap_offsets()); tap += run_taps) {
    input_rows.run_offsets.push_back(patches.tap_offsets()[tap]);
  }
  return input_rows;
}

/// An NCHW input is copied with the lines of its channels in turn, [N, size..., C, W, 1]. The
/// channels are then one more axis of the window, on an image of one channel.
InputRows locate_planes(Shape input, Window window, ByteConversion conversion) {
  const std::size_t axis = window.size.size() - 1;
  const Index run_taps = window.size.back();
  Shape strides = strides_of(input);
  for (Shape* list : {&input, &strides}) {
    std::rotate(list->begin() + 1, list->begin() + 2, list->end() - 1);
    list->push_back(1);
  }
  window.size.insert(axis, input[axis + 1]);
  for (Shape* ones : {&window.strides, &window.dilations, &window.output}) {
    ones->insert(axis, 1);
  }
  window.pad_begin.insert(axis, 0);
  window.pad_end.insert(axis, 0);
  InputRows input_rows = locate_patches(
      {input, strides, window.pad_begin, window.pad_end, conversion, run_taps % step_depth != 0},
      window, run_taps);
  input_rows.rows.dims.erase(axis + 1);
  input_rows.rows.strides.erase(axis + 1);
  return input_rows;
}

/// The parameters of the `quantize` that makes an image, if nothing else would fuse it.
std::optional<QuantParams> lone_quantization(Value image) {
  const Node quantize = image.producer();
  if (!quantize.is("quantize") || !image.only_user()) {
    return std::nullopt;
  }
  const Node before = quantize.input(0).producer();
  return before && (before.is_elementwise() || before.is("dequantize"))
             ? std::nullopt
             : constant_quant_params(quantize);
}

/// How many pixels of a depthwise layer fill whole vectors, or 1 if its own channels nearly do.
Index pixels_for_whole_vectors(Index channels, const QuantizedKernels& kernels) {
  constexpr Index max_pixels = 8;
  const Index width = kernels.lanes * step_depth;
  const Index pixels = width / std::gcd(channels, width);
  const bool wastes_lanes = 8 * channels < 7 * width * divide_rounding_up(channels, width);
  return wastes_lanes && pixels <= max_pixels ? pixels : 1;
}

}  // namespace

void claim_int8_convolution(Node node, Target target, NhwcLayout& layout) {
  const std::size_t rank = node.input(0).rank();
  const Shape weights = node.input(1).shape();
  const Shape size = weights.slice(2, weights.size());
  const auto groups = node.property<Index>("groups");
  if (!has_packable_int8_weights(node) || weights[0] % groups != 0 ||
      !has_moderate_window(node, size) ||
      node.properties().property_or<Shape>("window", size) != size) {
    return;
  }
  Int8Epilogue epilogue = find_int8_epilogue({node.output(), weights[0], rank - 2}, target);
  const WindowSettings settings = WindowSettings::read(node.properties());
  const Index run_taps = taps_per_run(node, settings);
  const bool is_planar = reads_planes(node, run_taps);
  Int8Matrix matrix = filter_matrix(node, run_taps, is_planar);
  const bool reads_beyond = matrix.is_depthwise
                                ? groups % (target.integers->lanes * step_depth) != 0
                                : run_taps * weights[1] % step_depth != 0;
  const auto as_nhwc = [=](const Shape& input) {
    return is_planar ? reordered(input, inverse_order(nhwc_to_nchw_order(rank))) : input;
  };
  const auto window = [=](const Shape& input) {
    return resolve_window(settings, as_nhwc(input).slice(1, rank - 1), size);
  };

  Int8Layer layer;
  layer.weights = std::make_shared<PackedInt8Weights>(matrix, *target.integers,
                                                      node.output().graph().threads());
  if (matrix.is_depthwise && epilogue.kind == OutputKind::scaled_int8 && !epilogue.byte_residual) {
    matrix.pixels = pixels_for_whole_vectors(groups, *target.integers);
  }
  if (matrix.pixels > 1) {
    layer.wide_weights = std::make_shared<PackedInt8Weights>(matrix, *target.integers,
                                                             node.output().graph().threads());
  }
  layer.input_params = is_planar ? lone_quantization(node.input(0)) : std::nullopt;
  layer.output_shape = [=](const Shape& input) {
    return layer_shape(as_nhwc(input), multiply_dims(weights[1], groups), window(input).output,
                       weights[0]);
  };
  layer.locate_rows = [=](const Shape& input, ByteConversion conversion) {
    const Window placed = window(input);
    return is_planar ? locate_planes(input, placed, conversion)
                     : locate_patches({input, strides_of(input), placed.pad_begin, placed.pad_end,
                                       conversion, reads_beyond},
                                      placed, run_taps);
  };
  const Node byte_residual = epilogue.byte_residual ? epilogue.byte_residual.producer() : Node();
  for (Value* residual : {&epilogue.residual, &epilogue.byte_residual}) {
    *residual = *residual ? layout.to_nhwc(*residual, rank) : Value();
  }
  const Value image = layer.input_params ? node.input(0).producer().input(0) : node.input(0);
  const Value input = is_planar ? image : layout.to_nhwc(image, rank);
  Graph::replace(epilogue.result,
                 layout.to_nchw(add_int8_layer(node, layer, input, epilogue, target)));
  // The matcher may have added it, as a permute that `to_nhwc` has bypassed.
  if (byte_residual.is("permute")) {
    byte_residual.prune();
  }
}

}  // namespace opdock::cpu::quantized
