"""A model in memory, in the form that the compiled module takes."""

import mmap
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arguments import PathName, path_text
from ._native import Tensor
from ._tensors import to_tensor

BytesLike: TypeAlias = bytes | bytearray | memoryview | mmap.mmap | NDArray[Any]
ExternalData: TypeAlias = Mapping[str, BytesLike] | PathName


def borrow_bytes(contents: Any, expected: str) -> Tensor:
    """The object cannot be resized or closed while the tensor lives. `expected` starts an error."""
    try:
        view = memoryview(contents)
    except TypeError:
        raise TypeError(f"{expected}, not {type(contents).__name__}") from None
    return to_tensor(np.frombuffer(view if view.c_contiguous else view.tobytes(), np.uint8))


def files_and_folder(external_data: ExternalData | None) -> tuple[dict[str, Tensor], str]:
    if external_data is None:
        return {}, ""
    if isinstance(external_data, str | os.PathLike):
        return {}, path_text(external_data) or os.curdir
    if not isinstance(external_data, Mapping):
        kind = type(external_data).__name__
        raise TypeError(f"external_data must be a dict of files or a folder, not {kind}")
    files = {
        path_text(name): borrow_bytes(contents, f"the file '{name}' must be bytes")
        for name, contents in external_data.items()
    }
    return files, ""
