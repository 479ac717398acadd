"""Ops that reshape, join, cut and make tensors."""

import math

import numpy as np

from .model import code_of
from .node import Node, draws, int64


@draws("Identity")
def identity(n: Node):
    return n.case(n.tensor(parameter="V" if n.opset >= 14 else "T"))


@draws("Shape Size NonZero")
def measure(n: Node):
    start, end = (n.draw.maybe(n.draw.integer(-6, 6)) for _ in range(2))
    return n.case(n.tensor(), start=start, end=end)


@draws("Reshape")
def reshape(n: Node):
    x = n.tensor()
    sizes = list(x.shape) if n.draw.chance() else n.draw.shuffled(x.shape)
    if len(sizes) > 1 and n.draw.chance():
        sizes[-2:] = [math.prod(sizes[-2:])]
    sizes += [1] * n.draw.integer(0, 1)
    for special in (0, -1):
        if sizes and n.draw.chance(0.4):
            sizes[n.draw.integer(0, len(sizes) - 1)] = special
    return n.case(x, int64(n.draw.near(sizes)), allowzero=n.draw.maybe(1, 0.2))


@draws("Flatten")
def flatten(n: Node):
    x = n.tensor()
    return n.case(x, axis=n.draw.maybe(n.draw.choice([x.ndim, n.draw.axis(x.ndim)]), 0.8))


@draws("Squeeze")
def squeeze(n: Node):
    x = n.draw.values(n.draw.shape(0, 5, largest=2), n.dtype())
    axes = [
        a
        for a in n.draw.axes(x.ndim)
        if n.draw.mistake() or x.shape[a % max(x.ndim, 1) :][:1] == (1,)
    ]
    is_listed = n.draw.chance(0.7)
    return n.case(x, int64(axes) if is_listed else None, axes=axes if is_listed else None)


@draws("Unsqueeze")
def unsqueeze(n: Node):
    x, count = n.tensor(), n.draw.integer(1, 3)
    axes = n.draw.axes(x.ndim + count, count)[-count:]
    return n.case(x, int64(axes), axes=axes)


@draws("Transpose")
def transpose(n: Node):
    x = n.tensor(0, 5)
    return n.case(x, perm=n.draw.maybe(n.draw.axes(x.ndim, x.ndim, negative=False), 0.8) or None)


@draws("Expand")
def expand(n: Node):
    shape = n.draw.shape()
    x = n.draw.values(n.draw.broadcastable(shape), n.dtype())
    return n.case(x, int64(n.draw.broadcastable(shape)))


@draws("Tile")
def tile(n: Node):
    x = n.tensor(0, 3)
    return n.case(x, int64(n.draw.near(n.draw.shape(x.ndim, x.ndim, 3))))


@draws("Concat")
def concat(n: Node):
    shape, dtype = n.draw.shape(1), n.dtype()
    axis = n.draw.axis(len(shape))
    parts = []
    for _ in range(n.draw.integer(1, 4)):
        shape[axis % len(shape)] = n.draw.size()
        parts.append(n.draw.values(n.draw.near(shape), dtype))
    return n.case(*parts, axis=axis)


@draws("Split")
def split(n: Node):
    shape, count = n.draw.shape(1), n.draw.integer(1, 4)
    axis = n.draw.axis(len(shape))
    sizes = n.draw.maybe(n.draw.shape(count, count))
    if sizes or n.draw.chance():
        shape[axis % len(shape)] = sum(n.draw.near(sizes)) if sizes else count * n.draw.size(3)
    x = n.draw.values(shape, n.dtype())
    listed, parts = (int64(sizes), None) if sizes else (None, count)
    return n.case(x, listed, axis=axis, split=sizes, num_outputs=parts, outputs=count)


