# What ONNX Runtime's optimiser makes of several float ops.
- {op: Gelu, domain: com.microsoft, to: gelu}

- op: BiasGelu
  domain: com.microsoft
  expand:
    - {name: biased, to: microsoft.AddBias, inputs: [0, 1]}
    - {to: gelu, inputs: [biased]}

- op: FastGelu
  domain: com.microsoft
  expand:
    - {name: biased, to: microsoft.AddBias, inputs: [0, 1]}
    - {to: gelu_tanh, inputs: [biased]}

- op: QuickGelu
  domain: com.microsoft
  to: swish
  properties: {alpha: {attribute: alpha, default: 1.702}}

- op: BiasSoftmax
  domain: com.microsoft
  to: microsoft.BiasSoftmax
  attributes: [axis, is_inner_broadcast]

- op: [FusedMatMul, TransposeMatMul]
  domain: com.microsoft
  to: microsoft.FusedMatMul
  attributes: [alpha, transA, transB, transBatchA, transBatchB]

- op: FusedGemm
  domain: com.microsoft
  expand:
    - name: product
      to: gemm
      inputs: [0, 1, 2]
      properties: {transpose_a: {attribute: transA}, transpose_b: {attribute: transB}}
      attributes: [alpha, beta]
    - to: microsoft.Activation
      inputs: [product]
      properties:
        alpha: {attribute: activation_alpha}
        beta: {attribute: activation_beta}
        gamma: {attribute: activation_gamma}
      attributes: [activation]

- op: FusedConv
  domain: com.microsoft
  expand:
    - name: sums
      to: convolution
      inputs: [0, 1, 2]
      properties:
        groups: {attribute: group}
        window: {attribute: kernel_shape}
        padding:
          attribute: auto_pad
          adapter:
            lookup:
              from: [NOTSET, VALID, SAME_UPPER, SAME_LOWER]
              to: [explicit, valid, same_upper, same_lower]
      attributes: [strides, dilations, pads]
    - to: microsoft.Activation
      inputs: [sums, 3]
      properties: {parameters: {attribute: activation_params}}
      attributes: [activation]
