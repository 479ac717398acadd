"""Elementwise ops and casts, mostly on a transformer's activations or a feature map."""

import math

import numpy as np
from one_node import Case, f16, f32, f64, flags, i8, i32, i64, u8, weights
from onnx import TensorProto

TOKENS = (1, 128, 3072)
IMAGE = (1, 64, 56, 56)
SCORES = (1, 12, 128, 128)

ANYWHERE = """Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf
    IsNaN LeakyRelu Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus
    Softsign Tan Tanh ThresholdedRelu ms.Gelu ms.FastGelu ms.QuickGelu"""
ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Max", "Min")
COMPARISONS = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")

UNARY = [
    *(Case(op, f32(*TOKENS)) for op in ANYWHERE.split()),
    *(Case(op, f32(*TOKENS).within(-0.99, 0.99)) for op in ("Acos", "Asin", "Atanh")),
    *(Case(op, f32(*TOKENS).within(1, 9)) for op in ("Acosh", "Log", "Sqrt")),
    *(Case(op, f16(*TOKENS)) for op in ("Relu", "Sigmoid", "Tanh")),
    *(Case(op, f64(*TOKENS)) for op in ("Exp", "Tanh", "Abs")),
    *(Case(op, i64(*TOKENS)) for op in ("Abs", "Neg", "Sign")),
    Case("Gelu", f32(*TOKENS), approximate="tanh"),
    Case("Clip", f32(*IMAGE), 0.0, 6.0),
    Case("Clip", i64(*IMAGE), 0, 50),
    Case("Not", flags(*SCORES)),
    Case("BitwiseNot", i32(*TOKENS)),
    Case("Dropout", f32(*TOKENS)),
    Case("Trilu", f32(1, 512, 512)),
    Case("Trilu", flags(1, 1024, 1024), 1, upper=0),
]

BINARY = [
    *(Case(op, f32(*TOKENS), f32(*TOKENS)) for op in (*ARITHMETIC, *COMPARISONS, "Sum", "Mean")),
    *(Case(op, i64(*TOKENS), i64(*TOKENS).within(1, 99)) for op in (*ARITHMETIC, "Mod", "Equal")),
    *(Case(op, f16(*TOKENS), f16(*TOKENS)) for op in ("Add", "Mul")),
    *(Case(op, flags(*SCORES), flags(*SCORES)) for op in ("And", "Or", "Xor")),
    *(Case(f"Bitwise{op}", i32(*TOKENS), i32(*TOKENS)) for op in ("And", "Or", "Xor")),
    *(Case("Pow", f32(*TOKENS).within(0.1, 4), power) for power in (2.0, 3.0, 0.5, 1.7)),
    Case("Pow", f32(*TOKENS).within(0.1, 4), f32(*TOKENS)),
    Case("Mod", f32(*TOKENS), f32(*TOKENS).within(1, 2), fmod=1),
    Case("BitShift", u8(*TOKENS), np.uint8(4), direction="RIGHT"),
    Case("Add", f32(*TOKENS), weights(3072)),
    Case("Add", f32(*SCORES), f32(1, 1, 1, 128)),
    Case("Mul", f32(*IMAGE), f32(1, 64, 1, 1)),
    Case("Mul", f32(*TOKENS), 0.125),
    Case("Sub", f32(1, 224, 224, 3), weights(3)),
    Case("Sub", f32(1000, 1, 4), f32(1, 100, 4)),
    Case("Div", f32(*TOKENS), f32(1, 128, 1)),
    Case("Greater", f32(*TOKENS), 0.5),
    Case("And", flags(1, 1, 512, 512), flags(1, 1, 1, 512)),
    Case("PRelu", f32(*IMAGE), weights(64, 1, 1)),
    Case("Sum", f32(*IMAGE), f32(*IMAGE), f32(*IMAGE)),
    Case("Where", flags(*SCORES), f32(*SCORES), f32(*SCORES)),
    Case("Where", flags(1, 1, 128, 128), f32(*SCORES), -math.inf),
    Case("Where", flags(*SCORES), i64(*SCORES), 0),
    Case("ms.BiasGelu", f32(*TOKENS), weights(3072)),
]

CASTS = [
    *(
        Case("Cast", source(*TOKENS), to=TensorProto.FLOAT)
        for source in (u8, i8, i32, i64, f16, f64, flags)
    ),
    *(
        Case("Cast", f32(*TOKENS).within(0, 100), to=getattr(TensorProto, target))
        for target in ("UINT8", "INT32", "INT64", "FLOAT16", "DOUBLE", "BOOL")
    ),
    Case("Cast", i64(*TOKENS), to=TensorProto.INT32),
    Case("Cast", i64(*TOKENS), to=TensorProto.BOOL),
    Case("Cast", i32(*TOKENS), to=TensorProto.INT64),
    Case("Cast", flags(*TOKENS), to=TensorProto.INT64),
    Case("BitCast", f32(*TOKENS), to=TensorProto.INT32, version=26),
]

SUBJECTS = {"unary": UNARY, "binary": BINARY, "casts": CASTS}
