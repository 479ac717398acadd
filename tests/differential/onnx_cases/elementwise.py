"""Elementwise ops, casts and reductions."""

import ml_dtypes
import numpy as np
from drawing import FLOATS, SIGNED, UNSIGNED

from .model import code_of
from .node import MICROSOFT, NUMPY_DTYPES, Node, draws, int64, readable

NARROW = {
    "bfloat16": ml_dtypes.bfloat16,
    "float8e4m3fn": ml_dtypes.float8_e4m3fn,
    "float8e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "float8e5m2": ml_dtypes.float8_e5m2,
    "float8e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "int4": ml_dtypes.int4,
    "uint4": ml_dtypes.uint4,
    "int2": ml_dtypes.int2,
    "uint2": ml_dtypes.uint2,
}
"""By ONNX's names."""
NUMBER_TEXTS = ["0", "1", "-3", "100", "300", "2.5", "-0.75", "1e3", "1E-2", "+7", "NaN", "-INF"]


def any_values(n: Node, shape, dtype: str) -> np.ndarray:
    if dtype not in NARROW:
        return n.draw.values(shape, dtype)
    with np.errstate(all="ignore"):
        return n.draw.values(shape, "int8" if "int" in dtype else "float32").astype(NARROW[dtype])


@draws(
    "Abs Neg Reciprocal Sqrt Exp Log Sin Cos Tan Acos Asin Atan Sinh Cosh Tanh Asinh Acosh Atanh "
    "Sign Erf Ceil Floor Round Relu Sigmoid HardSwish Softsign Softplus Mish Not BitwiseNot "
    "LeakyRelu HardSigmoid Elu Selu Celu Swish ThresholdedRelu Shrink Gelu"
)
@draws("Gelu QuickGelu", MICROSOFT)
def unary(n: Node):
    reals = {name: n.real(-1 if n.draw.chance(0.2) else 0.1) for name in ("alpha", "beta", "gamma")}
    approximate = n.draw.choice([None, "none", "tanh"])
    return n.case(n.tensor(), approximate=approximate, bias=n.real(), lambd=n.real(), **reals)


@draws("IsNaN IsInf")
def classification(n: Node):
    return n.case(n.tensor(parameter="T1"), detect_negative=n.flag(), detect_positive=n.flag())


def operands(n: Node, *dtypes: str) -> list[np.ndarray]:
    shape = n.draw.shape()
    return [n.draw.values(n.draw.broadcastable(shape), dtype) for dtype in dtypes]


@draws(
    "Add Sub Mul Equal Less Greater LessOrEqual GreaterOrEqual And Or Xor BitwiseAnd BitwiseOr "
    "BitwiseXor"
)
def binary(n: Node):
    return n.case(*operands(n, *[n.dtype()] * 2))


@draws("Div Mod")
def division(n: Node):
    dtype = n.dtype()
    a, b = operands(n, dtype, dtype)
    if dtype not in FLOATS and not n.draw.mistake():
        b[(b == 0) | ((b == -1) & (a == np.iinfo(dtype).min).any())] = 3
    return n.case(a, b, fmod=1 if dtype in FLOATS and not n.draw.mistake() else n.flag())


@draws("Pow")
def power(n: Node):
    dtype = n.dtype()
    x, exponent = operands(n, dtype, n.dtype("T1") if n.opset >= 12 else dtype)
    if n.draw.chance(0.4):
        exponent = np.array(n.draw.choice([0, 0.5, 1, 2, 3, -1, -0.5])).astype(exponent.dtype)
    return n.case(x, exponent)


@draws("BitShift")
def shift(n: Node):
    dtype = n.dtype()
    x, bits = operands(n, dtype, dtype)
    bits = n.draw.between(bits.shape, 0, 8 * bits.itemsize + n.draw.choice([-1, -1, 3]), dtype)
    return n.case(x, bits, direction=n.draw.choice(["LEFT", "RIGHT"]))


@draws("Sum Mean Max Min")
def variadic(n: Node):
    dtypes = [n.dtype()] * n.draw.integer(1, 4)
    if n.opset < 8:
        shape = n.draw.shape()
        return n.case(*(n.draw.values(shape, dtype) for dtype in dtypes))
    return n.case(*operands(n, *dtypes))


@draws("Where")
def where(n: Node):
    return n.case(*operands(n, "bool", *[n.dtype()] * 2))


@draws("PRelu")
def prelu(n: Node):
    x = n.tensor()
    return n.case(x, n.draw.values(n.draw.broadcastable(x.shape), x.dtype))


