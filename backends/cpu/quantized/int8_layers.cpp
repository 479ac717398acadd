// int8 matmul and convolution with constant weights, fused with their epilogues.
#include <memory>
#include <opdock/shapes/matmul.hpp>

#include "conv/convolution.hpp"
#include "conv/patches.hpp"
#include "int8_epilogue.hpp"
#include "int8_gemm.hpp"
#include "int8_input.hpp"

namespace opdock::cpu::quantized {
namespace {

/// The inputs of a compiled layer.
enum Port : std::uint8_t { data_in, zero_point_in, int32_bias_in, scale_in, bias_in, residual_in };

/// Where the rows of the GEMM's left operand lie. A row is several runs of equal length, each a
/// multiple of step_depth.
struct InputRows {
  Int8Input staged;
  /// An axis for each of the result's but the last.
  RowLayout rows;
  std::vector<Index> run_offsets;
};

struct Int8Layer {
  std::shared_ptr<const PackedInt8Weights> weights;
  /// The output shape before the residual broadcasts. It checks the input's, which may be symbolic.
  std::function<Shape(const Shape& input)> output_shape;
  std::function<InputRows(const Shape& input, std::uint8_t flip)> locate_rows;
};

template <class T>
const T* optional_data(const Call& call, Port port) {
  return call.has_input(port) ? call.input(port).data_as<T>() : nullptr;
}

/// The rows of a tensor whose leading axes are broadcast to those of `output`.
RowLayout broadcast_rows(const RowLayout& own, const Shape& output) {
  RowLayout rows{{1}, {0}};
  for (std::size_t axis = 0; axis + 1 < output.size(); ++axis) {
    rows.dims.push_back(output[axis]);
    rows.strides.push_back(own.dims[axis] == 1 ? 0 : own.strides[axis]);
  }
  return rows;
}

Int8Gemm gemm_for(const Int8Layer& layer, const InputRows& input_rows, const Inference& inference,
                  Target target) {
  const Shape output = inference.output(0).shape;
  Int8Gemm gemm{target, broadcast_rows(input_rows.rows, output), {}, {}};
  if (inference.has_input(residual_in)) {
    const Shape residual = inference.shape(residual_in);
    gemm.residual_rows = broadcast_rows({residual, strides_of(residual)}, output);
  }
  const Index run_steps = layer.weights->steps / std::ssize(input_rows.run_offsets);
  gemm.step_offsets.reserve(layer.weights->steps);
  for (Index step = 0; step < layer.weights->steps; ++step) {
    gemm.step_offsets.push_back(input_rows.run_offsets[step / run_steps] +
                                (step % run_steps * step_depth));
  }
  return gemm;
}

/// `operands` holds the part of the epilogue that is known at compile time.
Plan plan_int8_layer(const Int8Layer& layer, const Int8Gemm::Operands& operands,
                     const Inference& inference, Target target) {
  if (element_count(inference.output(0).shape) == 0) {
    return {[](const Call& /*call*/) {}};
  }
  const bool reads_signed = target.integers->reads_signed;
  const std::uint8_t flip = (inference.dtype(data_in) == DType::int8) != reads_signed ? 128 : 0;
  const InputRows input_rows = layer.locate_rows(inference.shape(data_in), flip);
  const auto run = [=, weights = layer.weights, staged = input_rows.staged,
                    gemm = gemm_for(layer, input_rows, inference, target)](const Call& call) {
    static constexpr float no_scale = 1;
    const auto* given_zero = optional_data<std::uint8_t>(call, zero_point_in);
    const std::uint8_t zero = given_zero != nullptr ? *given_zero : 0;
    Int8Gemm::Operands own = operands;
    own.a = staged.prepare(call, zero);
    EpilogueArgs& args = own.epilogue;
    args.zero_point = reads_signed ? ((zero ^ flip) ^ 128) - 128 : zero ^ flip;
    args.int32_bias = optional_data<std::int32_t>(call, int32_bias_in);
    args.scales = call.has_input(scale_in) ? call.input(scale_in).data<float>() : &no_scale;
    args.has_one_scale = !call.has_input(scale_in) || call.input(scale_in).size() == 1;
    args.bias = optional_data<float>(call, bias_in);
    args.residual = optional_data<float>(call, residual_in);
    args.output = call.output(0).bytes();
    gemm.run(*weights, own, call.threads());
  };
  return {run, input_rows.staged.scratch_bytes()};
}

Value add_int8_layer(Node origin, const Int8Layer& layer, Value input, const Int8Epilogue& epilogue,
                     Target target) {
  Kernel kernel;
  kernel.infer = [output_shape = layer.output_shape,
                  dtype = epilogue.result.dtype()](const Inference& inference) {
    const Shape own = output_shape(inference.shape(data_in));
    const bool has_residual = inference.has_input(residual_in);
    inference.set_output(0, dtype,
                         has_residual ? broadcast_shapes(own, inference.shape(residual_in)) : own);
  };
  Int8Gemm::Operands operands{nullptr, epilogue.kind, {}, epilogue.activation};
  operands.epilogue.params = epilogue.params;
  kernel.plan = [=](const Inference& inference) {
    return plan_int8_layer(layer, operands, inference, target);
  };
  const Values inputs{input,          origin.input(2), epilogue.int32_bias,
                      epilogue.scale, epilogue.bias,   epilogue.residual};
  const char* label = origin.is("integer_matmul") ? "int8_linear" : "int8_convolution";
  return input.graph().add_compiled(label, std::move(kernel), inputs, origin).front();
}

/// Whether both operands have 8 bits, the left has one zero point, and the right is constant.
bool has_packable_int8_weights(Node node) {
  const Value weights = node.input(1);
  const Value input_zero = node.input(2);
  return is_8_bit(node.input(0).dtype()) && is_8_bit(weights.dtype()) && weights.is_constant() &&
         weights.constant().size() > 0 && (!input_zero || element_count(input_zero.shape()) == 1) &&
         (!node.input(3) || node.input(3).is_constant());
}

Int8Matrix matrix_of(Node node, Index columns, Index column_stride) {
  return {node.input(1).constant(),
          node.input(3) ? node.input(3).constant() : TensorView(),
          columns,
          column_stride,
          {}};
}

/// Appends one run of weights, padded to a multiple of step_depth.
template <class Place>
void add_run(Int8Matrix& matrix, Index length, const Place& place) {
  for (Index index = 0; index < length || index % step_depth != 0; ++index) {
    matrix.places.push_back(index < length ? place(index) : Int8Matrix::no_weight);
  }
}

/// The taps along the last axis are one run if their channels follow each other in the input.
Index taps_per_run(Node node, const WindowSettings& settings) {
  const bool is_dilated = !settings.dilations.empty() && settings.dilations.back() != 1;
  return node.property<Index>("groups") == 1 && !is_dilated ? node.input(1).dim(-1) : 1;
}

Int8Matrix filter_matrix(Node node, Index run_taps) {
  const FilterLayout layout = filter_layout_of(node);
  Int8Matrix matrix = matrix_of(node, layout.groups * layout.outputs, layout.output_stride);
  matrix.is_depthwise = layout.is_depthwise();
  matrix.groups = matrix.is_depthwise ? 1 : layout.groups;
  matrix.group_inputs = layout.inputs;
  for (Index tap = 0; tap < std::ssize(layout.tap_offsets); tap += run_taps) {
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

}  // namespace

void claim_int8_matmul(Node node, Target target) {
  if (!has_packable_int8_weights(node) || node.input(1).rank() != 2 ||
      !node.output().type().ranked) {
    return;
  }
  const Shape weights = node.input(1).shape();
  const Index depth = weights[0];
  const Int8Epilogue epilogue = find_int8_epilogue({node.output(), weights[1], 0}, *target.floats);
  Int8Matrix matrix = matrix_of(node, weights[1], 1);
  add_run(matrix, depth, [&](Index row) { return row * weights[1]; });

  Int8Layer layer;
  layer.weights = std::make_shared<PackedInt8Weights>(matrix, *target.integers,
                                                      node.output().graph().threads());
  layer.output_shape = [weights](const Shape& input) {
    return matmul_shape(input, false, weights, false);
  };
  layer.locate_rows = [depth](const Shape& input, std::uint8_t flip) {
    return InputRows{
        {input, {}, {}, flip, depth % step_depth != 0}, {input, strides_of(input)}, {0}};
  };
  Graph::replace(epilogue.result, add_int8_layer(node, layer, node.input(0), epilogue, target));
}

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
  Int8Epilogue epilogue = find_int8_epilogue({node.output(), weights[0], rank - 2}, *target.floats);
  const WindowSettings settings = WindowSettings::read(node.properties());
  const Index run_taps = taps_per_run(node, settings);
  const Int8Matrix matrix = filter_matrix(node, run_taps);
  const bool reads_beyond = matrix.is_depthwise ? groups % target.integers->lanes != 0
                                                : run_taps * weights[1] % step_depth != 0;
  const auto window = [=](const Shape& input) {
    return resolve_window(settings, input.slice(1, rank - 1), size);
  };

  Int8Layer layer;
  layer.weights = std::make_shared<PackedInt8Weights>(matrix, *target.integers,
                                                      node.output().graph().threads());
  layer.output_shape = [=](const Shape& input) {
    return layer_shape(input, multiply_dims(weights[1], groups), window(input).output, weights[0]);
  };
  layer.locate_rows = [=](const Shape& input, std::uint8_t flip) {
    const Window placed = window(input);
    return locate_patches({input, placed.pad_begin, placed.pad_end, flip, reads_beyond}, placed,
                          run_taps);
  };
  epilogue.residual = epilogue.residual ? layout.to_nhwc(epilogue.residual, rank) : Value();
  const Value input = layout.to_nhwc(node.input(0), rank);
  Graph::replace(epilogue.result,
                 layout.to_nchw(add_int8_layer(node, layer, input, epilogue, target)));
}

}  // namespace opdock::cpu::quantized
