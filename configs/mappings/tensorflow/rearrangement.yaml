- {op: SpaceToBatchND, shapes: "[...], [axes], [axes, 2]", to: space_to_batch}
- {op: BatchToSpaceND, shapes: "[...], [axes], [axes, 2]", to: batch_to_space}

- op: SpaceToBatch
  shapes: "[_, _, _, _], [2, 2]"
  expand:
    - &square
      name: square
      to: broadcast
      inputs: [{attribute: block_size, dtype: int64}]
      properties: {shape: [2]}
    - {to: space_to_batch, inputs: [0, square, 1]}

- op: BatchToSpace
  shapes: "[_, _, _, _], [2, 2]"
  expand:
    - *square
    - {to: batch_to_space, inputs: [0, square, 1]}

- {op: SpaceToDepth, to: tensorflow.SpaceToDepth, attributes: [block_size, data_format]}
- {op: DepthToSpace, to: tensorflow.DepthToSpace, attributes: [block_size, data_format]}
