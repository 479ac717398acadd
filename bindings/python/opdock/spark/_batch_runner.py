"""Runs batches, which have no order, so none may see the variables that another assigned."""

from collections.abc import Iterable, Mapping
from typing import Any

from .. import Model


class BatchRunner:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._session = model.session()
        self._variables = [state.name for state in self._session.states]

    def run(
        self, inputs: Mapping[str, Any], fetch: Iterable[str], timeout: float | None = None
    ) -> dict[str, Any]:
        for name in self._variables:
            self._session.reset(name)
        caller = self._session if self._variables else self._model
        return caller.run(inputs, fetch, timeout=timeout)
