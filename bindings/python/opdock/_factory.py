"""Single ops by name. docs/op-factory.md describes the creators and their arguments."""

from collections.abc import Iterable, Sequence
from operator import index
from typing import Any, Self

from . import _native
from ._errors import InvalidArgumentError
from ._native import Tensor
from ._properties import from_property, to_property
from ._tensors import from_tensor, to_destination, to_tensor


def _input(value: Any) -> Tensor | None:
    return None if value is None else to_tensor(value)


def _destination(value: Any) -> Tensor | None:
    return None if value is None else to_destination(value)


def _extras(values: Sequence[Any]) -> list[Tensor | None]:
    if not isinstance(values, list | tuple):
        raise TypeError(f"extra arguments must be a list, not {type(values).__name__}")
    return [to_property(value) for value in values]


def _dimensions(dimensions: int | Iterable[int]) -> list[int]:
    return list(map(index, dimensions if isinstance(dimensions, Iterable) else [dimensions]))


def _number(name: str, value: Any) -> float:
    """An int for any kind of integer, so that it is not rounded."""
    if isinstance(value, float):
        return value
    if isinstance(value, str | bytes):
        raise TypeError(f"the scalar must be a number, not {type(value).__name__}")
    try:
        whole = index(value)
    except TypeError:
        return float(value)
    if -(2**63) <= whole < 2**64:
        return whole
    if float(whole) != whole:
        raise InvalidArgumentError(f"{name}: no dtype holds the scalar {whole} exactly")
    return float(whole)


def _overwriting(x: Any, z: Any) -> tuple[Tensor, Tensor | None, Any]:
    """x, z, and the array that receives the result, for a creator that overwrites x without z."""
    return (to_destination(x), None, x) if z is None else (to_tensor(x), to_destination(z), z)


class Op:
    """An op with its own properties and, usually, arrays. Made by a Factory."""

    def __init__(self, runtime: _native.Runtime, native: _native.Op, z: Any = None) -> None:
        self._runtime = runtime
        self._native = native
        self._z = z

    def __repr__(self) -> str:
        return f"<opdock.Op {self.name!r}>"

    @property
    def name(self) -> str:
        """The registry's own name, even if an alias made it."""
        return self._native.name()

    @property
    def properties(self) -> dict[str, Any]:
        """A copy of those that have a value, in declared order."""
        values = self._native.properties()
        return {
            spec["name"]: from_property(values[spec["name"]], spec["kind"])
            for spec in self._runtime.op(self.name)["properties"]
            if spec["name"] in values
        }

    def set_properties(self, /, **properties: Any) -> Self:
        """Sets some properties and leaves the others alone. None restores the default."""
        tensors = {name: to_property(value) for name, value in properties.items()}
        self._native = self._native.with_properties(tensors)
        return self

    def bind(self, *inputs: Any, z: Any = None, output_count: int = 1) -> Self:
        """Replaces the arrays. None is an input that is left out."""
        tensors = [_input(value) for value in inputs]
        self._native = self._native.with_tensors(tensors, _destination(z), output_count)
        self._z = z
        return self

    def run(self, dimensions: int | Iterable[int] | None = None) -> Any:
        """Returns the result: the array that it was written to, or else a new one.

        `dimensions` are those of a reduction.
        """
        result = self._native.run(None if dimensions is None else _dimensions(dimensions))
        return from_tensor(result) if self._z is None else self._z

    def run_all(self) -> list[Any]:
        """Every output that `bind` asked for, as new arrays."""
        return [from_tensor(result) for result in self._native.run_all()]

    def gradients(self, incoming: Any) -> list[Any]:
        """The gradient for each input, given that for the result; None for one that is no float."""
        gradients = self._native.gradients(to_tensor(incoming))
        return [None if gradient is None else from_tensor(gradient) for gradient in gradients]

    def foreign_names(self, framework: str) -> list[str]:
        """The op's names in "onnx", "tensorflow" or another framework."""
        return self._native.foreign_names(framework)


class Factory:
    """Makes ops by family and name. It is `Runtime.factory`."""

    def __init__(self, runtime: _native.Runtime) -> None:
        self._runtime = runtime
        self._native = runtime.factory()

    def transform(
        self, name: str, x: Any, y: Any = None, *, z: Any = None, extra: Sequence[Any] = ()
    ) -> Op:
        """Without z, the result overwrites x."""
        first, destination, result = _overwriting(x, z)
        made = self._native.transform(name, first, _input(y), destination, _extras(extra))
        return Op(self._runtime, made, result)

    def scalar(
        self, name: str, x: Any, value: float, *, z: Any = None, extra: Sequence[Any] = ()
    ) -> Op:
        """Without z, the result overwrites x."""
        first, destination, result = _overwriting(x, z)
        made = self._native.scalar(name, first, destination, _extras(extra), _number(name, value))
        return Op(self._runtime, made, result)

    def accumulation(
        self, name: str, x: Any, y: Any = None, *, z: Any = None, extra: Sequence[Any] = ()
    ) -> Op:
        """Give the dimensions to `run`."""
        made = self._native.accumulation(
            name, to_tensor(x), _input(y), _destination(z), _extras(extra)
        )
        return Op(self._runtime, made, z)

    def index_accumulation(
        self, name: str, x: Any, *, z: Any = None, extra: Sequence[Any] = ()
    ) -> Op:
        """Give the dimensions to `run`."""
        made = self._native.index_accumulation(name, to_tensor(x), _destination(z), _extras(extra))
        return Op(self._runtime, made, z)

    def broadcast(
        self,
        name: str,
        x: Any,
        y: Any,
        dimensions: int | Iterable[int],
        *,
        z: Any = None,
        extra: Sequence[Any] = (),
    ) -> Op:
        """y lies along these dimensions of x. Without z, the result overwrites x."""
        first, destination, result = _overwriting(x, z)
        made = self._native.broadcast(
            name, first, to_tensor(y), destination, _extras(extra), _dimensions(dimensions)
        )
        return Op(self._runtime, made, result)

    def loss(
        self,
        name: str,
        labels: Any,
        predictions: Any,
        *,
        weights: Any = None,
        mode: int | str | None = None,
        parameters: Sequence[Any] = (),
    ) -> Op:
        tensors = to_tensor(labels), to_tensor(predictions), _input(weights)
        made = self._native.loss(name, *tensors, to_property(mode), _extras(parameters))
        return Op(self._runtime, made)

    def gradient(self, name: str, x: Any, y: Any, z: Any) -> Op:
        """x is the forward op's input, y the incoming gradient, and z receives the result."""
        made = self._native.gradient(name, to_tensor(x), to_tensor(y), _destination(z))
        return Op(self._runtime, made, z)

    def shape(self, name: str, x: Any, *, z: Any = None, extra: Sequence[Any] = ()) -> Op:
        made = self._native.shape(name, to_tensor(x), _destination(z), _extras(extra))
        return Op(self._runtime, made, z)

    def op(self, name: str, /, **properties: Any) -> Op:
        """Any op of the registry. Give it arrays with `bind`."""
        made = Op(self._runtime, self._native.op(name))
        return made.set_properties(**properties) if properties else made

    def op_number(self, name: str) -> int:
        """The op's ND4J number within its family."""
        return self._native.op_number(name)

    def op_number_if_exists(self, name: str) -> int:
        """As `op_number`, but -1 where that raises."""
        return self._native.op_number_if_exists(name)
