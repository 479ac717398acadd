#include "epilogue.hpp"

#include <algorithm>
#include <opdock/fusion/clamp.hpp>
#include <opdock/fusion/elementwise_groups.hpp>
#include <opdock/fusion/node_queries.hpp>
#include <opdock/shapes/sizes.hpp>

#include "claims.hpp"

namespace opdock::cpu {
namespace {

void add_broadcast_residual(const float* own, const Shape& own_shape, TensorView residual,
                            Clamp clamp, TensorView output) {
  const Dims dims = output.dims();
  const Shape own_strides = broadcast_strides(own_shape, dims.size());
  const Shape residual_strides = broadcast_strides(residual.dims(), dims.size());
  const Index length = dims.back();
  auto* to = output.data<float>();
  for (Index start = 0; start < output.size(); start += length) {
    const float* left = own + offset_of(start, dims, own_strides);
    const float* right = residual.data<float>() + offset_of(start, dims, residual_strides);
    for (Index index = 0; index < length; ++index) {
      const float sum = left[index * own_strides.back()] + right[index * residual_strides.back()];
      to[start + index] = std::min(std::max(sum, clamp.low), clamp.high);
    }
  }
}

/// A node that reads its input in parts has them from here on, after those of LayerInputs.
constexpr std::size_t first_part = 4;

Shape whole_input_shape(const Inference& inference) {
  Shape whole = inference.shape(0);
  for (std::size_t index = first_part + 1; index < inference.input_count(); ++index) {
    const Shape part = inference.shape(index);
    require(std::equal(whole.begin(), whole.end() - 1, part.begin(), part.end() - 1, may_equal),
            "cannot join the channels of shapes ", whole, " and ", part, ", both NHWC");
    whole.back() = add_dims(whole.back(), part.back());
  }
  return whole;
}

/// The inputs of the concatenation that makes `input`, if a layer can read them where they are.
Values parts_of(Value input, const Kernels& kernels) {
  const Node joiner = input.producer();
  if (!joiner.is("concat") ||
      normalize_axis(joiner.property<Index>("axis"), input.rank()) + 1 != input.rank()) {
    return {};
  }
  Values parts = joiner.inputs();
  for (const Value& part : parts) {
    const Shape shape = part.type().shape;
    if (shape.empty() || (&part != &parts.back() &&
                          (!is_known(shape.back()) || shape.back() % kernels.lanes != 0))) {
      return {};
    }
  }
  return parts;
}

/// A call with no epilogue, from the inputs in the order of LayerInputs.
LayerCall plain_call(const Call& call) {
  return {call.input(0).data<float>(),
          call.input(2).data_as<float>(),
          call.has_input(3) ? call.input(3).data<float>() : nullptr,
          call.scratch() ? call.scratch().bytes() : nullptr,
          call.output(0).data<float>(),
          nullptr,
          {},
          call.threads(),
          std::span(call.raw().inputs, call.input_count())
              .subspan(std::min(first_part, call.input_count())),
          panel_format_of(call.input(2).dtype())};
}

Plan plan_unfused(const LayerPlan& layer, const Shape& own_shape, const Activation& activation,
                  const Kernels& kernels) {
  const auto own_bytes = static_cast<std::size_t>(
      divide_rounding_up(multiply_dims(element_count(own_shape), sizeof(float)), 64) * 64);
  const auto run = [=, &kernels](const Call& call) {
    const TensorView output = call.output(0);
    LayerCall own = plain_call(call);
    own.output = call.scratch().data_as<float>();
    own.scratch += own_bytes;
    layer.run(own);
    add_broadcast_residual(own.output, own_shape, call.input(1), activation.clamp, output);
    activation.apply_function(kernels, output.data<float>(), output.size());
  };
  return {run, own_bytes + layer.scratch_bytes};
}

Kernel fused_kernel(Layer layer, const Activation& activation, const Kernels& kernels) {
  Kernel kernel;
  kernel.infer = [output_shape = layer.output_shape](const Inference& inference) {
    const Shape own = output_shape(whole_input_shape(inference));
    inference.set_output(0, DType::float32,
                         inference.has_input(1) ? broadcast_shapes(own, inference.shape(1)) : own);
  };
  kernel.plan = [layer = std::move(layer), activation,
                 &kernels](const Inference& inference) -> Plan {
    if (element_count(inference.output(0).shape) == 0) {
      return {[](const Call& /*call*/) {}};
    }
    const LayerPlan planned = layer.plan(whole_input_shape(inference));
    const Shape own = layer.output_shape(whole_input_shape(inference));
    if (inference.has_input(1) && inference.shape(1) != own) {
      return plan_unfused(planned, own, activation, kernels);
    }
    const auto run = [run_layer = planned.run, activation](const Call& call) {
      LayerCall fused = plain_call(call);
      fused.residual = call.has_input(1) ? call.input(1).data<float>() : nullptr;
      fused.activation = activation;
      run_layer(fused);
    };
    return {run, planned.scratch_bytes};
  };
  return kernel;
}

}  // namespace

Epilogue find_epilogue(Value value, const Kernels& kernels) {
  Epilogue epilogue{{}, {}, value};
  if (const Node sum = value.only_user(); sum.is("add")) {
    const Value addend = other_operand(sum, value);
    if (addend.type().dtype == value.type().dtype &&
        likely_same_shape(value.type(), addend.type())) {
      epilogue = {addend, {}, sum.output()};
    }
  }
  const FusedClamp clamp = find_clamp(epilogue.result);
  Activation& activation = epilogue.activation;
  activation.clamp = {clamp.low, clamp.high};
  epilogue.result = activation.function.absorb(clamp.result, kernels);
  return epilogue;
}

Value add_layer(Node origin, const std::string& label, Layer layer, const LayerInputs& inputs,
                const Activation& activation, const Kernels& kernels) {
  // Inputs are computed in this order, so the weights are packed just before they are read.
  Values operands{inputs.input, inputs.residual, inputs.packed_weights, inputs.bias};
  if (const Values parts = layer.reads_parts ? parts_of(inputs.input, kernels) : Values();
      !parts.empty()) {
    operands.front() = parts.front();
    operands.insert(operands.end(), parts.begin(), parts.end());
  }
  return inputs.input.graph()
      .add_compiled(label, fused_kernel(std::move(layer), activation, kernels), operands, origin)
      .front();
}

}  // namespace opdock::cpu
