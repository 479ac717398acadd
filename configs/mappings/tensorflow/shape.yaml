- op: OneHot
  shapes: "[...], [], [], []"
  to: onehot
  properties:
    depth: {input: 1, required: true}
    "on": {input: 2, required: true}
    "off": {input: 3, required: true}
  attributes: [axis]
  require: {axis: [-1, 0, 1, 2, 3, 4, 5, 6, 7, 8]}
  ignore: [T, TI]

- op: SplitV
  shapes: "[...], [_], [] | [1]"
  to: splitv
  properties:
    splitDim: {input: -1}
    numSplit: {attribute: num_split}
  ignore: [T, Tlen]

# The shape and the repeat counts stay inputs, which may change between runs with no compilation.
- {op: Reshape, to: reshape, ignore: [T, Tshape]}
- {op: Tile, shapes: "[...], [_], ...", to: tile, ignore: [T, Tmultiples]}
- {op: BroadcastTo, shapes: "[...], [_]", to: broadcast, ignore: [T, Tidx]}

- {op: Identity, to: identity, ignore: [T]}
- op: Transpose
  shapes: "[...], [_], ..."
  to: permute
  properties: {order: {input: 1}}
  ignore: [T, Tperm]
