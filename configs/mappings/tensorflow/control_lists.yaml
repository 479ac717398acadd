- op: TensorListReserve
  shapes: "[...], []"
  to: list_new
  inputs: [1, 0]
  ignore: [shape_type]
  properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
- op: EmptyTensorList
  shapes: "[...], []"
  to: list_new
  inputs: [null, 0, 1]
  ignore: [shape_type]
  properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
- op: TensorListFromTensor
  ignore: [shape_type]
  expand:
    - name: empty
      to: list_new
      inputs: [null, 1]
      properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
    - {to: list_scatter, inputs: [empty, 0], properties: {grows: true}}
- op: [TensorListScatter, TensorListScatterV2]
  shapes: "[...], [_], [...], []"
  ignore: [shape_type]
  expand:
    - {name: given, to: identity, inputs: [{input: 3, default: -1, dtype: int32}]}
    - {name: open, to: equal, inputs: [given, {value: -1, dtype: int32}]}
    - {name: length, to: where, inputs: [open, {value: 0, dtype: int32}, given]}
    - name: empty
      to: list_new
      inputs: [length, 2]
      properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
    - {name: within, to: less, inputs: [1, given]}
    - {name: allowed, to: logical_or, inputs: [open, within]}
    - {name: fit, to: assert_all, inputs: [allowed], properties: {message: an index is beyond the list}}
    - {name: indices, to: guarded, inputs: [1, fit]}
    - {to: list_scatter, inputs: [empty, 0, indices], properties: {grows: true}}
- op: TensorListSplit
  shapes: "[...], [...], [_]"
  ignore: [shape_type]
  expand:
    - name: empty
      to: list_new
      inputs: [null, 1]
      properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
    - {to: list_split, inputs: [empty, 0, 2]}
- op: TensorListScatterIntoExistingList
  shapes: "[...], [...], [_]"
  to: list_scatter
  ignore: [element_dtype]
  properties: {grows: true}
- op: TensorListSetItem
  shapes: "[...], []"
  to: list_set
  inputs: [0, 2, 1]
  ignore: [element_dtype]
  properties: {grows: {attribute: resize_if_index_out_of_bounds}}
- {op: TensorListPushBack, to: list_set, ignore: [element_dtype], properties: {grows: true}}
- op: TensorListPopBack
  expand:
    - name: popped
      to: list_get
      inputs: [0, null, 1]
      outputs: 2
      properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
  outputs: [popped.1, popped.0]
- op: TensorListGetItem
  to: list_get
  properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
- op: TensorListGather
  to: list_stack
  properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
- op: TensorListStack
  to: list_stack
  inputs: [0, null, 1]
  properties:
    dtype: {attribute: element_dtype, adapter: tensorflow_dtype}
    length: {attribute: num_elements}
- op: TensorListConcat
  to: list_concat
  inputs: [0, {attribute: element_shape, required: false, dtype: int64}]
  properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
- op: TensorListConcatV2
  to: list_concat
  ignore: [shape_type]
  properties: {dtype: {attribute: element_dtype, adapter: tensorflow_dtype}}
- {op: TensorListLength, to: list_length}
- op: TensorListElementShape
  expand:
    - {name: shape, to: list_item_shape, inputs: [0]}
    - to: cast
      inputs: [shape]
      properties: {to: {attribute: shape_type, adapter: tensorflow_dtype}}
- {op: TensorListResize, shapes: "[...], []", to: list_resize}
