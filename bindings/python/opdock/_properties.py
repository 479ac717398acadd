"""The properties of ops as Python's values."""

from typing import Any

import numpy as np

from . import _native
from ._dtypes import dtype_name
from ._native import Tensor
from ._tensors import from_tensor, to_tensor


def to_property(value: Any) -> Tensor | None:
    """None stands for the default."""
    if isinstance(value, np.dtype | type):
        value = dtype_name(np.dtype(value))
    return None if value is None else to_tensor(value)


def from_property(tensor: Tensor | None, kind: str) -> Any:
    if tensor is None:
        return None
    array = from_tensor(tensor)
    if kind == "dtype":
        return _native.dtype_name(array.item())
    return array if kind == "tensor" else array.tolist()
