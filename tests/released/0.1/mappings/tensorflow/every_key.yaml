- {op: Leak, to: leakyrelu, attributes: [alpha], ignore: [hint], ignore_inputs: [1], require: {mode: [0, 1]}}

- op: Fold
  to: reduce
  properties:
    kind: {attribute: how, adapter: {lookup: {from: [LARGEST, TOTAL], to: [max, sum]}}, required: true}
    axes: {input: -1}
    keep_dims: {attribute: drop, adapter: negate, default: false}

- op: Halves
  expand:
    - {name: parts, to: split, inputs: [0], properties: {axis: {attribute: axes, adapter: {index: 1}}}, outputs: 2}
    - {name: low, to: clip, inputs: [parts.0, null, {value: 2, like: 0}]}
    - {name: high, to: add, inputs: [parts.1, {input: 1, default: 10}]}
  outputs: [low, high]

- op: Rows
  expand:
    - {name: flat, to: reshape, inputs: [0, {value: [-1], dtype: int64}]}
    - {to: mul_scalar, inputs: [flat], properties: {scalar: {input: 0, shape_axis: 0}}}

- {op: Pick, when: {input: 1, shape: [null, 1]}, to: mul}
- {op: Pick, to: sub}
