- {op: Pack, to: tensorflow.Pack, attributes: [axis]}
- {op: Unpack, to: tensorflow.Unpack, attributes: [num, axis]}
- {op: Concat, shapes: "[] | [1]", to: concat, properties: {axis: {input: 0}}}
- {op: ConcatV2, shapes: "[...], ..., [] | [1]", to: concat, properties: {axis: {input: -1}}}
- {op: ParallelConcat, to: concat, properties: {axis: 0}, ignore: [shape]}
- op: Split
  shapes: "[]"
  to: split
  properties: {axis: {input: 0}, parts: {attribute: num_split}}
- {op: Slice, shapes: "[...], [_], ...", to: tensorflow.Slice}

- op: StridedSlice
  shapes: "[...], [n], [n], [n]"
  to: tensorflow.StridedSlice
  attributes: &masks [begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask]

- op: TensorStridedSliceUpdate
  shapes: "[...], [n], [n], [n]"
  to: tensorflow.TensorStridedSliceUpdate
  attributes: *masks

- op: StridedSliceGrad
  shapes: "[_], [n], [n], [n]"
  expand:
    - {name: zeros, to: broadcast, inputs: [{value: 0, like: 4}, 0]}
    - {name: slice, to: tensorflow.StridedSlice, inputs: [zeros, 1, 2, 3], attributes: *masks}
    - {name: values, to: check_shapes, inputs: [4, 4, slice], properties: {shapes: "[s...], [s...]"}}
    - {to: tensorflow.TensorStridedSliceUpdate, inputs: [zeros, 1, 2, 3, values], attributes: *masks}

- {op: [Reverse, ReverseV2], shapes: "[...], [_]", to: tensorflow.Reverse}
- {op: Roll, shapes: "[_, ...], [s...], [s...]", to: roll}

- op: ReverseSequence
  to: reverse_sequence
  properties:
    time_axis: {attribute: seq_dim, required: true}
    batch_axis: {attribute: batch_dim, default: 0}
  require: {seq_dim: &axes [0, 1, 2, 3, 4], batch_dim: *axes}

# The paddings are a start and an end for each axis.
- op: [Pad, PadV2]
  shapes: "[...], [...], []"
  expand:
    - {name: pairs, to: ensure_shape, inputs: [1], properties: {shape: [-1, 2]}}
    - {name: checked, to: check_not_negative, inputs: [pairs], properties: {what: a pad}}
    - {name: sides, to: permute, inputs: [checked], properties: {order: [1, 0]}}
    - {name: pads, to: reshape, inputs: [sides], properties: {shape: [-1]}}
    - {to: pad, inputs: [0, pads, 2]}

- {op: MirrorPad, to: tensorflow.MirrorPad, attributes: [mode]}
