"""Quantisation, and the ops on quantised tensors."""

import numpy as np

from .attention import padding_mask, restrictions
from .elementwise import NARROW, any_values
from .layers import convolution_shapes, product_shapes, recurrent_attributes, swapped, window_of
from .model import code_of
from .node import MICROSOFT, NUMPY_DTYPES, Node, draws, readable

BYTE_PAIRS = [("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")]


def codes(n: Node, shape, dtype: str) -> np.ndarray:
    return n.draw.values(shape, dtype, "wide")


def weight_codes(n: Node, shape, dtype: str) -> np.ndarray:
    """Of 7 bits, since ONNX Runtime's sums of larger ones saturate on some processors."""
    return n.draw.between(shape, *((-63, 63) if dtype == "int8" else (0, 127)), dtype)


def scales(n: Node, shape=(), dtype: str = "float32", around: float = 0.03) -> np.ndarray:
    return n.draw.between(shape, around / 3, around * 3, dtype)


def coding(n: Node, dtype: str, around: float = 0.03) -> list[np.ndarray]:
    """A scale and a zero point."""
    return [scales(n, around=around), codes(n, [], dtype)]


def granularity(n: Node, shape: list[int]) -> tuple[list[int], dict]:
    """The shape of the scales, and the attributes that say what each covers."""
    if not n.has("axis") or not shape or n.draw.chance(0.3):
        return n.draw.choice([[], [], [1]]), {}
    axis = n.draw.axis(len(shape))
    if not n.has("block_size") or n.draw.chance():
        return n.draw.near([shape[axis % len(shape)]]), {"axis": axis}
    block, blocks = n.draw.integer(2, 4), list(shape)
    blocks[axis % len(shape)] = -(-shape[axis % len(shape)] // block)
    return n.draw.near(blocks), {"axis": axis, "block_size": block}


def parameter_of(n: Node, tensor) -> str:
    return tensor.typeStr if tensor.typeStr[0] == "T" else "T"


@draws("QuantizeLinear")
@draws("QuantizeLinear", MICROSOFT)
def quantize(n: Node):
    x = n.draw.values(n.draw.shape(), n.dtype("T1", ["float32", "float16"][: 1 + (n.opset >= 19)]))
    dtype = n.dtype(parameter_of(n, n.schema.outputs[0]), (*NUMPY_DTYPES, *NARROW))
    shape, attributes = granularity(n, list(x.shape))
    scale = np.ones(shape, x.dtype) if n.draw.chance(0.3) else scales(n, shape, x.dtype)
    zero = np.zeros(shape, NARROW[dtype]) if "float" in dtype else any_values(n, shape, dtype)
    if (n.has("output_dtype") or dtype == "uint8") and n.draw.chance(0.3):
        zero, attributes["output_dtype"] = None, code_of(NARROW.get(dtype, dtype))
    return readable(n.case(x, scale, zero, saturate=n.flag(), **attributes), dtype)


@draws("DequantizeLinear")
@draws("DequantizeLinear", MICROSOFT)
def dequantize(n: Node):
    dtype = n.dtype(parameter_of(n, n.schema.inputs[0]), (*NUMPY_DTYPES, *NARROW))
    x = any_values(n, n.draw.shape(), dtype)
    shape, attributes = granularity(n, list(x.shape))
    scale = scales(n, shape, n.draw.choice(["float32", "float16"][: 1 + (n.opset >= 19)]))
    has_zero = "float" not in dtype and dtype != "int32" and n.draw.chance(0.7)
    return n.case(x, scale, any_values(n, shape, dtype) if has_zero else None, **attributes)


@draws("DynamicQuantizeLinear")
def dynamic_quantize(n: Node):
    return n.case(n.draw.values(n.draw.shape()), outputs=3)


def product_operands(n: Node):
    """The codes of both sides, and the shape of the second's scales and zero points."""
    dtypes, (a, b) = n.draw.choice(BYTE_PAIRS), product_shapes(n, 2)
    columns = n.draw.choice([[], [1], b[-1:] if len(b) == 2 else [*b[:-2], 1, b[-1]]])
    return codes(n, a, dtypes[0]), weight_codes(n, b, dtypes[1]), columns


@draws("MatMulInteger")
def integer_matmul(n: Node):
    a, b, columns = product_operands(n)
    zeros = codes(n, [], a.dtype), weight_codes(n, columns, b.dtype)
    return n.case(a, b, *map(n.draw.maybe, zeros))


@draws("QLinearMatMul")
def quantized_matmul(n: Node):
    a, b, columns = product_operands(n)
    b_coding = scales(n, columns), weight_codes(n, columns, b.dtype)
    return n.case(a, *coding(n, a.dtype), b, *b_coding, *coding(n, a.dtype, 0.3))


@draws("MatMulIntegerToFloat DynamicQuantizeMatMul", MICROSOFT)
def matmul_to_float(n: Node):
    a, b, columns = product_operands(n)
    b_scale, b_zero = scales(n, columns), n.draw.maybe(weight_codes(n, columns, b.dtype))
    bias = n.draw.maybe(n.draw.tame(n.draw.near(b.shape[-1:])))
    if n.op == "DynamicQuantizeMatMul":
        return n.case(n.draw.values(a.shape), b, b_scale, b_zero, bias)
    return n.case(a, b, scales(n), b_scale, n.draw.maybe(codes(n, [], a.dtype)), b_zero, bias)


@draws("QGemm", MICROSOFT)
def quantized_gemm(n: Node):
    (a_dtype, b_dtype), (rows, depth, columns) = n.draw.choice(BYTE_PAIRS), n.draw.shape(3, 3, 9)
    flags, each = {"transA": n.flag(), "transB": n.flag()}, n.draw.choice([[], [columns]])
    a = codes(n, swapped([rows, depth], flags["transA"]), a_dtype)
    b = weight_codes(n, n.draw.near(swapped([depth, columns], flags["transB"])), b_dtype)
    c = n.draw.maybe(n.draw.between(n.draw.broadcastable([rows, columns]), -9000, 9000, "int32"))
    result = coding(n, a_dtype, 0.3) if n.draw.chance() else []
    inputs = (
        a,
        *coding(n, a_dtype),
        b,
        scales(n, each),
        weight_codes(n, each, b_dtype),
        c,
        *result,
    )
    return n.case(*inputs, alpha=n.real(), **flags)


@draws("ConvInteger QLinearConv")
@draws("QLinearConv", MICROSOFT)
def quantized_convolution(n: Node):
    (x_dtype, w_dtype), (shape, weights, attributes) = (
        n.draw.choice(BYTE_PAIRS),
        convolution_shapes(n),
    )
    channels_last = n.flag() if n.domain else None
    x = codes(n, [shape[0], *shape[2:], shape[1]] if channels_last else shape, x_dtype)
    w, w_zero = weight_codes(n, weights, w_dtype), weight_codes(n, [], w_dtype)
    if n.op == "ConvInteger":
        return n.case(x, w, *map(n.draw.maybe, (codes(n, [], x_dtype), w_zero)), **attributes)
    each = n.draw.choice([[], weights[:1]])
    bias = n.draw.maybe(n.draw.between(n.draw.near(weights[:1]), -9000, 9000, "int32"))
    inputs = (
        x,
        *coding(n, x_dtype),
        w,
        scales(n, each),
        np.full(each, w_zero),
        *coding(n, x_dtype, 0.5),
    )
    return n.case(*inputs, bias, channels_last=channels_last, **attributes)


def byte_dtype(n: Node) -> str:
    return n.draw.choice(["uint8", "int8"])


def optional_coding(n: Node, dtype: str) -> list[np.ndarray | None]:
    return [scales(n), n.draw.maybe(codes(n, [], dtype), 0.7)]


@draws("QLinearSigmoid QLinearLeakyRelu", MICROSOFT)
def quantized_unary(n: Node):
    dtype = byte_dtype(n)
    x = codes(n, n.draw.shape(), dtype)
    return n.case(x, *optional_coding(n, dtype), *optional_coding(n, dtype), alpha=n.real())


@draws("QLinearAdd QLinearMul QLinearWhere", MICROSOFT)
def quantized_binary(n: Node):
    dtype, shape = byte_dtype(n), n.draw.shape()
    selects = n.op == "QLinearWhere"
    inputs = [n.draw.values(n.draw.broadcastable(shape), "bool")] if selects else []
    for _ in range(2):
        inputs += [codes(n, n.draw.broadcastable(shape), dtype), *coding(n, dtype)]
    return n.case(*inputs, *(coding if selects else optional_coding)(n, dtype))


@draws("QLinearConcat", MICROSOFT)
def quantized_concat(n: Node):
    dtype, shape = byte_dtype(n), n.draw.shape(1)
    parts = [(codes(n, n.draw.near(shape), dtype), *coding(n, dtype)) for _ in range(2)]
    return n.case(*coding(n, dtype), *parts[0], *parts[1], axis=n.draw.axis(len(shape)))


@draws("QLinearSoftmax", MICROSOFT)
def quantized_softmax(n: Node):
    dtype = byte_dtype(n)
    x = codes(n, n.draw.shape(1), dtype)
    result = (
        np.array(n.draw.choice([1 / 256, 0.005]), np.float32),
        np.array(np.iinfo(dtype).min, dtype),
    )
    opset = n.draw.choice([11, 13])
    return n.case(x, *coding(n, dtype), *result, axis=n.draw.axis(x.ndim), opset=opset)


@draws("QLinearAveragePool QLinearGlobalAveragePool NhwcMaxPool", MICROSOFT)
def quantized_pool(n: Node):
    dtype, (image, attributes) = byte_dtype(n), window_of(n)
    channels_last = 1 if n.op == "NhwcMaxPool" else n.flag()
    batch, channels = n.draw.integers(2, 1, 3)
    x = codes(n, [batch, *image, channels] if channels_last else [batch, channels, *image], dtype)
    attributes |= {"ceil_mode": n.flag(), "count_include_pad": n.flag()}
    return n.case(
        x, *coding(n, dtype), *coding(n, dtype), channels_last=channels_last, **attributes
    )


@draws("MatMulNBits", MICROSOFT)
def matmul_n_bits(n: Node):
    bits, block = n.draw.choice([2, 4, 4, 8]), n.draw.choice([16, 32, 64])
    depth, columns, dtype = n.draw.choice([16, 32, 40, 96, 7]), n.draw.integer(1, 20), n.dtype("T1")
    blocks = -(-depth // block)
    packed_zeros = codes(n, [columns, -(-blocks * bits // 8)], "uint8")
    real_zeros = n.draw.between([columns, blocks], 0, 2**bits, dtype)
    groups = n.draw.indices([depth], blocks, "int32", negative=False)
    return n.case(
        n.draw.values([*n.draw.shape(0, 2), *n.draw.near([depth])], dtype),
        codes(n, [columns, blocks, block * bits // 8], "uint8"),
        scales(n, n.draw.choice([[columns, blocks], [columns * blocks]]), dtype),
        n.draw.choice([None, packed_zeros, packed_zeros.ravel(), *[real_zeros] * (bits == 4)]),
        n.draw.maybe(groups, 0.15) if bits == 4 else None,
        n.draw.maybe(n.draw.tame(n.draw.near([columns]), dtype)),
        K=depth,
        N=columns,
        bits=bits,
        block_size=block,
        accuracy_level=n.draw.choice([None, 0, 1, 4]),
    )


@draws("GatherBlockQuantized", MICROSOFT)
def gather_block_quantized(n: Node):
    dtype, block = n.draw.choice(["uint8", "int4", "uint4"]), n.draw.choice([16, 32])
    is_packed = dtype == "uint8"
    shape, bits = (
        n.draw.integers(n.draw.integer(2, 3), 1, 4),
        n.draw.choice([4, 8][: 1 + is_packed]),
    )
    gathered = 0 if is_packed else n.draw.integer(0, len(shape) - 1)
    blocked = len(shape) - 1 if is_packed else n.draw.integer(0, len(shape) - 1)
    shape[blocked] = n.draw.choice([16, 32, 48, 40])
    blocks = [-(-size // block) if axis == blocked else size for axis, size in enumerate(shape)]

    def packed(sizes: list[int]) -> np.ndarray:
        if is_packed:
            return codes(n, [*sizes[:-1], -(-sizes[-1] * bits // 8)], dtype)
        return codes(n, sizes, "int8").astype(NARROW[dtype])

    indices = n.draw.indices(n.draw.shape(0, 2), shape[gathered], n.dtype("Tind"))
    inputs = (
        packed(shape),
        indices,
        scales(n, blocks, n.dtype("T2")),
        n.draw.maybe(packed(blocks)),
    )
    return n.case(*inputs, gather_axis=gathered, quantize_axis=blocked, bits=bits, block_size=block)


@draws("QAttention", MICROSOFT)
def quantized_attention(n: Node):
    batch, heads, length, depth, width = n.draw.integers(5, 1, 4)
    dtype, past, outputs = byte_dtype(n), n.draw.maybe(n.draw.size()), 3 * heads * depth
    each = n.draw.choice([[], [outputs]])
    return n.case(
        codes(n, [batch, length, width], "uint8"),
        weight_codes(n, [width, outputs], dtype),
        n.draw.tame([outputs]),
        scales(n, around=0.01),
        scales(n, each, around=0.01),
        padding_mask(n, batch, length, length + (past or 0)),
        n.draw.maybe(codes(n, [], "uint8")),
        n.draw.maybe(weight_codes(n, each, dtype)),
        None if past is None else n.draw.tame([2, batch, heads, past, depth]),
        outputs=1 if past is None else 2,
        **restrictions(n, heads),
    )


@draws("QEmbedLayerNormalization", MICROSOFT)
def quantized_embed_norm(n: Node):
    tokens, width, dtype = n.draw.integers(2, 1, 5), n.draw.integer(2, 9), byte_dtype(n)
    ids, segments = (n.draw.indices(tokens, 6, "int32", negative=False) for _ in range(2))
    tables = [codes(n, shape, dtype) for shape in [[6, width]] * 3 + [[width]] * 2]
    mask = n.draw.maybe(n.draw.between(tokens, 0, 1, "int32"))
    table_scales, zeros = zip(*(coding(n, dtype) for _ in tables), strict=True)
    return n.case(ids, segments, *tables, mask, *table_scales, *zeros, epsilon=1e-5, outputs=2)


@draws("DynamicQuantizeLSTM", MICROSOFT)
def dynamic_lstm(n: Node):
    steps, batch, width, hidden = n.draw.integers(4, 1, 4)
    attributes, dtype = recurrent_attributes(n, hidden, 3), byte_dtype(n)
    ways = 2 if attributes["direction"] == "bidirectional" else 1
    each = n.draw.choice([[ways], [ways, 4 * hidden]])
    zero = np.full(each, 64 if dtype == "uint8" else 0, dtype)
    lengths = n.draw.between([batch], 1, steps, "int32")
    states = [n.draw.between([ways, batch, hidden], -1, 1, "float32") for _ in range(2)]
    optional = [n.draw.tame([ways, 8 * hidden]), lengths, *states, n.draw.tame([ways, 3 * hidden])]
    return n.case(
        n.draw.tame([steps, batch, width]),
        *(weight_codes(n, [ways, rows, 4 * hidden], dtype) for rows in (width, hidden)),
        *map(n.draw.maybe, optional),
        *(scales(n, each, around=0.005), zero, scales(n, each, around=0.005), zero),
        outputs=3,
        **attributes,
    )
