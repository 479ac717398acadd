"""What models and runtimes say about themselves."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class TensorInfo:
    """An input, output or weight as the model's file declares it. None is what it leaves open."""

    name: str
    dtype: str | None
    """NumPy's name for it, or "string", "sequence" or "optional"."""
    shape: tuple[int | str | None, ...] | None
    """A dynamic size is its name, or None."""
    item_dtype: str | None
    """Of what a sequence or optional holds."""
    has_default: bool
    """Whether it need not be fed."""


@dataclass(frozen=True)
class UnsupportedOp:
    """The nodes of one foreign op that cannot be run. No reason means that no mapping exists."""

    framework: str
    domain: str
    op: str
    version: int
    reason: str
    nodes: list[str]


@dataclass(frozen=True)
class Inspection:
    ops: dict[str, int]
    """The number of nodes of each op, named as the file names it."""
    placement: dict[str, int]
    """The number of compiled nodes that each backend runs. Empty if an op is unsupported."""
    unsupported: list[UnsupportedOp]


@dataclass(frozen=True)
class PluginInfo:
    name: str
    version: str
    path: Path
    error: str
    """Why it did not load; empty if it did."""
    ops: list[str]
    adapters: list[str]
    importers: list[str]
    passes: list[str]
    backends: list[str]


@dataclass(frozen=True)
class BackendInfo:
    name: str
    error: str
    """Why an optional backend is not in use; empty if it is."""


@dataclass(frozen=True)
class PropertyInfo:
    name: str
    kind: str
    required: bool
    default: Any
    choices: list[str]
    minimum: float | None


@dataclass(frozen=True)
class OpInfo:
    name: str
    summary: str
    plugin: str
    aliases: list[str]
    inputs: list[str]
    """`bias?` is optional, and `parts...` repeats."""
    properties: list[PropertyInfo]
    families: list[str]
    number: int | None
    has_gradient: bool
