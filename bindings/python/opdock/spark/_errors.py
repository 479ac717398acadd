"""Says which input or output an error is about."""

from collections.abc import Iterator
from contextlib import contextmanager

from .. import Error


@contextmanager
def naming(kind: str, name: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise type(error)(f"{kind} '{name}': {error}") from None
