"""Float layers: matmuls, convolutions, attention and recurrences."""

from typing import Any

import numpy as np
from one_node import Case, Fed, f16, f32, f64, i32, weights

MATMULS = [
    Case("MatMul", f32(128, 768), weights(768, 768)),
    Case("MatMul", f32(1, 768), weights(768, 3072)),
    Case("MatMul", f32(3136, 96), weights(96, 384)),
    Case("MatMul", f32(10000, 30), weights(30, 1)),
    Case("MatMul", f32(12, 128, 64), f32(12, 64, 128)),
    Case("MatMul", f32(192, 49, 32), f32(192, 32, 49)),
    Case("MatMul", f32(12, 1, 64), f32(12, 64, 512)),
    Case("MatMul", f32(5000, 4, 4), f32(5000, 4, 1)),
    Case("MatMul", weights(256, 256), f32(256, 400)),
    Case("MatMul", f64(256, 256), f64(256, 256)),
    Case("MatMul", i32(128, 128), i32(128, 128)),
    Case("MatMul", f16(128, 384), f16(384, 384).within(-0.05, 0.05).weight()),
    Case("Gemm", f32(1, 2048), weights(1000, 2048), weights(1000), transB=1),
    Case("Gemm", f32(256, 64), f32(256, 256), transA=1, alpha=0.5),
    Case("ms.FusedGemm", f32(64, 512), weights(512, 512), weights(512), activation="Relu"),
    *(
        Case(op, f32(12, 128, 64), f32(12, 128, 64), transB=1, alpha=0.125)
        for op in ("ms.FusedMatMul", "ms.TransposeMatMul")
    ),
    Case("Einsum", f32(1, 12, 128, 64), f32(1, 12, 128, 64), equation="bhid,bhjd->bhij"),
    Case("Einsum", f32(1, 100, 256), f32(1, 256, 32, 32), equation="bqc,bchw->bqhw"),
    Case("Einsum", f32(512), f32(64), equation="i,j->ij"),
    Case("Einsum", f32(512, 384), f32(512, 384), equation="nd,nd->n"),
    Case("Det", f32(2000, 3, 3)),
]


def conv(op: str, x: tuple[int, ...], w: tuple[int, ...], stride: int = 1, **more: Any) -> Case:
    """With the padding that keeps the size, or scales it by the stride."""
    rank = len(x) - 2
    pad = (w[-1] - (stride if op == "ConvTranspose" else 1)) // 2
    return Case(op, f32(*x), weights(*w), strides=[stride] * rank, pads=[pad] * 2 * rank, **more)


CONVOLUTIONS = [
    conv("Conv", (1, 3, 224, 224), (64, 3, 7, 7), 2),
    conv("Conv", (1, 64, 56, 56), (64, 64, 3, 3)),
    conv("Conv", (1, 256, 28, 28), (64, 256, 1, 1)),
    conv("Conv", (1, 144, 56, 56), (144, 1, 3, 3), group=144),
    conv("Conv", (1, 96, 56, 56), (96, 1, 7, 7), group=96),
    conv("Conv", (1, 128, 28, 28), (128, 4, 3, 3), group=32),
    conv("Conv", (1, 32, 128, 128), (1, 32, 3, 3)),
    conv("Conv", (1, 1, 256, 256), (1, 1, 5, 5)),
    conv("Conv", (1, 16, 4, 8400), (1, 16, 1, 1)),
    conv("Conv", (1, 64, 32, 32), (64, 64, 3, 3), dilations=[2, 2]),
    conv("Conv", (1, 128, 1000), (128, 128, 7)),
    conv("Conv", (1, 256, 500), (256, 1, 31), group=256),
    conv("Conv", (1, 1, 16000), (512, 1, 10), 5),
    conv("Conv", (1, 16, 16, 32, 32), (16, 16, 3, 3, 3)),
    conv("ms.FusedConv", (1, 64, 28, 28), (64, 64, 3, 3), activation="Relu"),
    conv("ConvTranspose", (1, 128, 32, 32), (128, 64, 2, 2), 2),
    conv("ConvTranspose", (1, 64, 32, 32), (64, 3, 4, 4), 2),
    conv("ConvTranspose", (1, 256, 100), (256, 128, 16), 8),
    conv("ConvTranspose", (1, 64, 32, 32), (64, 1, 4, 4), 2, group=64),
    Case("DeformConv", f32(1, 64, 28, 28), weights(64, 64, 3, 3), f32(1, 18, 28, 28), pads=[1] * 4),
]

TOKENS = f32(1, 128, 768)
POSITIONS = Fed(np.arange(128)[None])
ANGLES = f32(512, 32).weight()
PAST = f32(1, 4, 511, 64)

ATTENTION = [
    Case("Attention", *[f32(1, 12, 128, 64)] * 3),
    Case("Attention", *[f32(1, 8, 512, 64)] * 3, is_causal=1),
    Case("Attention", f32(1, 16, 1, 64), PAST, PAST),
    Case("ms.Attention", TOKENS, weights(768, 2304), weights(2304), num_heads=12),
    Case("ms.MultiHeadAttention", *[TOKENS] * 3, num_heads=12),
    Case(
        "ms.GroupQueryAttention",
        f32(1, 1, 1024),
        *[f32(1, 1, 256)] * 2,
        PAST,
        PAST,
        Fed(np.array([511], np.int32)),
        Fed(np.array(512, np.int32)),
        outputs=3,
        num_heads=16,
        kv_num_heads=4,
    ),
    Case("RotaryEmbedding", f32(1, 12, 128, 64), ANGLES, ANGLES, POSITIONS),
    Case("RotaryEmbedding", f32(1, 12, 128, 64), ANGLES, ANGLES, POSITIONS, interleaved=1),
    Case("ms.RotaryEmbedding", TOKENS, POSITIONS, ANGLES, ANGLES),
    Case(
        "ms.EmbedLayerNormalization",
        i32(1, 128).within(0, 4000),
        i32(1, 128).within(0, 2),
        *(weights(rows, 384) for rows in (4000, 512, 2)),
        weights(384),
        weights(384),
        outputs=2,
    ),
]


def recurrence(op: str, gates: int, batch: int, units: int, ways: int = 1, **more: Any) -> Case:
    matrices = weights(ways, gates * units, 128), weights(ways, gates * units, units)
    direction = "bidirectional" if ways == 2 else "forward"
    inputs = f32(100, batch, 128), *matrices, weights(ways, 2 * gates * units)
    return Case(op, *inputs, hidden_size=units, direction=direction, **more)


RECURRENCES = [
    recurrence("LSTM", 4, 1, 256),
    recurrence("LSTM", 4, 8, 64, ways=2),
    recurrence("GRU", 3, 1, 256),
    recurrence("GRU", 3, 8, 128, linear_before_reset=1),
    recurrence("RNN", 1, 1, 128),
    Case("LSTM", f32(1, 1, 128), *[weights(1, 512, 128)] * 2, hidden_size=128),
    Case(
        "LSTM",
        f32(50, 8, 128),
        *[weights(1, 512, 128)] * 2,
        None,
        i32(8).within(25, 51),
        hidden_size=128,
    ),
]

SUBJECTS = {
    "matmuls": MATMULS,
    "convolutions": CONVOLUTIONS,
    "attention": ATTENTION,
    "recurrences": RECURRENCES,
}
