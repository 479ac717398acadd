"""Learns the types of a model's outputs by running it, since files leave them out or are wrong."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .. import Model, UnsupportedError
from ._batch_runner import BatchRunner
from ._columns import Array, column_type
from ._errors import naming

Probe = tuple[int, dict[str, Any]]
"""A test run: its number of rows, and the results for them."""


def run_probes(
    model: Model,
    row: Mapping[str, Array],
    fetch: Sequence[str],
    fixed_batch: int | None,
    timeout: float | None = None,
) -> list[Probe]:
    """Runs copies of one row at two batch sizes, so that no axis matches the batch by chance."""
    # A fixed batch runs twice, which tells a random op from rows that are not the batch.
    counts = [2, 3] if fixed_batch is None else [fixed_batch] * min(fixed_batch, 2)
    probes = []
    for count in counts:
        inputs = {name: np.repeat(value[np.newaxis], count, 0) for name, value in row.items()}
        probes.append((count, BatchRunner(model).run(inputs, fetch, timeout)))
    return probes


def output_types(probes: Sequence[Probe]) -> dict[str, pa.DataType]:
    """The column type of each result. One without a row for each row of the inputs is an error."""
    (first_count, first_results), (last_count, last_results) = probes[0], probes[-1]
    types = {}
    for name, first in first_results.items():
        last = last_results[name]
        with naming("output", name):
            types[name] = checked_type(first, first_count)
            checked_type(last, last_count)
            if first.shape[1:] != last.shape[1:]:
                raise UnsupportedError(
                    f"its rows depend on the batch: {first_count} rows give the shape "
                    f"{list(first.shape)}, and {last_count} give {list(last.shape)}"
                )
            if _has_unequal_rows(first) and np.array_equal(first, last):
                raise UnsupportedError(
                    "its first axis is not the batch: equal rows give unequal results"
                )
    return types


def checked_type(result: object, count: int) -> pa.DataType:
    """The column type of a result for `count` rows."""
    if not isinstance(result, np.ndarray):
        raise UnsupportedError("it is a sequence or an optional, which no column can hold")
    if result.shape[:1] != (count,):
        raise UnsupportedError(
            f"its first axis is not the batch: a batch of {count} gives the shape "
            f"{list(result.shape)}"
        )
    return column_type(result.dtype.name, result.ndim - 1)


def declared_types(model: Model, fetch: Sequence[str]) -> dict[str, pa.DataType] | None:
    """The column types that the file declares, if it declares them all."""
    outputs = {output.name: output for output in model.outputs}
    types = {}
    for name in fetch:
        dtype, shape = outputs[name].dtype, outputs[name].shape
        if dtype is None or not shape:
            return None
        with naming("output", name):
            types[name] = column_type(dtype, len(shape) - 1)
    return types


def _has_unequal_rows(result: Array) -> bool:
    """By far more than rounding. Among integers, rounding can choose another label."""
    if result.dtype.kind != "f" or result.size == 0 or not np.isfinite(result).all():
        return False
    values = result.astype(np.float64)
    return bool(np.abs(values - values[0]).max() > 1e-3 + 0.1 * np.abs(values).max())
