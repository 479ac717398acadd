"""Products, convolutions, pools, normalisations and recurrent layers."""

import numpy as np

from .node import MICROSOFT, Node, draws, int64

FUSED_ACTIVATIONS = {"Relu": 0, "Tanh": 0, "Sigmoid": 0, "LeakyRelu": 1, "HardSigmoid": 2}
"""With the number of their parameters."""
RECURRENT_ACTIVATIONS = FUSED_ACTIVATIONS | {
    "Affine": 2,
    "ThresholdedRelu": 1,
    "ScaledTanh": 2,
    "Elu": 1,
    "Softsign": 0,
    "Softplus": 0,
}


def product_shapes(n: Node, lowest_rank: int = 1) -> tuple[list[int], list[int]]:
    rows, depth, columns = n.draw.shape(3, 3, largest=9)
    batch = n.draw.shape(0, 2, largest=3)
    a = [*n.draw.broadcastable(batch), rows, depth]
    b = [*(n.draw.broadcastable(batch) if n.draw.chance() else []), *n.draw.near([depth]), columns]
    if lowest_rank == 1:
        return ([depth] if n.draw.chance(0.1) else a), ([depth] if n.draw.chance(0.1) else b)
    return a, b


def swapped(shape: list[int], flag: int | None) -> list[int]:
    return [*shape[:-2], *shape[-2:][::-1]] if flag else shape


@draws("MatMul")
@draws("MatMulInteger16", MICROSOFT)
def matmul(n: Node):
    dtype = n.dtype() if n.op == "MatMul" else "int16"
    return n.case(*(n.draw.values(shape, dtype) for shape in product_shapes(n)))


@draws("FusedMatMul TransposeMatMul", MICROSOFT)
def fused_matmul(n: Node):
    flags, dtype = {"transA": n.flag(), "transB": n.flag()}, n.dtype()
    a, b = map(swapped, product_shapes(n), flags.values())
    if len(a) == len(b) > 2 and n.has("transBatchA"):
        flags |= {"transBatchA": n.flag(), "transBatchB": n.flag()}
        a = [a[-2], *a[:-2], a[-1]] if flags["transBatchA"] else a
        b = [b[-2], *b[:-2], b[-1]] if flags["transBatchB"] else b
    return n.case(n.draw.values(a, dtype), n.draw.values(b, dtype), alpha=n.real(), **flags)


@draws("Gemm")
@draws("FusedGemm", MICROSOFT)
def gemm(n: Node):
    rows, depth, columns = n.draw.shape(3, 3, largest=9)
    flags, dtype = {"transA": n.flag(), "transB": n.flag()}, n.dtype()
    a = n.draw.values(swapped([rows, depth], flags["transA"]), dtype)
    b = n.draw.values(n.draw.near(swapped([depth, columns], flags["transB"])), dtype)
    c = n.draw.values(n.draw.broadcastable([rows, columns]), dtype)
    alpha, beta = (n.draw.choice([None, 0.0, 1.0, n.real(-2, 2)]) for _ in range(2))
    if n.op == "FusedGemm":
        flags["activation"] = n.draw.choice(FUSED_ACTIVATIONS)
        for name in ("alpha", "beta")[: FUSED_ACTIVATIONS[flags["activation"]]]:
            flags[f"activation_{name}"] = n.draw.number(0.1, 1)
    needs_c = n.op == "Gemm" and n.opset < 11
    return n.case(a, b, c if needs_c else n.draw.maybe(c, 0.7), alpha=alpha, beta=beta, **flags)


