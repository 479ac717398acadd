"""Ops that move, select or make elements, and compute little."""

import math

import numpy as np
from one_node import Case, Fed, f16, f32, flags, i32, i64, u8, weights
from onnx import parser

PERMUTES = [
    Case("Transpose", f32(1, 3, 640, 640), perm=[0, 2, 3, 1]),
    Case("Transpose", f32(1, 640, 640, 3), perm=[0, 3, 1, 2]),
    Case("Transpose", u8(1, 640, 640, 3), perm=[0, 3, 1, 2]),
    Case("Transpose", u8(1, 3, 640, 640), perm=[0, 2, 3, 1]),
    *(Case("Transpose", x(1, 96, 56, 56), perm=[0, 2, 3, 1]) for x in (f32, f16, u8, i64)),
    Case("Transpose", f32(1, 56, 56, 96), perm=[0, 3, 1, 2]),
    Case("Transpose", f32(1, 768, 7, 7), perm=[0, 2, 3, 1]),
    Case("Transpose", f32(1024, 1024), perm=[1, 0]),
    Case("Transpose", f32(1, 84, 8400), perm=[0, 2, 1]),
    Case("Transpose", f32(1, 4, 16, 8400), perm=[0, 2, 1, 3]),
    Case("Transpose", f32(1, 128, 12, 64), perm=[0, 2, 1, 3]),
    Case("Transpose", f32(1, 128, 12, 64), perm=[0, 2, 3, 1]),
    Case("Transpose", f32(1, 2, 58, 28, 28), perm=[0, 2, 1, 3, 4]),
    Case("Transpose", f32(1, 28, 28, 2, 58), perm=[0, 1, 2, 4, 3]),
    Case("Transpose", f32(1, 8, 7, 8, 7, 96), perm=[0, 1, 3, 2, 4, 5]),
    Case("Transpose", f32(64, 49, 3, 3, 32), perm=[2, 0, 3, 1, 4]),
    Case("Transpose", f32(1, 3, 14, 16, 14, 16), perm=[0, 2, 4, 3, 5, 1]),
    Case("DepthToSpace", f32(1, 64, 64, 64), blocksize=2, mode="CRD"),
    Case("DepthToSpace", f32(1, 48, 128, 128), blocksize=4),
    Case("DepthToSpace", f32(1, 9, 224, 224), blocksize=3, mode="CRD"),
    Case("SpaceToDepth", f32(1, 3, 640, 640), blocksize=2),
]

COPIES = [
    Case("Concat", *[f32(1, 64, 80, 80)] * 2, axis=1),
    Case("Concat", *[f32(1, 80, 80, 16)] * 3, axis=3),
    Case("Concat", *[f32(1, 32, 14, 14)] * 16, axis=1),
    Case("Concat", *[f32(1, 8400, 1)] * 4, axis=2),
    Case("Concat", f32(1, 144, 6400), f32(1, 144, 1600), f32(1, 144, 400), axis=2),
    Case("Concat", f32(1, 12, 511, 64), f32(1, 12, 1, 64), axis=2),
    Case("Concat", *[f32(1, 32, 128, 32)] * 2, axis=3),
    Case("Concat", *[u8(1, 80, 80, 32)] * 2, axis=3),
    Case("Split", f32(1, 128, 2304), outputs=3, axis=2, num_outputs=3),
    Case("Split", f32(1, 64, 80, 80), [32, 32], outputs=2, axis=1),
    Case("Split", f32(1, 25200, 85), [2, 2, 81], outputs=3, axis=2),
    Case("Slice", f32(1, 32, 128, 64), [32], [64], [3]),
    Case("Slice", f32(1, 3, 640, 640), [0, 1], [640, 640], [2, 3], [2, 2]),
    Case("Slice", f32(1, 25200, 85), [0], [4], [2]),
    Case("Slice", f32(1, 64, 80, 80), [1, 1], [-1, -1], [2, 3]),
    Case("Slice", f32(128, 2048), [-1], [-9999], [1], [-1]),
    Case("Slice", u8(480, 640, 3), [-1], [-9], [2], [-1]),
    *(
        Case("Pad", f32(1, 64, 56, 56), [0, 0, 1, 1] * 2, mode=mode)
        for mode in ("constant", "reflect", "edge", "wrap")
    ),
    Case("Pad", f32(1, 56, 56, 96), [0, 0, 0, 0, 0, 7, 7, 0]),
    Case("Pad", f32(1, 512, 7, 7), [0, 0, 1, 1] * 2),
    Case("Pad", f32(1, 576), [0, 0, 0, 64], mode="reflect"),
    Case("Expand", f32(1, 8, 1, 256, 128), [1, 8, 4, 256, 128]),
    Case("Expand", f32(1, 8400, 1), [1, 8400, 80]),
    Case("Expand", i64(1, 1, 1, 512), [1, 1, 512, 512]),
    Case("Tile", f32(1, 300, 4), [1, 1, 80]),
    Case("Tile", f32(1, 100, 256), [8, 1, 1]),
    Case("Identity", f32(1, 128, 768)),
    Case("Reshape", f32(1, 128, 768), [1, 128, 12, 64]),
    Case("Flatten", f32(8, 512, 7, 7)),
    Case("Squeeze", f32(1, 128, 768), [0]),
    Case("Unsqueeze", f32(128, 768), [0]),
    Case("Shape", f32(1, 128, 768)),
    Case("Size", f32(1, 128, 768)),
    Case("ConstantOfShape", Fed(np.array([1, 512, 512]))),
    Case("EyeLike", f32(512, 512)),
    Case("Range", 0, Fed(np.array(4096)), 1),
    Case("ReverseSequence", f32(100, 8, 256), i64(8).within(50, 100)),
    Case("Col2Im", f32(1, 288, 784), [28, 28], [3, 3], pads=[1] * 4),
]

