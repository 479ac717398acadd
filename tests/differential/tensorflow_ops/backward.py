"""The ops of a backward pass."""

import numpy as np

from .generating import draws, dtype_for, index_dtype, int32
from .graphs import Call
from .layers import Window


@draws("TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad", is_checked=False)
@draws("ReluGrad Relu6Grad SoftplusGrad SoftsignGrad EluGrad SeluGrad LeakyReluGrad")
def activation(draw, op):
    shape, dtype = draw.shape(), draw.choice(["float32", "float64"])
    alpha = draw.maybe(0.3) if op == "LeakyReluGrad" else None
    return Call(op, draw.tame(shape, dtype) * 4, draw.tame(shape, dtype) * 4, alpha=alpha)


@draws("BiasAddGrad")
def bias(draw, op):
    gradient = draw.tame(draw.shape(2, 5), dtype_for(draw, "Sqrt"))
    return Call(op, gradient, data_format=draw.choice([None, "NHWC", "NCHW"]))


@draws("BroadcastGradientArgs")
def broadcast_axes(draw, op):
    shape, dtype = draw.shape(), index_dtype(draw)
    starts = (draw.choice([0, draw.integer(0, len(shape))]) for _ in range(2))
    parts = ([1 if draw.chance(0.3) else size for size in shape[start:]] for start in starts)
    return Call(op, *(np.array(part, dtype) for part in parts))


@draws("ConcatOffset")
def concat_offsets(draw, op):
    shape = draw.shape(1)
    axis = draw.integer(-len(shape), len(shape) - 1)
    shapes = [int32(shape) for _ in range(draw.integer(2, 4))]
    for each in shapes:
        each[axis] = draw.integer(0, 5)
    return Call(op, int32(axis), shapes)


@draws("MaxPoolGrad AvgPoolGrad", is_checked=False)
def pool(draw, op):
    window = Window(draw, 2)
    attributes = {"ksize": [1, *window.size, 1], "strides": [1, *window.strides, 1]}
    sizes = [size + draw.integer(0, 4) for size in window.size]
    x = draw.tame([draw.integer(1, 2), *sizes, draw.integer(1, 3)])
    x = x.round() if draw.chance() else x
    pooled = Call("MaxPool", x, padding=window.padding, **attributes)
    gradient = Call("Cos", pooled)
    operands = (x, pooled) if op == "MaxPoolGrad" else (int32(x.shape),)
    return Call(op, *operands, gradient, padding=window.padding, **attributes)


@draws("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def batch_norm(draw, op):
    is_training = draw.choice([False, True, None])
    data_format = "NHWC" if is_training is False else draw.choice(["NHWC", "NCHW"])
    shape = [draw.integer(1, 4) for _ in range(4)]
    scale, mean, variance = (draw.tame([shape[data_format.index("C")]]) for _ in range(3))
    statistics = [mean, abs(variance) + 1] + [mean] * op.endswith("V3")
    attributes = {"epsilon": draw.maybe(0.01), "is_training": is_training}
    tensors = draw.tame(shape), draw.tame(shape)
    call = Call(op, *tensors, scale, *statistics, data_format=data_format, **attributes)
    call.result_count = 3
    return call
