"""Other libraries' tensors as NumPy arrays in the same memory.

numpy.from_dlpack would refuse bfloat16 and the 8-bit floats, and before NumPy 2 bools too.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dtypes import storage_dtype
from ._errors import InvalidArgumentError
from ._native import describe_dlpack

# DLPack's codes for memory that the processor can read: its own, and CUDA's and ROCm's pinned.
_HOST_DEVICES = (1, 3, 11)


class _Memory:
    """Keeps a capsule's memory alive for as long as the arrays that view it."""

    def __init__(self, capsule: object, fields: dict[str, Any]) -> None:
        dtype = storage_dtype(fields["dtype"])
        self._capsule = capsule
        self.__array_interface__ = {
            "version": 3,
            "typestr": dtype.str,
            "shape": tuple(fields["shape"]),
            "strides": tuple(stride * dtype.itemsize for stride in fields["strides"]) or None,
            "data": (fields["address"], not fields["is_writable"]),
        }


def offers_dlpack(value: Any) -> bool:
    """TensorFlow aborts the process if it is asked for a tensor of these dtypes."""
    dtype = getattr(getattr(value, "dtype", None), "name", None)
    return hasattr(value, "__dlpack__") and dtype not in ("string", "variant", "resource")


def view_dlpack(value: Any) -> tuple[NDArray[Any], str, bool]:
    """An array in the dtype's `storage_dtype`, the dtype, and whether it may be written."""
    if value.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise InvalidArgumentError(
            "the tensor is not in the processor's memory: copy it there, as .cpu() does"
        )
    if getattr(value, "requires_grad", False):
        raise InvalidArgumentError(
            "the tensor requires a gradient, which opdock would not record: use .detach()"
        )
    if hasattr(value, "is_neg") and value.is_neg():
        # PyTorch negates lazily, which DLPack cannot express.
        return *view_dlpack(value.resolve_neg())[:2], False
    try:
        capsule = value.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = value.__dlpack__()
    fields = describe_dlpack(capsule)
    if 0 in fields["shape"]:
        # Its address may be null, which NumPy refuses.
        array = np.empty(fields["shape"], storage_dtype(fields["dtype"]))
    else:
        array = np.asarray(_Memory(capsule, fields))
    return array, fields["dtype"], fields["is_writable"]