@draws("Einsum")
def einsum(n: Node):
    sizes, dtype = dict(zip("abcD", n.draw.shape(4, 4, 4), strict=True)), n.dtype()
    batch = n.draw.maybe(n.draw.shape(0, 2, 3), 0.3)
    terms, operands = [], []
    for _ in range(n.draw.integer(1, 3)):
        letters = [n.draw.choice(sizes) for _ in range(n.draw.integer(0, 3))]
        leading = [] if batch is None else [n.draw.choice([1, size, size]) for size in batch]
        terms.append(("" if batch is None else "...") + "".join(letters))
        operands.append(n.draw.values(n.draw.near(leading + [sizes[x] for x in letters]), dtype))
    equation = n.draw.choice([",", ", "]).join(terms)
    if n.draw.chance(0.7):
        kept = [x for x in n.draw.shuffled(sizes) if x in equation and n.draw.chance(0.6)]
        equation += "->" + ("" if batch is None else "...") + "".join(kept)
    return n.case(*operands, equation=equation or "->")


@draws("Det")
def determinant(n: Node):
    shape = n.draw.near(n.draw.shape(0, 2, 3) + [min(n.draw.size(), 6)] * 2)
    return n.case(n.draw.values(shape, n.dtype()))


def window_of(n: Node, rank: int | None = None) -> tuple[list[int], dict]:
    """The sizes of an image, and the attributes of a window over it."""
    rank = rank or n.draw.weighted({1: 2, 2: 5, 3: 1})
    window = n.draw.integers(rank, 1, 3)
    auto_pad = n.draw.choice([None, None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
    dilations = n.draw.maybe(n.draw.integers(rank, 1, 2), 0.4) if n.has("dilations") else None
    pads = [n.draw.integer(0, size - (0 if "Conv" in n.op else 1)) for size in window * 2]
    spans = (int64(window) - 1) * (dilations or 1) + 1
    image = [max(int(span) + n.draw.integer(-1 if n.draw.mistake() else 0, 5), 1) for span in spans]
    return image, {
        "kernel_shape": window,
        "strides": n.draw.maybe(n.draw.integers(rank, 1, 3), 0.7),
        "dilations": dilations,
        "auto_pad": auto_pad,
        "pads": n.draw.maybe(pads, 0.7) if auto_pad in (None, "NOTSET") else None,
    }


def convolution_shapes(n: Node) -> tuple[list[int], list[int], dict]:
    """Of the input and the weights, and the attributes."""
    image, attributes = window_of(n)
    groups = n.draw.choice([1, 1, 2, 3])
    inputs, outputs = (n.draw.choice([1, 1, 2, 3, 17]) for _ in range(2))
    weights = [groups * outputs, inputs, *attributes["kernel_shape"]]
    if n.draw.chance(0.3):
        attributes["kernel_shape"] = None
    x = [n.draw.size(2), *n.draw.near([groups * inputs]), *image]
    return x, weights, attributes | {"group": groups}


@draws("Conv")
@draws("FusedConv", MICROSOFT)
def convolution(n: Node):
    x, weights, attributes = convolution_shapes(n)
    dtype = n.dtype()
    bias = n.draw.maybe(n.draw.values(n.draw.near(weights[:1]), dtype))
    activation, count = n.draw.choice((FUSED_ACTIVATIONS | {"Clip": 2}).items())
    parameters = sorted(n.draw.number(0.1, 1) for _ in range(count)) or None
    attributes |= {"activation": activation, "activation_params": parameters}
    style = n.draw.choice(["tame", None])
    return n.case(n.draw.values(x, dtype), n.draw.values(weights, dtype, style), bias, **attributes)


@draws("ConvTranspose")
def transposed_convolution(n: Node):
    x, weights, attributes = convolution_shapes(n)
    dtype, groups, rank = n.dtype(), attributes["group"], len(weights) - 2
    bias = n.draw.maybe(n.draw.values(n.draw.near(weights[:1]), dtype))
    weights[:2] = [weights[1] * groups, weights[0] // groups]
    strides = attributes["strides"] or [1] * rank
    attributes["output_padding"] = n.draw.maybe([n.draw.integer(0, s - 1) for s in strides], 0.4)
    if n.draw.chance(0.25):
        spans = (int64(weights[2:]) - 1) * (attributes["dilations"] or 1) + 1
        full = (int64(x[-rank:]) - 1) * strides + spans
        attributes["output_shape"] = np.maximum(full + n.draw.integers(rank, -3, 1), 1).tolist()
    style = n.draw.choice(["tame", None])
    return n.case(n.draw.values(x, dtype), n.draw.values(weights, dtype, style), bias, **attributes)


@draws("MaxPool AveragePool LpPool")
def pool(n: Node):
    image, attributes = window_of(n)
    x = n.draw.values(n.draw.shape(2, 2, 3) + image, n.dtype())
    attributes |= {name: n.flag() for name in ("ceil_mode", "count_include_pad", "storage_order")}
    return n.case(x, p=n.draw.choice([None, 1, 2, 3]), outputs=n.draw.integer(1, 2), **attributes)


@draws("GlobalAveragePool GlobalMaxPool GlobalLpPool")
def global_pool(n: Node):
    return n.case(n.tensor(2 if n.draw.mistake() else 3, 5), p=n.draw.choice([None, 1, 2, 3]))


@draws("MaxUnpool")
def max_unpool(n: Node):
    x = n.draw.values(n.draw.shape(3, 5, 3), n.dtype("T1"))
    window, strides = n.draw.integers(x.ndim - 2, 2, 3), n.draw.integers(x.ndim - 2, 1, 3)
    pads = n.draw.maybe(n.draw.integers(x.ndim - 2, 0, 1) + [0] * (x.ndim - 2))
    image = (int64(x.shape[2:]) - 1) * strides + window - (pads or [0])[: x.ndim - 2]
    shape = int64([*x.shape[:2], *image])
    indices = n.draw.indices(n.draw.near(x.shape), int(np.prod(shape)), negative=False)
    larger = n.draw.maybe(shape + int64([0, 0, *n.draw.integers(x.ndim - 2, 0, 1)]))
    return n.case(x, indices, larger, kernel_shape=window, strides=strides, pads=pads)


def epsilon_of(n: Node) -> float | None:
    return n.draw.choice([None, 1e-5, 1e-2])


def vectors(n: Node, shape, dtype, count: int) -> list[np.ndarray]:
    return [n.draw.tame(n.draw.near(shape), dtype) for _ in range(count)]


@draws("BatchNormalization")
def batch_norm(n: Node):
    x = n.tensor(2)
    spatial = n.flag() if n.has("spatial") else None
    scale, bias, mean, deviation = vectors(n, x.shape[1 : None if spatial == 0 else 2], x.dtype, 4)
    trains = n.flag() if n.has("training_mode") else None
    attributes = {"epsilon": epsilon_of(n), "momentum": n.real(0, 1), "training_mode": trains}
    outputs = 3 if trains else 1
    return n.case(
        x, scale, bias, mean, deviation**2, spatial=spatial, outputs=outputs, **attributes
    )


@draws("InstanceNormalization")
def instance_norm(n: Node):
    x = n.tensor(3, 5)
    return n.case(x, *vectors(n, x.shape[1:2], x.dtype, 2), epsilon=epsilon_of(n))


@draws("GroupNormalization")
def group_norm(n: Node):
    shape, groups = n.draw.shape(3, 4), n.draw.integer(1, 3)
    shape[1] *= groups
    x = n.draw.values(shape, n.dtype())
    scale, bias = vectors(n, [groups if n.opset < 21 else shape[1]], x.dtype, 2)
    return n.case(x, scale, bias, num_groups=groups, epsilon=epsilon_of(n))


@draws("LayerNormalization RMSNormalization SimplifiedLayerNormalization")
def row_norm(n: Node):
    x = n.tensor(1)
    axis = n.draw.maybe(n.draw.axis(x.ndim))
    shape = x.shape[-1 if axis is None else axis % x.ndim :]
    scale, bias = vectors(
        n, n.draw.broadcastable(x.shape) if n.draw.chance(0.2) else shape, x.dtype, 2
    )
    outputs = n.draw.choice([1, 1, 3])
    return n.case(x, scale, n.draw.maybe(bias), axis=axis, epsilon=epsilon_of(n), outputs=outputs)


@draws("SkipLayerNormalization SkipSimplifiedLayerNormalization", MICROSOFT)
def skip_norm(n: Node):
    x = n.tensor(2, 3)
    shape = n.draw.choice([x.shape, x.shape, x.shape[-2:], (1, *x.shape[-2:])[-x.ndim :]])
    skip = n.draw.values(n.draw.near(shape), x.dtype)
    scale, *shifts = vectors(n, x.shape[-1:], x.dtype, 3)
    outputs = n.draw.choice([1, 4])
    return n.case(
        x, skip, scale, *map(n.draw.maybe, shifts), epsilon=epsilon_of(n), outputs=outputs
    )


@draws("EmbedLayerNormalization", MICROSOFT)
def embed_norm(n: Node):
    tokens, width, dtype = n.draw.integers(2, 1, 5), n.draw.integer(2, 9), n.dtype()
    ids, segments, positions = (
        n.draw.indices(tokens, 6, "int32", negative=False) for _ in range(3)
    )
    tables = [n.draw.values([6, width], dtype) for _ in range(3)]
    if n.draw.chance():
        segments = tables[2] = None
    mask = n.draw.maybe(n.draw.between(tokens, 0, n.draw.choice([1, 1, 2]), "int32"))
    positions = n.draw.choice([None, positions, positions[:1]])
    inputs = (ids, segments, *tables, *vectors(n, [width], dtype, 2), mask, positions)
    return n.case(*inputs, epsilon=epsilon_of(n), outputs=n.draw.integer(2, 3))


@draws("MeanVarianceNormalization", since=9)
def mean_variance_norm(n: Node):
    x = n.draw.values(n.draw.shape(n.draw.choice([1, 4]), 4))
    axes = None if x.ndim == 4 and n.draw.chance() else n.draw.axes(x.ndim, 1)
    return n.case(x, axes=axes)


@draws("LRN")
def local_response_norm(n: Node):
    size = n.draw.choice([1, 3, 5])
    return n.case(n.tensor(4, 4), size=size, alpha=n.real(), beta=n.real(), bias=n.real())


def recurrent_attributes(n: Node, hidden: int, functions: int) -> dict:
    """`functions` is the number of activations of one direction."""
    direction = n.draw.choice([None, "forward", "reverse", "bidirectional"])
    attributes = {"direction": direction, "hidden_size": hidden, "clip": n.draw.maybe(0.7, 0.3)}
    if n.draw.chance(0.4):
        count = functions * (2 if direction == "bidirectional" else 1)
        names = [n.draw.choice(RECURRENT_ACTIVATIONS) for _ in range(count)]
        attributes["activations"] = names
        for name, needed in (("activation_alpha", 1), ("activation_beta", 2)):
            users = [x for x in names if RECURRENT_ACTIVATIONS[x] >= needed]
            attributes[name] = [n.draw.number(0.1, 1) for _ in users] or None
    return attributes | {"linear_before_reset": n.flag(), "input_forget": n.draw.maybe(1, 0.2)}


@draws("RNN GRU LSTM")
def recurrent(n: Node):
    gates, functions = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[n.op]
    (steps, batch), (width, hidden) = n.draw.shape(2, 2, 4), n.draw.integers(2, 1, 5)
    attributes, dtype = (
        recurrent_attributes(n, hidden, functions),
        n.dtype(among=["float32", "float16"]),
    )
    ways = 2 if attributes["direction"] == "bidirectional" else 1

    def weights(*shape: int) -> np.ndarray:
        return n.draw.between(n.draw.near([ways, *shape]), -0.6, 0.6, dtype)

    x = n.draw.values([min(steps, 6), batch, width], dtype)
    lengths = n.draw.indices([batch], len(x) + 1, "int32", negative=False)
    optional = [
        weights(2 * gates * hidden),
        lengths,
        weights(batch, hidden),
        weights(batch, hidden),
    ]
    optional = map(n.draw.maybe, [*optional, weights(3 * hidden)])
    matrices = weights(gates * hidden, width), weights(gates * hidden, hidden)
    return n.case(x, *matrices, *optional, outputs=3, **attributes)
