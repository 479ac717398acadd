"""The notation of the tables of cases, and the one-node model that a case stands for."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

Array = npt.NDArray[Any]

DOMAINS = {"": "", "ms": "com.microsoft", "ml": "ai.onnx.ml"}
VERSIONS = {"": 23, "ms": 1, "ml": 3}


@dataclass(frozen=True)
class Noise:
    """An input of uniform random numbers from `low` up to `high`, which is fed in each run."""

    dtype: str
    shape: tuple[int, ...]
    low: float
    high: float
    is_weight: bool = False
    is_distinct: bool = False
    sequence_length: int | None = None

    def within(self, low: float, high: float) -> Self:
        return replace(self, low=low, high=high)

    def weight(self) -> Self:
        """Stored in the model instead."""
        return replace(self, is_weight=True)

    def distinct(self) -> Self:
        """Integers of which no two are equal."""
        return replace(self, is_distinct=True)

    def sequence(self, length: int) -> Self:
        return replace(self, sequence_length=length)

    def draw(self, random: np.random.Generator) -> Array:
        if self.is_distinct:
            return random.choice(int(self.high), self.shape, replace=False).astype(self.dtype)
        if self.dtype.startswith("float"):
            shares = random.random(self.shape, np.float32)
            return np.asarray(self.low + (self.high - self.low) * shares, self.dtype)
        numbers = random.integers(int(self.low), int(self.high), self.shape)
        if self.dtype == "str":
            return np.char.add("word ", numbers.astype(str)).astype(object)
        return np.asarray(numbers, self.dtype)

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


def _noise(dtype: str, low: float, high: float, *shape: int) -> Noise:
    return Noise(dtype, shape, low, high)


f16 = partial(_noise, "float16", -2, 2)
f32 = partial(_noise, "float32", -2, 2)
f64 = partial(_noise, "float64", -2, 2)
i8 = partial(_noise, "int8", -64, 64)
u8 = partial(_noise, "uint8", 0, 256)
i16 = partial(_noise, "int16", -100, 100)
i32 = partial(_noise, "int32", -100, 100)
i64 = partial(_noise, "int64", -100, 100)
flags = partial(_noise, "bool", 0, 2)
words = partial(_noise, "str", 0, 100)


def weights(*shape: int) -> Noise:
    """Small enough that a layer's results stay near 1."""
    return f32(*shape).within(-0.05, 0.05).weight()


@dataclass(frozen=True)
class Fed:
    """An input with these very values, which is fed in each run."""

    values: Array

    def __str__(self) -> str:
        return f"{self.values.dtype}[{','.join(map(str, self.values.shape))}]"


def _constant(value: object) -> Array:
    array = np.asarray(value)
    is_plain = not isinstance(value, np.ndarray | np.generic)
    return array.astype(np.float32) if is_plain and array.dtype.kind == "f" else array


class Case:
    """`op` has the prefix "ms." or "ml." outside the default domain. An input is Noise, Fed, None
    if it is absent, or else a constant, in which Python's floats are float32. `tolerance` is the
    absolute error that is allowed if not the usual one, and infinite for random results."""

    def __init__(
        self,
        op: str,
        *inputs: object,
        outputs: int = 1,
        version: int | None = None,
        tolerance: float | None = None,
        **attributes: Any,
    ) -> None:
        self.op = op
        self.inputs = inputs
        self.outputs = [f"y{index}" for index in range(outputs)]
        self.version = version
        self.tolerance = tolerance
        self.attributes = attributes

    def __str__(self) -> str:
        inputs = [str(each) for each in self.inputs if each is not None]
        settings = [f"{name}={value}" for name, value in self.attributes.items()]
        brief = [text for text in inputs[:3] + settings if len(text) <= 32 and "\n" not in text]
        return " ".join([self.op, *(text.replace(" ", "") for text in brief)])[:100]

    def build(self) -> tuple[bytes, dict[str, Any]]:
        """The model, and what to feed it."""
        random = np.random.default_rng(0)
        feeds: dict[str, Any] = {}
        constants = []
        names = ["" if each is None else f"x{index}" for index, each in enumerate(self.inputs)]
        for name, each in zip(names, self.inputs, strict=True):
            if isinstance(each, Fed):
                feeds[name] = each.values
            elif isinstance(each, Noise) and each.sequence_length is not None:
                feeds[name] = [each.draw(random) for _ in range(each.sequence_length)]
            elif isinstance(each, Noise) and not each.is_weight:
                feeds[name] = each.draw(random)
            elif each is not None:
                values = each.draw(random) if isinstance(each, Noise) else _constant(each)
                constants.append(numpy_helper.from_array(values, name))
        prefix, _, op = self.op.rpartition(".")
        node = helper.make_node(op, names, self.outputs, domain=DOMAINS[prefix], **self.attributes)
        inputs = [_declaration(name, value) for name, value in feeds.items()]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        versions = {"": VERSIONS[""], DOMAINS[prefix]: self.version or VERSIONS[prefix]}
        model = helper.make_model(
            helper.make_graph([node], op, inputs, outputs, constants),
            opset_imports=[helper.make_opsetid(*entry) for entry in versions.items()],
            ir_version=11,
        )
        return model.SerializeToString(), feeds


def _declaration(name: str, value: Array | list[Array]) -> onnx.ValueInfoProto:
    if isinstance(value, list):
        dtype = helper.np_dtype_to_tensor_dtype(value[0].dtype)
        return helper.make_tensor_sequence_value_info(name, dtype, value[0].shape)
    dtype = helper.np_dtype_to_tensor_dtype(value.dtype)
    return helper.make_tensor_value_info(name, dtype, value.shape)
