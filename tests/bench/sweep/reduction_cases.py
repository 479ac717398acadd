"""Reductions, normalisations, pooling, resampling and spectra."""

from typing import Any

import numpy as np
from one_node import Case, Fed, f16, f32, f64, flags, i32, i64, u8, weights

TOKENS = (1, 128, 768)
IMAGE = (1, 64, 56, 56)
KINDS = ("L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Sum", "SumSquare")

REDUCTIONS = [
    *(Case(f"Reduce{kind}", f32(4, 128, 768), [axis]) for kind in KINDS for axis in (2, 1)),
    *(Case(f"Reduce{kind}", f32(*TOKENS).within(0.9, 1.1), [2]) for kind in ("LogSum", "Prod")),
    *(Case(f"Reduce{kind}", f32(8, 64, 28, 28), [0, 2, 3]) for kind in ("Mean", "Max", "L2")),
    Case("ReduceMean", f32(1, 56, 56, 96), [1, 2]),
    Case("ReduceMean", f32(*IMAGE), [1]),
    Case("ReduceMean", f32(1, 3136, 32, 4), [1, 3]),
    Case("ReduceMean", f16(*TOKENS), [2]),
    Case("ReduceSum", f32(*IMAGE)),
    Case("ReduceSum", f32(100000, 4), [1]),
    Case("ReduceSum", f32(100000, 4), [0]),
    Case("ReduceSum", f32(300, 8, 32, 12), [3]),
    Case("ReduceSum", i64(64, 512), [1]),
    Case("ReduceSum", f64(*TOKENS), [2]),
    Case("ReduceMax", f32(1, 8400, 80), [2]),
    Case("ReduceMax", f32(1, 80, 8400), [1]),
    Case("ReduceMax", u8(*IMAGE), [2, 3]),
    Case("ReduceMax", flags(512, 512), [1]),
    Case("ArgMax", f32(1, 128000), axis=1),
    Case("ArgMax", f32(1, 21, 256, 256), axis=1),
    Case("ArgMax", f32(8400, 80), axis=1),
    Case("ArgMax", f32(10000, 3), axis=1),
    Case("ArgMax", i32(64, 77), axis=1),
    Case("ArgMax", f32(80, 6625), axis=1, select_last_index=1),
    Case("ArgMin", f32(256, 1024), axis=1),
    Case("CumSum", f32(*TOKENS), 1),
    Case("CumSum", f32(*TOKENS), 2),
    Case("CumSum", f32(1, 48000, 9), 1, tolerance=0.01),
    Case("CumSum", i64(8, 512), 1),
    Case("CumProd", f32(*TOKENS).within(0.9, 1.1), 2, version=26),
]

SOFTMAXES = [
    *(
        Case(op, f32(*shape), axis=axis)
        for op in ("Softmax", "LogSoftmax")
        for shape, axis in [
            ((1, 12, 128, 128), 3),
            ((1, 32000), 1),
            ((16, 32000), 1),
            ((1, 16, 4, 8400), 1),
            ((1, 21, 128, 128), 1),
            ((8400, 4, 16), 2),
            ((20000, 2), 1),
        ]
    ),
    Case("Softmax", f32(64, 3, 49, 49)),
    Case("Softmax", f32(1, 4096, 8), axis=1),
    Case("Softmax", f16(1, 12, 128, 128)),
    Case("Softmax", f64(1000, 100)),
    Case("Hardmax", f32(128, 1000)),
]

NORMS = [
    *(
        Case("LayerNormalization", f32(*shape), weights(shape[-1]), weights(shape[-1]))
        for shape in (TOKENS, (1, 3136, 96), (16384, 32), (1, 4096))
    ),
    Case("LayerNormalization", f16(*TOKENS), f16(768).weight(), f16(768).weight()),
    Case("RMSNormalization", f32(1, 128, 2048), weights(2048)),
    Case("RMSNormalization", f32(1, 128, 16, 128), weights(128)),
    Case("SimplifiedLayerNormalization", f32(1, 1, 4096), weights(4096)),
    Case("ms.SkipLayerNormalization", f32(*TOKENS), f32(*TOKENS), *[weights(768)] * 3),
    Case("ms.SkipSimplifiedLayerNormalization", f32(*TOKENS), f32(*TOKENS), weights(768)),
    Case("InstanceNormalization", f32(*IMAGE), weights(64), weights(64)),
    Case("InstanceNormalization", f32(1, 512, 200), weights(512), weights(512)),
    Case("GroupNormalization", f32(1, 320, 32, 32), weights(320), weights(320), num_groups=32),
    *(
        Case("BatchNormalization", x, *[weights(256)] * 3, weights(256).within(0.5, 2))
        for x in (f32(1, 256, 28, 28), f32(8, 256, 7, 7), f32(512, 256))
    ),
    Case("LpNormalization", f32(512, 384)),
    Case("LpNormalization", f32(*IMAGE), axis=1, p=1),
    Case("MeanVarianceNormalization", f32(*IMAGE)),
    Case("LRN", f32(1, 96, 54, 54), size=5),
]


def window(size: int, stride: int, pad: int = 0, rank: int = 2) -> dict[str, Any]:
    return {"kernel_shape": [size] * rank, "strides": [stride] * rank, "pads": [pad] * 2 * rank}


