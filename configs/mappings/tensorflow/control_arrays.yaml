# A TensorArray's flow, which orders its reads and writes, carries its contents as a list. So its
# handle is never read.
- op: TensorArrayV3
  shapes: "[]"
  ignore: [clear_after_read, tensor_array_name]
  expand:
    - name: list
      to: list_new
      inputs: [0, {attribute: element_shape, required: false, dtype: int64}]
      properties:
        dtype: {attribute: dtype, adapter: tensorflow_dtype}
        grows: {attribute: dynamic_size}
        infers_shape: {attribute: identical_element_shapes, default: false}
        writes_once: true
  outputs: [list, list]
- {op: TensorArrayWriteV3, shapes: "[...], []", to: list_set, inputs: [3, 2, 1], ignore_inputs: [0]}
- op: TensorArrayScatterV3
  shapes: "[...], [_]"
  to: list_scatter
  inputs: [3, 2, 1]
  ignore_inputs: [0]
- op: TensorArraySplitV3
  shapes: "[...], [...], [_]"
  to: list_split
  inputs: [3, 1, 2]
  ignore_inputs: [0]
- {op: TensorArraySizeV3, to: list_length, inputs: [1], ignore_inputs: [0]}
- op: TensorArrayReadV3
  shapes: "[...], []"
  to: list_get
  inputs: [2, 1]
  ignore_inputs: [0]
  properties: {dtype: {attribute: dtype, adapter: tensorflow_dtype}}
- op: TensorArrayGatherV3
  shapes: "[...], [_]"
  to: list_stack
  inputs: [2, 1, {attribute: element_shape, required: false, dtype: int64}]
  ignore_inputs: [0]
  properties: {dtype: {attribute: dtype, adapter: tensorflow_dtype}}
- op: TensorArrayConcatV3
  to: list_concat
  inputs: [1]
  ignore_inputs: [0]
  ignore: [element_shape_except0]
  properties: {dtype: {attribute: dtype, adapter: tensorflow_dtype}}
