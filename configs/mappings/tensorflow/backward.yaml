# The ops of a backward pass that a file spells out, as in a train signature.
- {op: TanhGrad, to: tensorflow.ActivationGrad, properties: {function: tanh}}
- {op: SigmoidGrad, to: tensorflow.ActivationGrad, properties: {function: sigmoid}}
- {op: SqrtGrad, to: tensorflow.ActivationGrad, properties: {function: sqrt}}
- {op: RsqrtGrad, to: tensorflow.ActivationGrad, properties: {function: rsqrt}}
- {op: [ReciprocalGrad, InvGrad], to: tensorflow.ActivationGrad, properties: {function: reciprocal}}
- {op: ReluGrad, to: tensorflow.ActivationGrad, inputs: [1, 0], properties: {function: relu}}
- {op: Relu6Grad, to: tensorflow.ActivationGrad, inputs: [1, 0], properties: {function: relu6}}
- {op: SoftplusGrad, to: tensorflow.ActivationGrad, inputs: [1, 0], properties: {function: softplus}}
- {op: SoftsignGrad, to: tensorflow.ActivationGrad, inputs: [1, 0], properties: {function: softsign}}
- {op: EluGrad, to: tensorflow.ActivationGrad, inputs: [1, 0], properties: {function: elu}}
- {op: SeluGrad, to: tensorflow.ActivationGrad, inputs: [1, 0], properties: {function: selu}}

- op: LeakyReluGrad
  to: tensorflow.ActivationGrad
  inputs: [1, 0]
  properties: {function: leaky_relu}
  attributes: [alpha]

- {op: BiasAddGrad, to: tensorflow.BiasAddGrad, attributes: [data_format]}
- {op: BroadcastGradientArgs, shapes: "[_], [_]", to: tensorflow.BroadcastGradientArgs}
- {op: ConcatOffset, shapes: "[], [rank], ...", to: tensorflow.ConcatOffset, ignore: [shape_type]}

- op: MaxPoolGrad
  shapes: "[...], [s...], [s...]"
  to: tensorflow.PoolGrad
  inputs: [0, 2]
  ignore_inputs: [1]
  attributes: &window [ksize, strides, padding, data_format]
  require: {padding: [SAME, VALID]}
  ignore: [explicit_paddings]

- op: AvgPoolGrad
  shapes: "[4]"
  expand:
    - {name: x, to: broadcast, inputs: [{value: 0, like: 1}, 0]}
    - {to: tensorflow.PoolGrad, inputs: [x, 1], properties: {kind: average}, attributes: *window}

- op: [FusedBatchNormGrad, FusedBatchNormGradV2, FusedBatchNormGradV3]
  to: tensorflow.FusedBatchNormGrad
  inputs: [0, 1, 2, 3, 4]
  ignore_inputs: [5]
  attributes: [epsilon, is_training, data_format]

# A branch hands the tensors that its backward pass needs to it in optionals, one in each.
- {op: [OptionalFromValue, OptionalNone], to: optional_of, ignore: [Toutput_types]}
- {op: OptionalGetValue, to: optional_value, ignore: [output_types, output_shapes]}

# tf.gradients makes a TensorFlow 1 loop push its tensors onto stacks, which only the backward pass
# reads. The pushes are not run, but the loop still takes each stack's handle.
- {op: StackV2, to: identity, ignore: [elem_type, stack_name]}
