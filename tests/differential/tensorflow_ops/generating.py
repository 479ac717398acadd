"""The table of generators, and the choices that they share."""

from collections.abc import Callable
from functools import cache

import numpy as np
import tensorflow as tf
from drawing import Draw, Shape
from tensorflow.python.framework import kernels, op_def_registry

from .graphs import Call, Graph
from .mistakes import make_a_mistake

# How often each dtype is drawn, among those that an op has kernels for.
DTYPES = {"float32": 14, "float64": 4, "float16": 2, "bfloat16": 1, "int32": 5, "int64": 3}
DTYPES |= dict.fromkeys(["int8", "int16", "uint8", "uint16", "uint32", "uint64", "complex64"], 1)
DTYPES |= {"bool": 2, "object": 1}

GENERATORS: dict[str, Callable[[Draw], Graph]] = {}


def draws(ops: str, is_checked: bool = True):
    """Registers `generate(draw, op) -> Call` for each of the ops. If TensorFlow's kernels do not
    check their input, all cases are valid: others would write out of bounds."""

    def register(generate: Callable[[Draw, str], Call]):
        def case(draw: Draw, op: str) -> Graph:
            last = generate(draw, op)
            mistake = make_a_mistake(draw, last) if is_checked and draw.chance(0.25) else ""
            declares = draw.choice(["sizes", "sizes", "rank", "rank", "nothing"])
            return Graph(op, last, declares, draw.chance(), mistake)

        for op in ops.split():
            GENERATORS[op] = lambda draw, op=op: case(draw, op)
        return generate

    return register


@cache
def kernel_dtypes(op: str, attribute: str) -> dict[str, int]:
    declared = next(a for a in op_def_registry.get(op).attr if a.name == attribute)
    codes = set(declared.allowed_values.list.type) or set(range(256))
    constrained = {
        code
        for kernel in kernels.get_registered_kernels_for_op(op).kernel
        for constraint in kernel.constraint
        if kernel.device_type == "CPU" and constraint.name == attribute
        for code in constraint.allowed_values.list.type
    }
    codes &= constrained or codes
    return {
        name: weight
        for name, weight in DTYPES.items()
        if tf.as_dtype(np.dtype(name)).as_datatype_enum in codes
    }


def dtype_for(draw: Draw, op: str, attribute: str = "T") -> np.dtype:
    """One for which TensorFlow has a kernel on the CPU."""
    return np.dtype(draw.weighted(kernel_dtypes(op, attribute)))


def tensor_for(draw: Draw, op: str, shape: Shape, attribute: str = "T") -> np.ndarray:
    return draw.values(shape, dtype_for(draw, op, attribute))


def index_dtype(draw: Draw) -> str:
    return draw.choice(["int32", "int64"])


def int32(values) -> np.ndarray:
    return np.array(values, np.int32)


def float32(values) -> np.ndarray:
    return np.array(values, np.float32)


def integers(draw: Draw, values) -> np.ndarray:
    return np.array(values, index_dtype(draw))


def flag(draw: Draw) -> bool | None:
    """None leaves the attribute out."""
    return draw.choice([True, True, False, None])
