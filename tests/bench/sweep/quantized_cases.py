"""Quantised ops. Where a result is rounded to integers, the two runtimes may differ by one."""

from typing import Any

import numpy as np
from one_node import Case, f32, flags, i8, i16, i32, u8, weights

TOKENS = (128, 768)
IMAGE = (1, 64, 56, 56)
UNSIGNED = (0.02, np.uint8(128))
SIGNED = (0.001, np.int8(0))
RESULT = (0.05, np.uint8(120))
MATRIX = i8(768, 768).weight()
PIXELS = (u8(*IMAGE), *UNSIGNED)
NHWC_PIXELS = (u8(1, 56, 56, 64), *UNSIGNED)


def rounded(op: str, *inputs: object, **attributes: Any) -> Case:
    return Case(op, *inputs, tolerance=1, **attributes)


def scales(*shape: int) -> object:
    return weights(*shape).within(0.01, 0.02)


CONVERSIONS = [
    *(rounded(op, f32(*IMAGE), *UNSIGNED) for op in ("QuantizeLinear", "ms.QuantizeLinear")),
    *(Case(op, *PIXELS) for op in ("DequantizeLinear", "ms.DequantizeLinear")),
    rounded("QuantizeLinear", f32(*IMAGE), scales(64), np.zeros(64, np.int8)),
    Case("DequantizeLinear", i8(768, 768), scales(768), axis=0),
    Case("DequantizeLinear", i8(768, 768), scales(768, 24), block_size=32),
    rounded("DynamicQuantizeLinear", f32(*TOKENS), outputs=3),
    Case(
        "ms.GatherBlockQuantized",
        u8(8000, 384).weight(),
        i32(128).within(0, 8000),
        scales(8000, 24),
        block_size=32,
    ),
]

LAYERS = [
    Case("MatMulInteger", u8(*TOKENS), MATRIX, UNSIGNED[1]),
    Case("MatMulInteger", u8(12, 128, 64), i8(12, 64, 128)),
    Case("ms.MatMulInteger16", *[i16(128, 128)] * 2),
    rounded("QLinearMatMul", u8(*TOKENS), *UNSIGNED, MATRIX, *SIGNED, *RESULT),
    rounded("ms.QGemm", u8(*TOKENS), *UNSIGNED, MATRIX, *SIGNED, None, *RESULT),
    Case("ms.DynamicQuantizeMatMul", f32(*TOKENS), MATRIX, *SIGNED, tolerance=0.005),
    Case("ms.MatMulIntegerToFloat", u8(*TOKENS), MATRIX, 0.02, 0.001, UNSIGNED[1]),
    *(
        Case(
            "ms.MatMulNBits",
            f32(rows, 1024),
            u8(2048, 32, 16).weight(),
            scales(2048 * 32),
            K=1024,
            N=2048,
            block_size=32,
        )
        for rows in (1, 64)
    ),
    Case("ConvInteger", u8(*IMAGE), u8(64, 64, 3, 3).weight(), UNSIGNED[1], pads=[1] * 4),
    *(
        rounded(op, *PIXELS, i8(*filters).weight(), *SIGNED, *RESULT, group=64 // filters[1])
        for op, filters in [
            ("QLinearConv", (64, 64, 3, 3)),
            ("QLinearConv", (256, 64, 1, 1)),
            ("QLinearConv", (64, 1, 3, 3)),
        ]
    ),
    rounded(
        "ms.QLinearConv", *NHWC_PIXELS, i8(64, 64, 3, 3).weight(), *SIGNED, *RESULT, channels_last=1
    ),
    Case(
        "ms.QAttention",
        u8(1, *TOKENS),
        i8(768, 2304).weight(),
        weights(2304),
        0.02,
        0.001,
        None,
        UNSIGNED[1],
        num_heads=12,
    ),
    Case(
        "ms.DynamicQuantizeLSTM",
        f32(100, 1, 128),
        *[i8(1, 128, 512).weight()] * 2,
        *[None] * 5,
        *[[0.001], np.zeros(1, np.int8)] * 2,
        hidden_size=128,
        tolerance=0.02,
    ),
    Case(
        "ms.QEmbedLayerNormalization",
        i32(1, 128).within(0, 4000),
        i32(1, 128).within(0, 2),
        *(u8(rows, 384).weight() for rows in (4000, 512, 2)),
        *[u8(384).weight()] * 2,
        None,
        *[0.02] * 5,
        *[UNSIGNED[1]] * 5,
        outputs=2,
    ),
]

OTHERS = [
    *(rounded(f"ms.QLinear{op}", *PIXELS, *PIXELS, *RESULT) for op in ("Add", "Mul")),
    *(rounded(f"ms.QLinear{op}", *PIXELS, *RESULT) for op in ("LeakyRelu", "Sigmoid")),
    rounded("ms.QLinearGlobalAveragePool", *PIXELS, *RESULT),
    rounded("ms.QLinearAveragePool", *PIXELS, *RESULT, kernel_shape=[2, 2], strides=[2, 2]),
    rounded("ms.QLinearConcat", *RESULT, *PIXELS, *PIXELS, axis=1),
    rounded("ms.QLinearSoftmax", u8(12, 128, 128), *UNSIGNED, 1 / 256, np.uint8(0), opset=13),
    rounded("ms.QLinearWhere", flags(*IMAGE), *PIXELS, *PIXELS, *RESULT),
    Case("ms.NhwcMaxPool", NHWC_PIXELS[0], kernel_shape=[3, 3], strides=[2, 2]),
]

SUBJECTS = {"quantized": CONVERSIONS + LAYERS + OTHERS}
