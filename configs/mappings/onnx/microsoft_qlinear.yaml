# Ops on int8 and uint8, from ONNX Runtime's static quantiser: dequantise, apply the float op, quantise.
# A result with no zero point has the dtype of the first input.
- {op: QuantizeLinear, domain: com.microsoft, to: quantize, attributes: [axis]}
- {op: DequantizeLinear, domain: com.microsoft, to: dequantize, attributes: [axis]}
- {op: QLinearConcat, domain: com.microsoft, to: microsoft.QLinearConcat, attributes: [axis]}
- {op: QLinearSoftmax, domain: com.microsoft, to: microsoft.QLinearSoftmax, attributes: [axis, opset]}

- op: QLinearAdd
  domain: com.microsoft
  expand:
    - {name: a, to: dequantize, inputs: [0, 1, 2]}
    - {name: b, to: dequantize, inputs: [3, 4, 5]}
    - {name: y, to: add, inputs: [a, b]}
    - {to: quantize, inputs: [y, 6, {input: 7, default: 0}]}

- op: QLinearMul
  domain: com.microsoft
  expand:
    - {name: a, to: dequantize, inputs: [0, 1, 2]}
    - {name: b, to: dequantize, inputs: [3, 4, 5]}
    - {name: y, to: mul, inputs: [a, b]}
    - {to: quantize, inputs: [y, 6, {input: 7, default: 0}]}

- op: QLinearSigmoid
  domain: com.microsoft
  expand:
    - {name: x, to: dequantize, inputs: [0, 1, 2]}
    - {name: y, to: sigmoid, inputs: [x]}
    - {to: quantize, inputs: [y, 3, {input: 4, default: 0}]}

- op: QLinearLeakyRelu
  domain: com.microsoft
  expand:
    - {name: x, to: dequantize, inputs: [0, 1, 2]}
    - {name: y, to: leakyrelu, inputs: [x], attributes: [alpha]}
    - {to: quantize, inputs: [y, 3, {input: 4, default: 0}]}

- op: QLinearWhere
  domain: com.microsoft
  expand:
    - {name: a, to: dequantize, inputs: [1, 2, 3]}
    - {name: b, to: dequantize, inputs: [4, 5, 6]}
    - {name: y, to: where, inputs: [0, a, b]}
    - {to: quantize, inputs: [y, 7, 8]}

- op: QLinearGlobalAveragePool
  domain: com.microsoft
  expand:
    - &quantized_x {name: quantized_x, to: microsoft.MoveChannels, inputs: [0], attributes: [channels_last]}
    - &x {name: x, to: dequantize, inputs: [quantized_x, 1, 2]}
    - {name: y, to: global_pool, inputs: [x], properties: {kind: average}}
    - {name: result, to: quantize, inputs: [y, 3, {input: 4, default: 0}]}
    - &back
      to: microsoft.MoveChannels
      inputs: [result]
      properties: {to: back}
      attributes: [channels_last]

- op: QLinearAveragePool
  domain: com.microsoft
  expand:
    - *quantized_x
    - *x
    - name: y
      to: pool
      inputs: [x]
      properties:
        kind: average
        window: {attribute: kernel_shape, required: true}
        count_padding: {attribute: count_include_pad}
        padding: &auto_pad
          attribute: auto_pad
          adapter:
            lookup:
              from: [NOTSET, VALID, SAME_UPPER, SAME_LOWER]
              to: [explicit, valid, same_upper, same_lower]
      attributes: [strides, pads, ceil_mode]
    # Means are often ties, and ONNX Runtime rounds these with the zero point already added.
    - {name: steps, to: div, inputs: [y, 3]}
    - {name: zero_point, to: cast_like, inputs: [{input: 4, default: 0}, y]}
    - {name: shifted, to: add, inputs: [steps, zero_point]}
    - {name: result, to: quantize, inputs: [shifted, {value: 1, like: 3}, {value: 0}]}
    - *back

- op: QLinearConv
  domain: com.microsoft
  expand:
    - *quantized_x
    - name: result
      to: quantized_convolution
      inputs: [quantized_x, 1, 2, 3, 4, 5, 6, 7, 8]
      properties: {groups: {attribute: group}, window: {attribute: kernel_shape}, padding: *auto_pad}
      attributes: [strides, dilations, pads]
    - *back

- op: NhwcMaxPool
  domain: com.microsoft
  expand:
    - {name: x, to: microsoft.MoveChannels, inputs: [0], properties: {channels_last: true}}
    - name: y
      to: pool
      inputs: [x]
      properties: {kind: max, window: {attribute: kernel_shape, required: true}, padding: *auto_pad}
      attributes: [strides, dilations, pads, ceil_mode]
    - {to: microsoft.MoveChannels, inputs: [y], properties: {channels_last: true, to: back}}
