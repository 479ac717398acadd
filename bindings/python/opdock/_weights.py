"""Weights in a file of their own, in the safetensors format."""

from collections.abc import Mapping
from typing import Any

from . import _native
from ._arguments import PathName, path_text
from ._tensors import from_tensors, named_items, to_tensor


def read_weights(file: PathName) -> dict[str, Any]:
    """Arrays that do not depend on the file."""
    return from_tensors(_native.read_weights(path_text(file)))


def read_weights_metadata(file: PathName) -> dict[str, str]:
    return _native.read_weights_metadata(path_text(file))


def write_weights(
    file: PathName, weights: Mapping[str, Any], metadata: Mapping[str, str] | None = None
) -> None:
    """Replaces the file atomically."""
    tensors = {name: to_tensor(value) for name, value in named_items(weights, "weights").items()}
    _native.write_weights(path_text(file), tensors, dict(metadata or {}))
