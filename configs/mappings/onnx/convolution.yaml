- op: Conv
  to: convolution
  properties:
    groups: &group {attribute: group, default: 1}
    window: {attribute: kernel_shape}
    padding: &auto_pad
      attribute: auto_pad
      adapter:
        lookup:
          from: [NOTSET, VALID, SAME_UPPER, SAME_LOWER]
          to: [explicit, valid, same_upper, same_lower]
  attributes: [strides, dilations, pads]

- op: Conv
  when: {input: 1, shape: [null, null, null]}
  to: conv1d
  properties:
    k: {attribute: kernel_shape, adapter: &only {index_unless_short: [0, 2, 0, [-1]]}}
    s: {attribute: strides, adapter: *only}
    d: {attribute: dilations, adapter: *only}
    padding: *auto_pad
    groups: *group
    weightsFormat: OIYX
  attributes: [pads]

- op: Conv
  when: {input: 1, shape: [null, null, null, null]}
  to: conv2d
  properties: &image_properties
    kh: &kernel_height {attribute: kernel_shape, adapter: &height {index_unless_short: [0, 2, 0, [-1, -1]]}}
    kw: &kernel_width {attribute: kernel_shape, adapter: &width {index_unless_short: [1, 2, 0, [-1, -1]]}}
    sy: &stride_height {attribute: strides, adapter: *height}
    sx: &stride_width {attribute: strides, adapter: *width}
    dh: &dilation_height {attribute: dilations, adapter: *height}
    dw: &dilation_width {attribute: dilations, adapter: *width}
    padding: *auto_pad
    groups: *group
    weightsFormat: OIYX
  attributes: [pads]

# Filters of one channel each mean that `group` is the number of input channels.
- op: Conv
  when: {input: 1, shape: [null, 1, null, null]}
  to: depthwise_conv2d
  properties: *image_properties
  attributes: [pads]

- op: ConvTranspose
  to: transposed_convolution
  properties:
    groups: *group
    window: {attribute: kernel_shape}
    padding: *auto_pad
  attributes: [strides, dilations, pads, output_padding, output_shape]

- op: ConvTranspose
  when: {input: 1, shape: [null, null, null, null]}
  to: deconv2d
  properties:
    kH: *kernel_height
    kW: *kernel_width
    sH: *stride_height
    sW: *stride_width
    dH: *dilation_height
    dW: *dilation_width
    padding: *auto_pad
    groups: *group
    outputPadding: {attribute: output_padding}
    outputShape: {attribute: output_shape}
    weightsFormat: IOYX
  attributes: [pads]

- op: Col2Im
  since: 18
  to: col2im
  properties:
    window: {input: 2}
  attributes: [strides, dilations, pads]
