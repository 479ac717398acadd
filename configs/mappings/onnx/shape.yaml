- op: Reshape
  until: 4
  to: reshape
  properties: {copy_zeros: true}
  attributes: [shape]
  ignore: [consumed_inputs]
- op: Reshape
  since: 5
  to: reshape
  properties:
    copy_zeros: {attribute: allowzero, adapter: negate, default: true}

- {op: Squeeze, until: 12, to: onnx.Squeeze, attributes: [axes]}
- {op: Squeeze, since: 13, to: onnx.Squeeze, properties: {axes: {input: 1}}}
- {op: Unsqueeze, until: 12, to: unsqueeze, attributes: [axes]}
- {op: Unsqueeze, since: 13, to: unsqueeze, properties: {axes: {input: 1, required: true}}}
- {op: Flatten, to: flatten, attributes: [axis]}
- {op: Shape, to: shape_of, attributes: [start, end]}
- {op: Size, to: size_of}
- {op: Transpose, to: onnx.Transpose, attributes: [perm]}
- {op: Expand, since: 8, to: broadcast, properties: {two_way: true}}
- {op: Tile, until: 5, to: onnx.TileAxis, properties: {tiles: {input: 1}, axis: {input: 2}}}
- {op: Tile, since: 6, to: tile}
- {op: ConstantOfShape, since: 9, to: fill, attributes: [value]}

# Ranges of floats are computed in float64, which covers every `stash_type`.
- {op: Range, since: 11, to: range, ignore: [stash_type]}
