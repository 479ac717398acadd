#include "int8_layer.hpp"

#include <algorithm>
#include <opdock/shapes/matmul.hpp>

#include "int8_gemm.hpp"
#include "run_time_weights.hpp"

namespace opdock::cpu::quantized {
namespace {

/// The inputs of a compiled layer.
enum Port : std::uint8_t {
  data_in,
  zero_point_in,
  int32_bias_in,
  scale_in,
  bias_in,
  residual_in,
  byte_residual_in,
  weights_in,
  weight_zero_in
};

template <class T>
const T* optional_data(const Call& call, Port port) {
  return call.has_input(port) ? call.input(port).data_as<T>() : nullptr;
}

std::uint8_t zero_point_of(const Call& call, Port port) {
  return call.has_input(port) ? *call.input(port).data_as<std::uint8_t>() : 0;
}

Shape own_shape(const Int8Layer& layer, const Inference& inference) {
  const Shape input = inference.shape(data_in);
  return layer.weights ? layer.output_shape(input)
                       : matmul_shape(input, false, inference.shape(weights_in), false);
}

/// The rows of a tensor whose leading axes are broadcast to those of `output`, with as few axes as
/// will do.
RowLayout broadcast_rows(const RowLayout& own, const Shape& output) {
  RowLayout rows{{1}, {0}};
  for (std::size_t axis = 0; axis + 1 < output.size(); ++axis) {
    const Index stride = own.dims[axis] == 1 ? 0 : own.strides[axis];
    if (output[axis] == 1) {
      continue;
    }
    if (rows.dims.back() == 1 || rows.strides.back() == stride * output[axis]) {
      rows.dims.back() *= output[axis];
      rows.strides.back() = stride;
    } else {
      rows.dims.push_back(output[axis]);
      rows.strides.push_back(stride);
    }
  }
  return rows;
}

std::vector<Index> step_offsets(const PackedInt8Weights& weights, const std::vector<Index>& runs) {
  std::vector<Index> offsets;
  if (weights.is_depthwise) {
    // The taps that fill the last step have no weight.
    offsets.resize(weights.max_steps * step_depth);
    for (Index place = 0; place < std::ssize(offsets); ++place) {
      offsets[place] = runs[std::min(place % (weights.steps * step_depth), std::ssize(runs) - 1)];
    }
    return offsets;
  }
  const Index run_steps = weights.steps / std::ssize(runs);
  offsets.resize(weights.max_steps);
  for (Index step = 0; step < weights.max_steps; ++step) {
    offsets[step] = runs[step % weights.steps / run_steps] + (step % run_steps * step_depth);
  }
  return offsets;
}

/// Takes adjacent pixels of a depthwise layer as one row, if they divide the output's lines.
bool join_pixels(const PackedInt8Weights& wide, RowLayout& rows) {
  const Index pixels = wide.columns / wide.channels;
  if (rows.strides.back() != wide.channels || rows.dims.back() % pixels != 0) {
    return false;
  }
  rows.dims.back() /= pixels;
  rows.strides.back() *= pixels;
  return true;
}

Int8Gemm gemm_for(const InputRows& input_rows, const Inference& inference, Target target) {
  const Shape output = inference.output(0).shape;
  const auto rows_of = [&](Port port) {
    const Shape shape = inference.has_input(port) ? inference.shape(port) : output;
    return broadcast_rows({shape, strides_of(shape)}, output);
  };
  Int8Gemm gemm{target,
                broadcast_rows(input_rows.rows, output),
                rows_of(residual_in),
                rows_of(byte_residual_in),
                {}};
  if (inference.has_input(weights_in) && inference.shape(weights_in).size() > 2) {
    const Shape weights = inference.shape(weights_in);
    gemm.matrices = {output.slice(0, output.size() - 2),
                     broadcast_strides(weights.slice(0, weights.size() - 2), output.size() - 2)};
  }
  return gemm;
}

/// What is known of a layer at compile time.
struct CompiledLayer {
  Int8Layer layer;
  Int8Gemm::Operands operands;
  ByteEpilogue bytes;
  /// Of weights that are packed in each run.
  std::optional<std::uint8_t> weight_zero;
  Target target;
};

Plan plan_int8_layer(const std::shared_ptr<const CompiledLayer>& compiled,
                     const Inference& inference) {
  const Int8Layer& layer = compiled->layer;
  const QuantizedKernels& kernels = *compiled->target.integers;
  const Shape output = inference.output(0).shape;
  if (element_count(output) == 0) {
    return {[](const Call& /*call*/) {}};
  }
  const bool reads_signed = kernels.reads_signed;
  const bool is_signed =
      layer.input_params ? layer.input_params->flip != 0 : inference.dtype(data_in) == DType::int8;
  const std::uint8_t flip = is_signed != reads_signed ? 128 : 0;
  InputRows input_rows =
      layer.locate_rows(inference.shape(data_in), {&kernels, flip, layer.input_params});
  Int8Gemm gemm = gemm_for(input_rows, inference, compiled->target);
  std::shared_ptr<const PackedInt8Weights> weights = layer.weights;
  std::optional<RunTimeWeights> packer;
  if (!weights) {
    weights = packer
                  .emplace(inference.dtype(weights_in), inference.shape(weights_in),
                           compiled->weight_zero, kernels)
                  .panels();
  } else if (layer.wide_weights && join_pixels(*layer.wide_weights, gemm.rows)) {
    weights = layer.wide_weights;
  }
  gemm.step_offsets = step_offsets(*weights, input_rows.run_offsets);
  const Index last_read =
      weights->is_depthwise ? weights->columns : weights->panels.back().input_offset + step_depth;
  const bool repeats_rows =
      element_count(gemm.rows.dims) * (weights->columns / weights->channels) !=
      element_count(Dims(input_rows.rows.dims).first(output.size() - 1));
  input_rows.staged.set_reach(std::ranges::max(gemm.step_offsets) + last_read, !repeats_rows);
  const std::size_t input_bytes =
      divide_rounding_up(input_rows.staged.scratch_bytes(), max_vector_bytes) * max_vector_bytes;
  const auto run = [=, staged = input_rows.staged](const Call& call) {
    static constexpr float no_scale = 1;
    const std::uint8_t zero = zero_point_of(call, zero_point_in);
    Int8Gemm::Operands own = compiled->operands;
    own.a = staged.prepare(call, zero);
    ColumnSources& columns = own.columns;
    if (packer) {
      std::byte* packed = call.scratch().bytes() + input_bytes;
      own.weights = reinterpret_cast<const std::int8_t*>(packed);
      columns.weight_sums =
          packer->pack(call.input(weights_in).data_as<std::uint8_t>(),
                       zero_point_of(call, weight_zero_in), packed, call.threads());
    } else {
      own.weights = weights->weights.data_as<std::int8_t>();
      columns.weight_sums = weights->weight_sums.data();
    }
    columns.zero_point = reads_signed ? ((zero ^ flip) ^ 128) - 128 : zero ^ flip;
    columns.int32_bias = optional_data<std::int32_t>(call, int32_bias_in);
    columns.scales = call.has_input(scale_in) ? call.input(scale_in).data<float>() : &no_scale;
    columns.has_one_scale = !call.has_input(scale_in) || call.input(scale_in).size() == 1;
    own.bytes = &compiled->bytes;
    own.byte_residual = optional_data<std::uint8_t>(call, byte_residual_in);
    EpilogueArgs& args = own.epilogue;
    args.bias = optional_data<float>(call, bias_in);
    args.residual = optional_data<float>(call, residual_in);
    args.output = call.output(0).bytes();
    gemm.run(*weights, own, call.threads());
  };
  return {run, input_bytes + (packer ? packer->scratch_bytes() : 0)};
}

}  // namespace

Value add_int8_layer(Node origin, const Int8Layer& layer, Value input, const Int8Epilogue& epilogue,
                     Target target) {
  const auto compiled = std::make_shared<CompiledLayer>(
      CompiledLayer{layer,
                    {{}, nullptr, epilogue.kind, {}, {}, epilogue.activation, nullptr, nullptr},
                    epilogue.bytes,
                    std::nullopt,
                    target});
  compiled->operands.epilogue.params = epilogue.params;
  Values inputs{input,         origin.input(2),   epilogue.int32_bias,   epilogue.scale,
                epilogue.bias, epilogue.residual, epilogue.byte_residual};
  if (!layer.weights) {
    const Value zero_point = origin.input(3);
    inputs.insert(inputs.end(), {origin.input(1), zero_point});
    if (!zero_point || zero_point.is_constant()) {
      compiled->weight_zero = zero_point ? *zero_point.constant().data_as<std::uint8_t>() : 0;
    }
  }
  Kernel kernel;
  kernel.infer = [compiled, dtype = epilogue.result.dtype()](const Inference& inference) {
    Shape shape = own_shape(compiled->layer, inference);
    for (const Port port : {residual_in, byte_residual_in}) {
      shape = inference.has_input(port) ? broadcast_shapes(shape, inference.shape(port)) : shape;
    }
    inference.set_output(0, dtype, shape);
  };
  kernel.plan = [compiled](const Inference& inference) {
    return plan_int8_layer(compiled, inference);
  };
  const char* label = origin.is("integer_matmul") ? "int8_linear" : "int8_convolution";
  return input.graph().add_compiled(label, std::move(kernel), inputs, origin).front();
}

bool has_int8_operands(Node node) {
  const Value input_zero = node.input(2);
  return is_8_bit(node.input(0).dtype()) && is_8_bit(node.input(1).dtype()) &&
         (!input_zero || element_count(input_zero.shape()) == 1);
}

bool has_packable_int8_weights(Node node) {
  const Value weights = node.input(1);
  return has_int8_operands(node) && weights.is_constant() && weights.constant().size() > 0 &&
         (!node.input(3) || node.input(3).is_constant());
}

Int8Matrix matrix_of(Node node, Index columns, Index column_stride) {
  return {node.input(1).constant(),
          node.input(3) ? node.input(3).constant() : TensorView(),
          columns,
          column_stride,
          {}};
}

}  // namespace opdock::cpu::quantized
