- {op: [SegmentSum, SegmentSumV2], to: segment_reduce, properties: {kind: sum}}
- {op: [SegmentProd, SegmentProdV2], to: segment_reduce, properties: {kind: prod}}
- {op: [SegmentMax, SegmentMaxV2], to: segment_reduce, properties: {kind: max}}
- {op: [SegmentMin, SegmentMinV2], to: segment_reduce, properties: {kind: min}}
- {op: SegmentMean, to: segment_reduce, properties: {kind: mean}}
- {op: UnsortedSegmentSum, to: segment_reduce, properties: {kind: sum, sorted: false}}
- {op: UnsortedSegmentProd, to: segment_reduce, properties: {kind: prod, sorted: false}}
- {op: UnsortedSegmentMax, to: segment_reduce, properties: {kind: max, sorted: false}}
- {op: UnsortedSegmentMin, to: segment_reduce, properties: {kind: min, sorted: false}}

- {op: Bincount, to: bincount}
- {op: DenseBincount, to: bincount, properties: {by_row: true, binary: {attribute: binary_output}}}
- op: HistogramFixedWidth
  to: histogram
  properties: {dtype: {attribute: dtype, adapter: tensorflow_dtype}}

- op: [SparseSegmentSum, SparseSegmentSumWithNumSegments]
  expand:
    - {name: rows, to: tensorflow.Gather, inputs: [0, 1]}
    - {to: segment_reduce, inputs: [rows, 2, 3], properties: {kind: sum}}
  ignore: [sparse_gradient]

- op: [SparseSegmentMean, SparseSegmentMeanWithNumSegments]
  expand:
    - {name: rows, to: tensorflow.Gather, inputs: [0, 1]}
    - {to: segment_reduce, inputs: [rows, 2, 3], properties: {kind: mean}}
  ignore: [sparse_gradient]

- op: [SparseSegmentSqrtN, SparseSegmentSqrtNWithNumSegments]
  expand:
    - {name: rows, to: tensorflow.Gather, inputs: [0, 1]}
    - {to: segment_reduce, inputs: [rows, 2, 3], properties: {kind: sqrt_n}}
  ignore: [sparse_gradient]