@draws("Clip")
def clip(n: Node):
    x = n.tensor()
    bounds = [n.draw.maybe(n.draw.values([], x.dtype), 0.8) for _ in range(2)]
    return n.case(x, *bounds, min=n.real(-2, 0.5), max=n.real(-0.5, 2))


@draws("BiasGelu FastGelu", MICROSOFT)
def biased_gelu(n: Node):
    x = n.tensor(1)
    bias = n.draw.values(n.draw.near(x.shape[-1:]), x.dtype)
    return n.case(x, bias if n.op == "BiasGelu" else n.draw.maybe(bias))


@draws("Cast CastLike")
def cast(n: Node):
    known = (*NUMPY_DTYPES, *NARROW) if n.op == "Cast" else NUMPY_DTYPES
    source, target = n.dtype("T1", known), n.draw.choice(t for t in n.dtypes("T2") if t in known)
    x = any_values(n, n.draw.shape(0, 3), source)
    if source == "object":
        texts = NUMBER_TEXTS if "float" in target or n.draw.chance(0.2) else NUMBER_TEXTS[:5]
        x = np.array([n.draw.choice(texts) for _ in x.flat], object).reshape(x.shape)
    elif source in FLOATS and n.draw.chance(0.4):
        x = n.draw.between(x.shape, -600, 600, source)
    if n.op == "CastLike":
        return n.case(x, n.draw.values([2], target))
    saturate = n.flag() if "float8" in target else None
    return readable(n.case(x, to=code_of(NARROW.get(target, target)), saturate=saturate), target)


@draws("BitCast")
def bit_cast(n: Node):
    numbers = (*FLOATS, *SIGNED, *UNSIGNED)
    x = n.draw.values(n.draw.shape(), n.dtype("T1", numbers))
    fitting = [dtype for dtype in numbers if np.dtype(dtype).itemsize == x.itemsize]
    return n.case(x, to=code_of(n.draw.choice(numbers if n.draw.mistake() else fitting)))


@draws(
    "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare "
    "ReduceLogSum ReduceLogSumExp"
)
def reduction(n: Node):
    x = n.tensor()
    axes = n.draw.maybe(n.draw.axes(x.ndim), 0.8)
    listed = None if axes is None else int64(axes)
    return n.case(x, listed, axes=axes or None, keepdims=n.flag(), noop_with_empty_axes=n.flag())


@draws("ArgMax ArgMin Softmax LogSoftmax Hardmax LpNormalization")
def along_an_axis(n: Node):
    x = n.tensor(1)
    axis = n.draw.maybe(n.draw.axis(x.ndim), 0.8)
    p = n.draw.choice([None, 1, 2])
    return n.case(x, axis=axis, keepdims=n.flag(), select_last_index=n.flag(), p=p)


@draws("CumSum CumProd")
def cumulative(n: Node):
    x = n.tensor(1)
    axis = np.array(n.draw.axis(x.ndim), n.dtype("T2")).reshape(n.draw.choice([[], [], [1]]))
    return n.case(x, axis, exclusive=n.flag(), reverse=n.flag())


@draws("RandomUniform RandomNormal RandomUniformLike RandomNormalLike")
def constant_noise(n: Node):
    """The generators differ, so only distributions of one value can be compared."""
    like = n.draw.values(n.draw.shape(1), n.draw.choice(FLOATS[:2]))
    value, dtype = n.draw.number(-3, 3), n.draw.maybe(code_of(n.draw.choice(FLOATS[:2])))
    spread = {"low": value, "high": value, "mean": value, "scale": 1e-9}
    return n.case(like, shape=list(like.shape), dtype=dtype, seed=n.real(), **spread)


@draws("Bernoulli")
def certain_bernoulli(n: Node):
    chances = n.draw.values(n.draw.shape(), "bool").astype(n.dtype("T1"))
    return n.case(chances, dtype=n.draw.maybe(code_of(n.dtype("T2"))), seed=n.real())


@draws("Multinomial")
def certain_multinomial(n: Node):
    rows, classes = n.draw.integers(2, 1, 5)
    logits = 200 * np.eye(classes, dtype=np.float32)[n.draw.between([rows], 0, classes - 1, int)]
    dtype = n.draw.maybe(code_of(n.dtype("T2")))
    return n.case(logits, dtype=dtype, sample_size=n.draw.maybe(3), seed=n.real())


@draws("Dropout")
def dropout_that_drops_nothing(n: Node):
    trains = n.draw.chance()
    ratio = np.array(0 if trains else 0.3, np.float32)
    outputs = n.draw.integer(1, 2)
    return n.case(n.tensor(), ratio, n.draw.maybe(np.array(trains)), ratio=0.3, outputs=outputs)
