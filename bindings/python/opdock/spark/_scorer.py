"""Runs a model on the rows of Arrow batches. Nothing here needs Spark."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import Error, InvalidArgumentError, Model, UnsupportedError
from ._batch_runner import BatchRunner
from ._columns import Array, complete_rows, row_shapes, scattered, to_column, to_tensor
from ._errors import naming
from ._feeds import Feed, fixed_batch, plan_feed
from ._output_types import checked_type, declared_types, output_types, run_probes

# Made-up values can keep a loop from ending.
_PROBE_SECONDS = 60

Group = tuple[NDArray[np.intp], dict[str, Array]]
"""The places of some rows that have one shape, and the inputs that they make."""


@dataclass(frozen=True)
class Scorer:
    feeds: Sequence[Feed]
    outputs: Mapping[str, pa.DataType]
    batch_size: int
    is_probed: bool
    """Whether `outputs` comes from test runs, or only from the file's declarations."""

    def score(
        self, model: Model, batches: Iterable[pa.RecordBatch], sources: Sequence[int], kept: int
    ) -> Iterator[pa.RecordBatch]:
        """The first `kept` columns, and then the outputs. The feeds read the columns `sources`."""
        fixed = fixed_batch(self.feeds)
        step = max(self.batch_size // (fixed or 1), 1) * (fixed or 1)
        is_probed = self.is_probed
        runner = BatchRunner(model)
        for batch in batches:
            for start in range(0, batch.num_rows, step):
                rows = batch.slice(start, step)
                groups = list(_groups(self.feeds, [rows.column(source) for source in sources]))
                if groups and not is_probed:
                    output_types(run_probes(model, _first_row(groups[0]), [*self.outputs], fixed))
                    is_probed = True
                columns = [*rows.columns[:kept], *self._columns(runner, groups, rows.num_rows)]
                yield pa.RecordBatch.from_arrays(columns, column_names(len(columns)))

    def _columns(self, runner: BatchRunner, groups: Sequence[Group], length: int) -> list[pa.Array]:
        parts: dict[str, list[pa.Array]] = {name: [] for name in self.outputs}
        for places, inputs in groups:
            size = fixed_batch(self.feeds) or len(places)
            for start in range(0, len(places), size):
                count = min(size, len(places) - start)
                # A fixed batch is filled with its last row, whose further results are dropped.
                chosen = start + np.minimum(np.arange(size), count - 1)
                picked = slice(start, start + size) if count == size else chosen
                results = runner.run({name: rows[picked] for name, rows in inputs.items()}, parts)
                for name, result in results.items():
                    with naming("output", name):
                        parts[name].append(to_column(self._checked(name, result, size)[:count]))
        order = np.concatenate([np.empty(0, np.intp), *(places for places, _ in groups)])
        return [scattered(parts[name], order, length, kind) for name, kind in self.outputs.items()]

    def _checked(self, name: str, result: Array, count: int) -> Array:
        expected = self.outputs[name]
        # A Squeeze with no axes takes a batch of one with it.
        if count == 1 and checked_type(np.asarray(result)[np.newaxis], 1) == expected:
            return result[np.newaxis]
        if (found := checked_type(result, count)) != expected:
            raise UnsupportedError(
                f"its column has the type {expected}, but these rows give {found}"
            )
        return result


def plan_scorer(
    model: Model,
    inputs: Mapping[str, pa.DataType],
    fetch: Sequence[str],
    batch_size: int,
    first_rows: Callable[[], Sequence[pa.Array]],
) -> Scorer:
    """`first_rows` gives the start of each input's column. It is the last resort."""
    feeds = [plan_feed(model, name, column_type) for name, column_type in inputs.items()]
    if len({feed.name for feed in feeds}) < len(feeds):
        raise InvalidArgumentError(f"one input is given twice among {list(inputs)}")
    fixed = fixed_batch(feeds)
    try:
        row = {feed.name: feed.made_up_row() for feed in feeds}
        probes = run_probes(model, row, fetch, fixed, _PROBE_SECONDS)
    except Error:
        if not _may_run_other_rows(model, feeds, fetch):
            raise
        if declared := declared_types(model, fetch):
            return Scorer(feeds, declared, batch_size, is_probed=False)
        group = next(_groups(feeds, first_rows()), None)
        if group is None:
            raise
        probes = run_probes(model, _first_row(group), fetch, fixed)
    return Scorer(feeds, output_types(probes), batch_size, is_probed=True)


def column_names(count: int) -> list[str]:
    """Names by position, since mapInArrow cannot take those with dots, or repeated ones."""
    return [f"column{position}" for position in range(count)]


def _may_run_other_rows(model: Model, feeds: Sequence[Feed], fetch: Sequence[str]) -> bool:
    required = {declared.name for declared in model.inputs if not declared.has_default}
    return (
        required <= {feed.name for feed in feeds}
        and set(fetch) <= {output.name for output in model.outputs}
        and not model.inspect().unsupported
    )


def _groups(feeds: Sequence[Feed], columns: Sequence[pa.Array]) -> Iterator[Group]:
    """The rows with no null in them, by the shapes of all their inputs."""
    places = np.flatnonzero(np.logical_and.reduce([complete_rows(column) for column in columns]))
    if places.size == 0:
        return
    columns = [_taken(column, places) for column in columns]
    shapes = []
    for feed, column in zip(feeds, columns, strict=True):
        with naming("input", feed.name):
            shapes.append(row_shapes(column))
    for members in _equal_rows(np.hstack(shapes)):
        inputs = {}
        for feed, column, found in zip(feeds, columns, shapes, strict=True):
            with naming("input", feed.name):
                row_shape = feed.shape_for(tuple(found[members[0]].tolist()))
            inputs[feed.name] = to_tensor(_taken(column, members), row_shape)
        yield places[members], inputs


def _equal_rows(matrix: Array) -> Iterator[NDArray[np.intp]]:
    """The places of each distinct row."""
    left = np.arange(len(matrix))
    while left.size:
        is_equal = (matrix[left] == matrix[left[0]]).all(axis=1)
        yield left[is_equal]
        left = left[~is_equal]


def _taken(column: pa.Array, ascending: NDArray[np.intp]) -> pa.Array:
    return column if len(ascending) == len(column) else column.take(ascending)


def _first_row(group: Group) -> dict[str, Array]:
    return {name: rows[0, ...] for name, rows in group[1].items()}