POOLING = [
    *(
        Case(op, f32(*shape), **placement)
        for op in ("MaxPool", "AveragePool")
        for shape, placement in [
            ((1, 64, 112, 112), window(3, 2, 1)),
            ((1, 128, 56, 56), window(2, 2)),
            ((1, 192, 35, 35), window(3, 1, 1)),
            ((1, 256, 20, 20), window(5, 1, 2)),
            ((1, 256, 20, 20), window(13, 1, 6)),
            ((1, 1, 256, 256), window(31, 1, 15)),
            ((1, 3, 224, 224), window(2, 2)),
            ((1, 1024, 7, 7), window(7, 1)),
            ((1, 128, 2000), window(3, 3, rank=1)),
            ((1, 32, 16, 28, 28), window(2, 2, rank=3)),
        ]
    ),
    Case("MaxPool", u8(*IMAGE), **window(3, 2, 1)),
    Case("MaxPool", f32(*IMAGE), outputs=2, **window(2, 2)),
    Case(
        "MaxUnpool",
        f32(1, 64, 28, 28),
        i64(1, 64, 28, 28).within(0, 200704).distinct(),
        **window(2, 2),
    ),
    Case("LpPool", f32(*IMAGE), **window(2, 2)),
    *(
        Case(f"Global{kind}Pool", f32(*shape), version=21)
        for kind in ("Average", "Max", "Lp")
        for shape in ((1, 2048, 7, 7), (1, 96, 56, 56))
    ),
]


def boxes(count: int, side: float) -> np.ndarray[Any, Any]:
    """Corners within a square image."""
    random = np.random.default_rng(1)
    starts = random.uniform(0, 0.7 * side, (count, 2))
    return np.hstack([starts, starts + random.uniform(0.03, 0.3, (count, 2)) * side]).astype("f")


def resize(x: object, *scales: float, **attributes: Any) -> Case:
    return Case("Resize", x, None, [float(scale) for scale in scales], **attributes)


IMAGES = [
    *(
        resize(f32(1, 128, 40, 40), 1, 1, 2, 2, mode=mode)
        for mode in ("nearest", "linear", "cubic")
    ),
    *(resize(f32(1, 40, 40, 128), 1, 2, 2, 1, mode=mode) for mode in ("nearest", "linear")),
    *(resize(f32(1, 24, 20, 20), 1, 1, 8, 8, mode=mode) for mode in ("nearest", "linear")),
    resize(f32(1, 3, 720, 1280), 1, 1, 0.25, 0.25, mode="linear"),
    resize(f32(1, 3, 480, 640), 1, 1, 0.4, 0.4, mode="linear", antialias=1),
    resize(f32(1, 480, 640, 3), 1, 0.5, 0.5, 1, mode="linear"),
    resize(u8(1, 480, 640, 3), 1, 0.5, 0.5, 1, mode="linear", tolerance=1),
    resize(u8(1, 40, 40, 128), 1, 2, 2, 1),
    resize(f32(1, 256, 400), 1, 1, 2),
    Case("Upsample", f32(1, 64, 40, 40), [1.0, 1.0, 2.0, 2.0], version=9),
    *(
        Case("GridSample", f32(8, 32, 40, 40), f32(8, 300, 4, 2).within(-1.1, 1.1), mode=mode)
        for mode in ("linear", "nearest", "cubic")
    ),
    Case(
        "GridSample", f32(1, 3, 256, 256), f32(1, 256, 256, 2).within(-1, 1), padding_mode="border"
    ),
    Case("AffineGrid", f32(1, 2, 3), [1, 3, 256, 256]),
    Case(
        "RoiAlign",
        f32(1, 256, 50, 50),
        Fed(boxes(50, 50)),
        [0] * 50,
        output_height=7,
        output_width=7,
        sampling_ratio=2,
        version=21,
    ),
    Case(
        "MaxRoiPool",
        f32(1, 256, 50, 50),
        Fed(np.pad(boxes(50, 50), [(0, 0), (1, 0)])),
        pooled_shape=[7, 7],
        version=21,
    ),
    Case(
        "NonMaxSuppression",
        Fed(boxes(8400, 640)[None]),
        f32(1, 80, 8400).within(-50, 0.5),
        [100],
        [0.5],
        [0.25],
    ),
    Case("NonMaxSuppression", Fed(boxes(3000, 640)[None]), f32(1, 1, 3000), [1000], [0.7]),
]

SIGNALS = [
    Case("DFT", f32(100, 512, 1), onesided=1),
    Case("DFT", f32(100, 400, 2), tolerance=0.01),
    Case("DFT", f32(64, 1024, 2), inverse=1),
    Case("STFT", f32(1, 16000, 1), 160, weights(400), tolerance=0.001),
    Case("STFT", f32(1, 48000, 1), 256, weights(1024)),
    *(Case(f"{kind}Window", Fed(np.array(1024))) for kind in ("Blackman", "Hamming", "Hann")),
    Case("MelWeightMatrix", Fed(np.array(80)), 512, 16000, 0.0, 8000.0),
]

SUBJECTS = {
    "reductions": REDUCTIONS,
    "softmaxes": SOFTMAXES,
    "norms": NORMS,
    "pooling": POOLING,
    "images": IMAGES,
    "signals": SIGNALS,
}
