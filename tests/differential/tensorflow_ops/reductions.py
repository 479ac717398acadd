"""Ops that combine elements along axes or by segment."""

import numpy as np

from .generating import draws, dtype_for, flag, index_dtype, int32, integers, tensor_for
from .graphs import Call
from .indexing import positions


@draws("Sum Prod Max Min Mean EuclideanNorm All Any")
def reduction(draw, op):
    x = draw.values(draw.shape(), "bool" if op in ("All", "Any") else dtype_for(draw, op))
    axes = draw.axis(x.ndim) if x.ndim and draw.chance(0.3) else draw.axes(x.ndim)
    return Call(op, x, integers(draw, axes), keep_dims=flag(draw))


@draws("ArgMax ArgMin")
def arg_reduction(draw, op):
    x = tensor_for(draw, op, draw.shape(1))
    dtype = draw.maybe(dtype_for(draw, op, "output_type"))
    return Call(op, x, int32(draw.axis(x.ndim)), output_type=dtype)


@draws("Softmax LogSoftmax")
def softmax(draw, op):
    return Call(op, tensor_for(draw, op, draw.shape(1)))


@draws("SoftmaxCrossEntropyWithLogits")
def cross_entropy(draw, op):
    logits = tensor_for(draw, op, draw.shape(2, 2))
    shape = draw.choice([logits.shape, draw.broadcastable(logits.shape)])
    labels = draw.choice([draw.between(shape, 0, 1, logits.dtype), draw.values(shape, "bool")])
    return Call(op, logits, labels.astype(logits.dtype))


@draws("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(draw, op):
    logits = tensor_for(draw, op, draw.shape(2, 2))
    return Call(op, logits, positions(draw, [len(logits)], logits.shape[1]))


@draws("""
    SegmentSum SegmentProd SegmentMax SegmentMin SegmentMean SegmentSumV2 SegmentProdV2
    SegmentMaxV2 SegmentMinV2
""")
def sorted_segments(draw, op):
    x, count = tensor_for(draw, op.removesuffix("V2"), draw.shape(1, 3, 7)), draw.integer(1, 5)
    ids = np.sort(positions(draw, [len(x)], count))
    if not op.endswith("V2"):
        return Call(op, x, ids)
    call = Call(op, x, ids, integers(draw, count))
    call.stand_in = Call(f"Unsorted{op.removesuffix('V2')}", *call.inputs)
    return call


@draws("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")
def unsorted_segments(draw, op):
    x, count = tensor_for(draw, op, draw.shape()), draw.size()
    ids = draw.between(x.shape[: draw.integer(0, x.ndim)], -1, count - 1, index_dtype(draw))
    return Call(op, x, ids, integers(draw, count))


@draws("""
    SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments
    SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments
""")
def sparse_segments(draw, op):
    x, count, shape = tensor_for(draw, op, draw.shape(1, 3)), draw.integer(1, 5), [draw.size(8)]
    inputs = [x, positions(draw, shape, len(x)), np.sort(positions(draw, shape, count))]
    return Call(op, *inputs, *[int32(count)] * op.endswith("Segments"))


@draws("Bincount DenseBincount")
def bincount(draw, op):
    is_dense = op == "DenseBincount"
    x = positions(draw, draw.shape(1, 2, 8), 7, None if is_dense else "int32")
    weights = tensor_for(draw, op, draw.choice([x.shape, [0]]))
    size = np.array(draw.size(8), x.dtype)
    return Call(op, x, size, weights, binary_output=flag(draw) if is_dense else None)


@draws("HistogramFixedWidth")
def histogram(draw, op):
    x = tensor_for(draw, op, draw.shape())
    bounds = np.array([draw.integer(-3, 0), draw.integer(0, 7)]).astype(x.dtype)
    return Call(op, x, bounds, int32(draw.size(10)), dtype=draw.maybe(index_dtype(draw)))
