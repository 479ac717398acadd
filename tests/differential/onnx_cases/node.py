"""Builds the case of one op, in an opset and with dtypes that its schema allows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import onnx
from comparing import Value
from drawing import FLOATS, SIGNED, UNSIGNED, Draw
from onnx import helper
from onnxruntime.capi import _pybind_state as onnxruntime_internals

from .model import OnnxCase, attributes_of

MICROSOFT, ML = "com.microsoft::", "ai.onnx.ml::"
OPSETS = {"": range(7, 28), "ai.onnx.ml": range(1, 6), "com.microsoft": range(1, 2)}
NUMPY_DTYPES = (*FLOATS, *SIGNED, *UNSIGNED, "bool", "object")

GENERATORS: dict[str, Callable[[Draw], OnnxCase]] = {}

_SCHEMAS, _KERNELS = defaultdict(list), defaultdict(list)
for _schema in onnxruntime_internals.get_all_operator_schema():
    _SCHEMAS[_schema.domain, _schema.name].append(_schema)
for _kernel in onnxruntime_internals.get_all_opkernel_def():
    if _kernel.provider == "CPUExecutionProvider":
        _KERNELS[_kernel.domain, _kernel.op_name].append(_kernel)


def dtype_named(type_string: str) -> str:
    name = type_string.removeprefix("seq(").removeprefix("tensor(").rstrip(")")
    return {"float": "float32", "double": "float64", "string": "object"}.get(name, name)


def int64(values) -> np.ndarray:
    return np.array(values, np.int64)


class Node:
    def __init__(self, key: str, draw: Draw, since: int) -> None:
        self.key, self.draw = key, draw
        self.domain, _, self.op = key.rpartition("::")
        schemas = sorted(_SCHEMAS[self.domain, self.op], key=lambda schema: schema.since_version)
        in_force = {
            opset: earlier[-1]
            for opset in OPSETS[self.domain]
            if (earlier := [schema for schema in schemas if schema.since_version <= opset])
            and not earlier[-1].deprecated
            and opset >= since
        }
        version = draw.choice(sorted({schema.since_version for schema in in_force.values()}))
        self.opset = draw.choice(k for k, s in in_force.items() if s.since_version == version)
        self.schema = in_force[self.opset]

    def has(self, attribute: str) -> bool:
        return attribute in self.schema.attributes

    def dtypes(self, parameter: str = "T") -> list[str]:
        """Of those that the schema allows, the ones that ONNX Runtime has kernels for, if any."""
        constraint = next(c for c in self.schema.type_constraints if c.type_param_str == parameter)
        allowed = set(map(dtype_named, constraint.allowed_type_strs))
        implemented = {
            dtype_named(name)
            for kernel in _KERNELS[self.domain, self.op]
            if kernel.version_range[0] <= self.opset <= kernel.version_range[1]
            for name in kernel.type_constraints.get(parameter, [])
        }
        if "float32" in implemented:
            implemented.add("float16")
        return sorted(allowed & implemented or allowed)

    def dtype(self, parameter: str = "T", among: Sequence[str] = NUMPY_DTYPES) -> str:
        options = [dtype for dtype in self.dtypes(parameter) if dtype in among]
        is_usual = "float32" in options and self.draw.chance(0.4)
        return "float32" if is_usual else self.draw.choice(options)

    def tensor(self, lowest_rank: int = 0, highest_rank: int = 4, parameter: str = "T"):
        return self.draw.values(self.draw.shape(lowest_rank, highest_rank), self.dtype(parameter))

    def flag(self) -> int | None:
        """0, 1 or the default."""
        return self.draw.choice([None, 0, 1, 1])

    def real(self, low: float = 0.1, high: float = 2) -> float | None:
        """A number or the default."""
        return self.draw.maybe(self.draw.number(low, high), 0.7)

    def case(self, *inputs: Value, outputs: int = 1, **attributes) -> OnnxCase:
        """Leaves out what is None, and the attributes, inputs and outputs that the opset lacks."""
        given = list(inputs[: self.schema.max_input])
        while given and given[-1] is None:
            given.pop()
        names = ["" if value is None else f"x{index}" for index, value in enumerate(given)]
        fetch = [f"y{index}" for index in range(min(outputs, self.schema.max_output))]
        node = helper.make_node(self.op, names, fetch, domain=self.domain)
        node.attribute.extend(attributes_of({k: v for k, v in attributes.items() if self.has(k)}))
        fed, fixed = {}, {}
        for name, value in zip(names, given, strict=True):
            if name:
                is_feedable = isinstance(value, list) or value.dtype.name in NUMPY_DTYPES
                (fed if is_feedable else fixed)[name] = value
        declared = self.draw.weighted({"sizes": 5, "ranks": 4, "nothing": 1})
        opsets = {"": 21, self.domain: self.opset}
        return OnnxCase(self.key, [node], opsets, fed, fetch, declared, fixed)


def followed_by(case: OnnxCase, op: str, *more_inputs: str, **attributes) -> OnnxCase:
    """The case with its first output passed through another op."""
    result = f"z{len(case.nodes)}"
    case.nodes.append(helper.make_node(op, [case.fetch[0], *more_inputs], [result], **attributes))
    case.fetch[0] = result
    return case


def readable(case: OnnxCase, dtype: str) -> OnnxCase:
    """ONNX Runtime returns only NumPy's own dtypes, so others are widened in the model."""
    return case if dtype in NUMPY_DTYPES else followed_by(case, "Cast", to=onnx.TensorProto.FLOAT)


def draws(ops: str, domain: str = "", since: int = 1):
    """Registers a generator for these ops."""

    def register(generator: Callable[[Node], OnnxCase]):
        def generate(key: str, draw: Draw) -> OnnxCase:
            return generator(Node(key, draw, since))

        for op in ops.split():
            GENERATORS[domain + op] = partial(generate, domain + op)
        return generator

    return register