@draws("Slice")
def slice_(n: Node):
    x = n.tensor(1)
    axes = n.draw.maybe(n.draw.axes(x.ndim, 1), 0.7)
    count = len(axes) if axes else n.draw.integer(1, x.ndim)
    dtype = n.dtype("Tind") if n.opset >= 10 else "int64"
    far = [np.iinfo(dtype).min, np.iinfo(dtype).max, 2**31 - 1]

    def bounds() -> list[int]:
        near = n.draw.integers(count, -7, 7)
        return [n.draw.choice(far) if n.draw.chance(0.2) else bound for bound in near]

    starts, ends = bounds(), bounds()
    steps = [0 if n.draw.mistake(0.2) else n.draw.choice([1, 1, 2, 3, -1, -2]) for _ in starts]
    lists = (starts, ends, axes, n.draw.maybe(steps, 0.7))
    arrays = [None if values is None else np.array(values, dtype) for values in lists]
    return n.case(x, *arrays, starts=starts, ends=ends, axes=axes)


@draws("Pad")
def pad(n: Node):
    x = n.tensor(1)
    mode = n.draw.choice([None, "constant", "reflect", "edge", *["wrap"] * (n.opset >= 19)])
    axes = n.draw.maybe(n.draw.axes(x.ndim, 1)) if n.opset >= 18 else None
    count = 2 * (len(axes) if axes else x.ndim)
    pads = n.draw.integers(count, n.draw.choice([0, 0, -1]), n.draw.choice([1, 2, 6]))
    value = n.draw.maybe(n.draw.values(n.draw.choice([[], [1]]), x.dtype))
    listed = int64(axes) if axes else None
    return n.case(x, int64(pads), value, listed, mode=mode, pads=pads, value=n.real())


@draws("CenterCropPad")
def center_crop_pad(n: Node):
    """ONNX Runtime takes no int32 sizes."""
    x = n.tensor(1)
    axes = n.draw.maybe(n.draw.axes(x.ndim, 1))
    sizes = n.draw.integers(len(axes) if axes else x.ndim, 1, 7)
    return n.case(x, int64(sizes), axes=axes)


@draws("DepthToSpace SpaceToDepth")
def blocks(n: Node):
    block = n.draw.integer(1, 3)
    factors = [1, block * block, 1, 1] if n.op == "DepthToSpace" else [1, 1, block, block]
    x = n.draw.values(n.draw.near([n.draw.size(3) * factor for factor in factors]), n.dtype())
    return n.case(x, blocksize=block, mode=n.draw.choice([None, "DCR", "CRD"]))


@draws("Trilu")
def trilu(n: Node):
    x = n.tensor(1 if n.draw.mistake() else 2)
    return n.case(x, n.draw.maybe(int64(n.draw.integer(-6, 6)), 0.8), upper=n.flag())


@draws("EyeLike")
def eye_like(n: Node):
    x = n.draw.values(n.draw.near(n.draw.shape(2, 2)), n.dtype("T1"))
    dtype = n.draw.maybe(code_of(n.dtype("T2")))
    return n.case(x, k=n.draw.maybe(n.draw.integer(-6, 6)), dtype=dtype)


@draws("ConstantOfShape")
def constant_of_shape(n: Node):
    shape = n.draw.shape() + [-1] * n.draw.mistake()
    return n.case(int64(shape), value=n.draw.maybe(n.draw.values([1], n.dtype("T2")), 0.8))


@draws("Range")
def range_(n: Node):
    dtype = n.dtype()
    steps = [1, 2, 3, -1, -4, *([0.1, 0.01, 0.3, -0.7, 1 / 3] if "float" in dtype else [])]
    step = 0 if n.draw.mistake() else n.draw.choice(steps)
    start = n.draw.choice([0, 1, n.draw.number(-5, 5), 1000])
    limit = start + step * n.draw.choice([n.draw.integer(-2, 120), n.draw.number(-2, 30)])
    return n.case(*(np.array(value).astype(dtype) for value in (start, limit, step)))


@draws("ReverseSequence")
def reverse_sequence(n: Node):
    x = n.tensor(2)
    batch, time = n.draw.shuffled([0, 1])
    lengths = n.draw.indices(n.draw.near([x.shape[batch]]), x.shape[time] + 1, negative=False)
    return n.case(x, lengths, batch_axis=batch, time_axis=time)
