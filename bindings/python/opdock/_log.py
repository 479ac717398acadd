"""Where a runtime's warnings go."""

import logging
import weakref
from collections.abc import Callable
from typing import TypeAlias

LogCallback: TypeAlias = Callable[[int, str], object]
"""Takes a level of the module logging, and the message."""

LOGGER = logging.getLogger("opdock")


class LogSink:
    """Owns a runtime's callback. Whatever uses the runtime must keep this alive."""

    def __init__(self, callback: LogCallback | None) -> None:
        if callback is not None and not callable(callback):
            raise TypeError(f"log must be a function, not {type(callback).__name__}")
        self._callback = LOGGER.log if callback is None else callback

    def receiver(self) -> Callable[[bool, str], None]:
        """For the compiled module. The garbage collector cannot see what that holds, so a strong
        reference would leak every object that passes its own method and keeps the model."""
        reference = weakref.ref(self)

        def receive(is_warning: bool, message: str) -> None:
            if (sink := reference()) is not None:
                sink._callback(logging.WARNING if is_warning else logging.INFO, message)

        return receive
