# The importer gives an assignment the value of its variable in place of the handle. A mapping gives
# the op's own result, if it has one, and then the variable's new value.
- op: [AssignAdd, AssignAddVariableOp]
  shapes: "[s...], [s...]"
  to: add
  ignore: &restated [dtype, use_locking]
- {op: [AssignSub, AssignSubVariableOp], shapes: "[s...], [s...]", to: sub, ignore: *restated}
- {op: [IsVariableInitialized, VarIsInitializedOp], to: optional_has_value, ignore: [dtype]}

- op: [CountUpTo, ResourceCountUpTo]
  shapes: "[]"
  expand:
    - {name: is_below, to: less, inputs: [0, {attribute: limit}]}
    - {name: token, to: assert_all, inputs: [is_below], properties: {message: it reached its limit}}
    - {name: count, to: guarded, inputs: [0, token]}
    - {name: next, to: add, inputs: [count, {value: 1}]}
  outputs: [count, next]

- op: [StridedSliceAssign, ResourceStridedSliceAssign]
  shapes: "[...], [n], [n], [n]"
  to: tensorflow.TensorStridedSliceUpdate
  attributes: [begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask]

- op: [ScatterUpdate, ResourceScatterUpdate]
  to: tensorflow.ScatterRows
  ignore: *restated

- op: [ScatterAdd, ResourceScatterAdd]
  to: tensorflow.ScatterRows
  properties: {reduction: add}
  ignore: *restated

- op: [ScatterSub, ResourceScatterSub]
  to: tensorflow.ScatterRows
  properties: {reduction: sub}
  ignore: *restated

- op: [ScatterMul, ResourceScatterMul]
  to: tensorflow.ScatterRows
  properties: {reduction: mul}
  ignore: *restated

- op: [ScatterDiv, ResourceScatterDiv]
  to: tensorflow.ScatterRows
  properties: {reduction: div}
  ignore: *restated

- op: [ScatterMax, ResourceScatterMax]
  to: tensorflow.ScatterRows
  properties: {reduction: max}
  ignore: *restated

- op: [ScatterMin, ResourceScatterMin]
  to: tensorflow.ScatterRows
  properties: {reduction: min}
  ignore: *restated

- op: [ScatterNdUpdate, ResourceScatterNdUpdate]
  expand:
    - &indices {name: indices, to: check_not_negative, inputs: [1]}
    - {to: scatter_nd, inputs: [0, indices, 2]}
  require: &checked {bad_indices_policy: ["", DEFAULT, ERROR]}
  ignore: *restated

- op: [ScatterNdAdd, ResourceScatterNdAdd]
  expand:
    - *indices
    - {to: scatter_nd, inputs: [0, indices, 2], properties: {reduction: add}}
  require: *checked
  ignore: *restated

- op: [ScatterNdSub, ResourceScatterNdSub]
  expand:
    - *indices
    - {name: negated, to: sub, inputs: [{value: 0}, 2]}
    - {to: scatter_nd, inputs: [0, indices, negated], properties: {reduction: add}}
  require: *checked
  ignore: *restated

- op: [ScatterNdMax, ResourceScatterNdMax]
  expand:
    - *indices
    - {to: scatter_nd, inputs: [0, indices, 2], properties: {reduction: max}}
  require: *checked
  ignore: *restated

- op: [ScatterNdMin, ResourceScatterNdMin]
  expand:
    - *indices
    - {to: scatter_nd, inputs: [0, indices, 2], properties: {reduction: min}}
  require: *checked
  ignore: *restated
