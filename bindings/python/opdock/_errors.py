"""opdock's exceptions, one for each error code. docs/errors.md says what each code covers."""

from enum import StrEnum, auto
from typing import ClassVar


class ErrorCode(StrEnum):
    """Each equals its name in lower case."""

    INVALID_ARGUMENT = auto()
    INVALID_MODEL = auto()
    UNSUPPORTED = auto()
    LIMIT = auto()
    STOPPED = auto()
    STATE = auto()
    CONFIG = auto()
    INTERNAL = auto()


class Error(RuntimeError):
    """Every failure that opdock reports. It raises only the subclasses."""

    code: ClassVar[ErrorCode] = ErrorCode.INTERNAL


class InvalidArgumentError(Error, ValueError):
    """A bad request: an input, a name or an option."""

    code = ErrorCode.INVALID_ARGUMENT


class InvalidModelError(Error):
    """The model is missing, damaged or contradicts itself."""

    code = ErrorCode.INVALID_MODEL


class UnsupportedError(Error):
    """An op or a feature that nothing installed provides."""

    code = ErrorCode.UNSUPPORTED


class LimitError(Error):
    """A limit of the config, or the machine's memory."""

    code = ErrorCode.LIMIT


class Stopped(Error):
    """A run was cancelled or passed its deadline."""

    code = ErrorCode.STOPPED


class StateError(Error):
    """A problem with a variable, a checkpoint or a session's state, or calls that overlap."""

    code = ErrorCode.STATE


class ConfigError(Error):
    """A problem with the config, a file of mappings, a plugin or a backend."""

    code = ErrorCode.CONFIG


class InternalError(Error):
    """A fault of opdock, a plugin, a device or the system."""

    code = ErrorCode.INTERNAL


# The compiled module raises these.
ERRORS_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}

# Tracebacks and pickles then hold the public names.
for _kind in (ErrorCode, Error, *ERRORS_BY_CODE.values()):
    _kind.__module__ = "opdock"
