"""One stream of calls on a model, and all that lasts between them. See docs/sessions.md."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from . import _native
from ._arguments import checked_int64, checked_name, name_list
from ._errors import InvalidArgumentError
from ._info import TensorInfo
from ._native import Tensor
from ._tensors import from_tensor, named_items, named_shapes, to_bound

if TYPE_CHECKING:
    from ._model import Model


class Session:
    """Its state is the carried tensors, the model's variables and the counters of seeded ops.

    `carry` gives for an output the input that it becomes in the next run, and `initial` gives the
    first values of such inputs. A method that fails leaves the state as it was. One thread at a
    time may use a session: a call that overlaps another raises StateError.
    """

    def __init__(
        self,
        model: "Model",
        carry: Mapping[str, str] | None = None,
        *,
        initial: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(getattr(model, "_native", None), _native.Model):
            raise TypeError(f"a session needs a Model, not {type(model).__name__}")
        self._model = model
        self._native = _native.start_session(model._native)
        carried = {} if carry is None else named_items(carry, "carry")
        values = {} if initial is None else named_items(initial, "initial")
        for name in values:
            if name not in carried.values():
                raise InvalidArgumentError(f"`initial` has '{name}', to which nothing is carried")
        for output, name in carried.items():
            self.carry(output, name, values.get(checked_name(name)))

    @classmethod
    def _of(cls, model: "Model", native: _native.Session) -> Self:
        session = cls.__new__(cls)
        session._model = model
        session._native = native
        return session

    def __repr__(self) -> str:
        return f"<opdock.Session of {self._model._native.title!r}>"

    @property
    def model(self) -> "Model":
        return self._model

    def clone(self) -> Self:
        """An independent session with a copy of the state. Nothing is bound in it."""
        return self._of(self._model, self._native.clone())

    def __copy__(self) -> Self:
        return self.clone()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.clone()

    def signature(self, name: str) -> Self:
        """This very session, for another of the model's signatures, which has its own bindings."""
        native = self._native.signature(checked_name(name))
        return self._of(self._model._derived(native.model()), native)

    def carry(self, output: str, input: str, initial: Any = None) -> None:
        """From now on, `output` of each run is `input` of the next, whose name the state takes.

        It starts as a copy of `initial`, or else as the input's default, or as zeros if its
        declared shape is fixed. Otherwise the first run must be given the input.
        """
        names = checked_name(output), checked_name(input)
        self._native.carry(*names, None if initial is None else self._model._feed(input, initial))

    def bind_input(self, name: str, array: Any) -> None:
        """Each run that is not given this input reads the array as it is then. None unbinds.

        Nothing is copied or converted, so the array must be as for `bind_output`.
        """
        self._native.bind_input(checked_name(name), self._bound("input", name, array))

    def bind_output(self, name: str, array: Any) -> None:
        """Each run writes this output, or other named tensor, into the array. None unbinds.

        It must be writable, aligned and in C order, and have the output's dtype and shape.
        """
        self._native.bind_output(checked_name(name), self._bound("output", name, array), array)

    def run(
        self,
        inputs: Mapping[str, Any] | None = None,
        fetch: str | Iterable[str] | None = None,
        *,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """The outputs that are not carried, or the tensors in `fetch`, and all that are bound.

        A bound result is the array that was bound, and any other is the caller's own. An input here
        wins over a bound or carried one. A run of more than `timeout` seconds raises Stopped.
        """
        results = self._native.run(
            {} if inputs is None else self._model._feeds(inputs),
            None if fetch is None else name_list(fetch),
            timeout,
        )
        for name, result in results.items():
            if type(result) is Tensor:
                results[name] = from_tensor(result)
        return results

    def warm_up(
        self,
        shapes: Mapping[str, Sequence[int]] | None = None,
        fetch: str | Iterable[str] | None = None,
        *,
        timeout: float | None = None,
    ) -> None:
        """As `Model.warm_up`. A bound or carried input that is left out has its present shape."""
        self._native.warm_up(
            named_shapes(shapes), name_list(() if fetch is None else fetch), timeout
        )

    @property
    def states(self) -> list[TensorInfo]:
        """The carried tensors and the variables, by name, with the shapes that they have now."""
        return [TensorInfo(**fields) for fields in self._native.states()]

    def state(self, name: str) -> Any:
        """A copy of a carried tensor or variable."""
        return from_tensor(self._native.state(checked_name(name)))

    def set_state(self, name: str, value: Any) -> None:
        """Replaces a carried tensor or variable by a copy, which is converted as an input is."""
        self._native.set_state(checked_name(name), self._model._feed(name, value))

    def truncate(self, name: str, axis: int, length: int) -> None:
        """Keeps the first `length` entries along an axis, as when a KV cache forgets tokens."""
        sizes = checked_int64("axis", axis), checked_int64("length", length)
        self._native.truncate(checked_name(name), *sizes)

    def reset(self, name: str | None = None) -> None:
        """Gives all the state, or one tensor, its initial value. Bindings stay."""
        self._native.reset(None if name is None else checked_name(name))

    def _bound(self, kind: str, name: str, array: Any) -> Tensor | None:
        try:
            return None if array is None else to_bound(array)
        except (InvalidArgumentError, TypeError) as error:
            raise self._model._within(f"cannot bind {kind} '{name}'", error) from None
