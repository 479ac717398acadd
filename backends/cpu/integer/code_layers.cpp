// Products and convolutions of int8 or uint8 codes with constant weights, with their tails.
#include <algorithm>
#include <memory>
#include <opdock/shapes/matmul.hpp>

#include "../convolution.hpp"
#include "../patches.hpp"
#include "code_product.hpp"
#include "staged_codes.hpp"
#include "tail.hpp"

namespace opdock::cpu::integer {
namespace {

/// The inputs of a compiled layer.
enum Port : std::uint8_t { codes_in, zero_point_in, sum_bias_in, scale_in, bias_in, residual_in };

/// Where the rows of one input are. A row is runs of equal length, and each run is whole steps.
struct Gathering {
  StagedCodes staged;
  /// An axis for each of the result's but the last.
  RowLayout rows;
  std::vector<Index> run_offsets;
};

struct CodeLayer {
  std::shared_ptr<const PackedCodes> weights;
  /// The shape of its own results; it checks the input's, which may be symbolic.
  std::function<Shape(const Shape& input)> output_shape;
  std::function<Gathering(const Shape& input, std::uint8_t flip)> gather;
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

CodeProduct product_for(const CodeLayer& layer, const Gathering& gathering,
                        const Inference& inference, Target target) {
  const Shape output = inference.output(0).shape;
  CodeProduct product{target, broadcast_rows(gathering.rows, output), {}, {}};
  if (inference.has_input(residual_in)) {
    const Shape residual = inference.shape(residual_in);
    product.residual_rows = broadcast_rows({residual, strides_of(residual)}, output);
  }
  const Index run_steps = layer.weights->steps / std::ssize(gathering.run_offsets);
  product.step_offsets.reserve(layer.weights->steps);
  for (Index step = 0; step < layer.weights->steps; ++step) {
    product.step_offsets.push_back(gathering.run_offsets[step / run_steps] +
                                   (step % run_steps * step_depth));
  }
  return product;
}

/// `operands` has what the tail fixes.
Plan plan_code_layer(const CodeLayer& layer, const CodeProduct::Operands& operands,
                     const Inference& inference, Target target) {
  if (element_count(inference.output(0).shape) == 0) {
    return {[](const Call& /*call*/) {}};
  }
  const bool reads_signed = target.codes->reads_signed;
  const std::uint8_t flip = (inference.dtype(codes_in) == DType::int8) != reads_signed ? 128 : 0;
  const Gathering gathering = layer.gather(inference.shape(codes_in), flip);
  const auto run = [=, weights = layer.weights, staged = gathering.staged,
                    product = product_for(layer, gathering, inference, target)](const Call& call) {
    static constexpr float no_scale = 1;
    const auto* given_zero = optional_data<std::uint8_t>(call, zero_point_in);
    const std::uint8_t zero = given_zero != nullptr ? *given_zero : 0;
    CodeProduct::Operands own = operands;
    own.a = staged.prepare(call, zero);
    SumRows& finish = own.finish;
    finish.zero_point = reads_signed ? ((zero ^ flip) ^ 128) - 128 : zero ^ flip;
    finish.sum_bias = optional_data<std::int32_t>(call, sum_bias_in);
    finish.scales = call.has_input(scale_in) ? call.input(scale_in).data<float>() : &no_scale;
    finish.has_one_scale = !call.has_input(scale_in) || call.input(scale_in).size() == 1;
    finish.bias = optional_data<float>(call, bias_in);
    finish.residual = optional_data<float>(call, residual_in);
    finish.output = call.output(0).bytes();
    product.run(*weights, own, call.threads());
  };
  return {run, gathering.staged.scratch_bytes()};
}

Value add_code_layer(Node origin, const CodeLayer& layer, Value input, const Tail& tail,
                     Target target) {
  Kernel kernel;
  kernel.infer = [output_shape = layer.output_shape,
                  dtype = tail.result.dtype()](const Inference& inference) {
    const Shape own = output_shape(inference.shape(codes_in));
    const bool has_residual = inference.has_input(residual_in);
    inference.set_output(0, dtype,
                         has_residual ? broadcast_shapes(own, inference.shape(residual_in)) : own);
  };
  CodeProduct::Operands operands{nullptr, tail.kind, {}, tail.activation};
  operands.finish.coding = tail.coding;
  kernel.plan = [=](const Inference& inference) {
    return plan_code_layer(layer, operands, inference, target);
  };
  const Values inputs{input, origin.input(2), tail.sum_bias, tail.scale, tail.bias, tail.residual};
  const char* label = origin.is("integer_matmul") ? "integer_linear" : "integer_filters";
  return input.graph().add_compiled(label, std::move(kernel), inputs, origin).front();
}

/// Whether both sides are bytes, the left has one zero point, and the right is constant.
bool has_packable_codes(Node node) {
  const Value weights = node.input(1);
  const Value input_zero = node.input(2);
  return is_byte_code(node.input(0).dtype()) && is_byte_code(weights.dtype()) &&
         weights.is_constant() && weights.constant().size() > 0 &&
         (!input_zero || element_count(input_zero.shape()) == 1) &&
         (!node.input(3) || node.input(3).is_constant());
}

CodeMatrix matrix_of(Node node, Index columns, Index column_stride) {
  return {node.input(1).constant(),
          node.input(3) ? node.input(3).constant() : TensorView(),
          columns,
          column_stride,
          {}};
}

/// Lists one run of weights, which begins a new step.
template <class Place>
void add_run(CodeMatrix& matrix, Index length, const Place& place) {
  for (Index index = 0; index < length || index % step_depth != 0; ++index) {
    matrix.places.push_back(index < length ? place(index) : CodeMatrix::no_weight);
  }
}

/// The taps along the last axis are one run if their channels follow each other in the input.
Index taps_per_run(Node node, const WindowSettings& settings) {
  const bool is_dilated = !settings.dilations.empty() && settings.dilations.back() != 1;
  return node.property<Index>("groups") == 1 && !is_dilated ? node.input(1).dim(-1) : 1;
}

CodeMatrix filter_matrix(Node node, Index run_taps) {
  const FilterLayout layout = filter_layout_of(node);
  CodeMatrix matrix = matrix_of(node, layout.groups * layout.outputs, layout.output_stride);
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

Gathering gather_patches(const StagedCodes& staged, Window window, Index run_taps) {
  window.pad_begin = window.pad_end = Shape::filled(window.size.size(), 0);
  const Patches patches(staged.shape(), window);
  Gathering gathering{staged, patches.corners(), {}};
  gathering.run_offsets.reserve(patches.tap_offsets().size());
  for (Index tap = 0; tap < std::ssize(patches.tap_offsets()); tap += run_taps) {
    gathering.run_offsets.push_back(patches.tap_offsets()[tap]);
  }
  return gathering;
}

}  // namespace

void claim_code_matmul(Node node, Target target) {
  if (!has_packable_codes(node) || node.input(1).rank() != 2 || !node.output().type().ranked) {
    return;
  }
  const Shape weights = node.input(1).shape();
  const Index depth = weights[0];
  const Tail tail = find_tail({node.output(), weights[1], 0}, *target.floats);
  CodeMatrix matrix = matrix_of(node, weights[1], 1);
  add_run(matrix, depth, [&](Index row) { return row * weights[1]; });

  CodeLayer layer;
  layer.weights =
      std::make_shared<PackedCodes>(matrix, *target.codes, node.output().graph().threads());
  layer.output_shape = [weights](const Shape& input) {
    return product_shape(input, false, weights, false);
  };
  layer.gather = [depth](const Shape& input, std::uint8_t flip) {
    return Gathering{
        {input, {}, {}, flip, depth % step_depth != 0}, {input, strides_of(input)}, {0}};
  };
  Graph::replace(tail.result, add_code_layer(node, layer, node.input(0), tail, target));
}

void claim_code_convolution(Node node, Target target, ChannelsLast& layout) {
  const std::size_t rank = node.input(0).rank();
  const Shape weights = node.input(1).shape();
  const Shape size = weights.slice(2, weights.size());
  const auto groups = node.property<Index>("groups");
  if (!has_packable_codes(node) || weights[0] % groups != 0 || !has_moderate_window(node, size) ||
      node.properties().property_or<Shape>("window", size) != size) {
    return;
  }
  Tail tail = find_tail({node.output(), weights[0], rank - 2}, *target.floats);
  const WindowSettings settings = WindowSettings::read(node.properties());
  const Index run_taps = taps_per_run(node, settings);
  const CodeMatrix matrix = filter_matrix(node, run_taps);
  const bool reads_beyond = matrix.is_depthwise ? groups % target.codes->lanes != 0
                                                : run_taps * weights[1] % step_depth != 0;
  const auto window = [=](const Shape& input) {
    return resolve_window(settings, input.slice(1, rank - 1), size);
  };

  CodeLayer layer;
  layer.weights =
      std::make_shared<PackedCodes>(matrix, *target.codes, node.output().graph().threads());
  layer.output_shape = [=](const Shape& input) {
    return layer_shape(input, multiply_dims(weights[1], groups), window(input).output, weights[0]);
  };
  layer.gather = [=](const Shape& input, std::uint8_t flip) {
    const Window placed = window(input);
    return gather_patches({input, placed.pad_begin, placed.pad_end, flip, reads_beyond}, placed,
                          run_taps);
  };
  tail.residual = tail.residual ? layout.enter(tail.residual, rank) : Value();
  const Value input = layout.enter(node.input(0), rank);
  Graph::replace(tail.result, layout.leave(add_code_layer(node, layer, input, tail, target)));
}

}  // namespace opdock::cpu::integer