INDEXING = [
    Case("Gather", weights(8000, 384), i64(1, 128).within(0, 8000)),
    Case("Gather", f32(169, 12), i64(2401).within(0, 169)),
    Case("Gather", f32(1, 8400, 84), 4, axis=2),
    Case("Gather", f32(128, 1024), i64(512).within(0, 1024), axis=1),
    Case("Gather", f32(3, 12, 197, 64), 1),
    Case("Gather", f32(50000), i64(100000).within(0, 50000)),
    Case("GatherElements", f32(12, 128, 512), i64(12, 128, 128).within(0, 512), axis=2),
    Case("GatherElements", f32(1, 8400, 80), i64(1, 300, 80).within(0, 8400), axis=1),
    Case("GatherND", f32(64, 64, 256), i64(1000, 2).within(0, 64)),
    Case("ScatterND", f32(2048, 256), i64(256, 1).within(0, 2048).distinct(), f32(256, 256)),
    Case("ScatterND", f32(200000), i64(50000, 1).within(0, 200000).distinct(), f32(50000)),
    Case(
        "ScatterElements",
        f32(1, 32000),
        i64(1, 512).within(0, 32000).distinct(),
        f32(1, 512),
        axis=1,
    ),
    Case(
        "ScatterElements",
        f32(2708, 64),
        i64(10000, 64).within(0, 2708),
        f32(10000, 64),
        reduction="add",
    ),
    Case("Scatter", f32(100000), i64(20000).within(0, 100000).distinct(), f32(20000), version=10),
    Case("TensorScatter", f32(1, 8, 512, 64), f32(1, 8, 1, 64), Fed(np.array([77])), version=24),
    Case("OneHot", i64(512).within(0, 1000), 1000, [0.0, 1.0]),
    Case("Compress", f32(8400, 84), flags(8400), axis=0),
    Case("Compress", f32(100000), flags(100000)),
    Case("NonZero", flags(512, 512)),
    Case("NonZero", f32(100000)),
    Case("TopK", f32(1, 128000), [50], outputs=2),
    Case("TopK", f32(1, 24000), [300], outputs=2),
    Case("TopK", f32(1, 20000), [5000], outputs=2),
    Case("TopK", f32(64, 1000), [5], outputs=2),
    Case("TopK", f32(512, 64), [2], outputs=2),
    Case("TopK", f32(8, 32000), [1], outputs=2),
    Case("TopK", f32(256, 1024), [20], outputs=2, largest=0),
    Case("TopK", f32(1, 80, 4096), [3], outputs=2, axis=1),
    Case("Unique", i64(20000).within(0, 2000), outputs=4),
]

RANDOM = [
    *(
        Case(f"Random{kind}", shape=[4, 64, 64], version=21, tolerance=math.inf)
        for kind in ("Normal", "Uniform")
    ),
    *(
        Case(f"Random{kind}Like", f32(192, 500), version=21, tolerance=math.inf)
        for kind in ("Normal", "Uniform")
    ),
    Case("Multinomial", f32(1, 32000), version=21, tolerance=math.inf),
]

LOOP_BODY = parser.parse_graph("""body (int64 step, bool goes, float[256] state)
    => (bool continues, float[256] next) { continues = Identity(goes) next = Tanh(state) }""")
SCAN_BODY = parser.parse_graph("""body (float[256] state, float[256] row)
    => (float[256] next, float[256] kept) { next = Add(state, row) kept = Tanh(next) }""")
CHOICE = parser.parse_graph("choice () => (float[2] y) { y = Constant<value_floats=[1., 2.]>() }")
ROWS = f32(32, 256).sequence(16)

CONTROL = [
    Case("If", flags(), then_branch=CHOICE, else_branch=CHOICE),
    Case("Loop", Fed(np.array(100)), np.True_, f32(256), body=LOOP_BODY),
    Case("Scan", f32(256), f32(100, 256), outputs=2, body=SCAN_BODY, num_scan_inputs=1),
    Case("SequenceConstruct", *[f32(32, 256)] * 4),
    Case("SequenceEmpty"),
    Case("SequenceAt", ROWS, 3),
    Case("SequenceErase", ROWS, 3),
    Case("SequenceInsert", ROWS, f32(32, 256)),
    Case("SequenceLength", ROWS),
    Case("ConcatFromSequence", ROWS, axis=0, new_axis=1),
    Case("SplitToSequence", f32(16, 32, 256)),
    Case("Optional", f32(32, 256)),
    Case("OptionalGetElement", f32(32, 256)),
    Case("OptionalHasElement", i32(32, 256)),
]

SUBJECTS = {
    "permutes": PERMUTES,
    "copies": COPIES,
    "indexing": INDEXING,
    "random": RANDOM,
    "control": CONTROL,
}
