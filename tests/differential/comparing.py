"""When two results match: the rule and tolerance of `opdock check`."""

from collections.abc import Sequence

import numpy as np

Value = np.ndarray | list | None
"""A tensor, a sequence, or an empty optional."""


def _text(item: str | bytes) -> str:
    return item.decode(errors="surrogateescape") if isinstance(item, bytes) else item


def is_inexact(array: np.ndarray) -> bool:
    return array.dtype.kind in "fc" or "float" in array.dtype.name


def widened(array: np.ndarray) -> np.ndarray:
    """Floats as float64 and complex numbers as complex128. The rest stay as they are."""
    if not is_inexact(array):
        return array
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def misses(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Which elements do not match, of two arrays of one shape. `actual` sets the tolerance."""
    if expected.dtype.kind in "OSU":
        pairs = zip(actual.flat, expected.flat, strict=True)
        return np.array([_text(a) != _text(b) for a, b in pairs], bool).reshape(expected.shape)
    if not is_inexact(actual):
        return np.asarray(actual != expected)
    absolute, relative = (1e-3, 1e-2) if actual.dtype.itemsize <= 2 else (1e-4, 1e-3)
    with np.errstate(all="ignore"):
        close = np.isclose(widened(actual), widened(expected), relative, absolute, equal_nan=True)
    return np.asarray(~close)


def _form(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_form, value))}]"
    if value is None:
        return "nothing"
    return f"{'string' if value.dtype.kind in 'OSU' else value.dtype.name}{list(value.shape)}"


def have_same_form(actual: Sequence[Value], expected: Sequence[Value]) -> bool:
    """Whether the dtypes and shapes of all outputs agree."""
    return _form(list(actual)) == _form(list(expected))


def tensors_in(values: Sequence[Value]) -> list[np.ndarray]:
    """With sequences opened."""
    lists = (tensors_in(v) if isinstance(v, list) else [v] for v in values if v is not None)
    return [tensor for tensors in lists for tensor in tensors]


def difference(actual: Sequence[Value], expected: Sequence[Value]) -> str | None:
    """The first way in which the outputs do not match."""
    if not have_same_form(actual, expected):
        return f"opdock gives {_form(list(actual))}, the peer {_form(list(expected))}"
    pairs = zip(tensors_in(actual), tensors_in(expected), strict=True)
    for number, (ours, theirs) in enumerate(pairs):
        missed = misses(ours, theirs)
        if missed.any():
            at = tuple(np.argwhere(missed)[0].tolist())
            return (
                f"{missed.sum()} of {missed.size} elements of output {number} differ; "
                f"at {list(at)} opdock gives {ours[at]!s}, the peer {theirs[at]!s}"
            )
    return None
