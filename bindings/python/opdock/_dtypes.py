"""opdock's dtypes in NumPy, which has some of them only through the package ml_dtypes."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UnsupportedError

NUMPY_DTYPES = {np.dtype(code).name: np.dtype(code) for code in "?bhilBHILefdFD"}

# opdock keeps each element of these in a whole byte, extending its sign, where ml_dtypes does not.
_NARROW_INTEGERS = {"int2": np.int8, "int4": np.int8, "uint2": np.uint8, "uint4": np.uint8}
_ML_DTYPES_NAMES = {
    **{name: name for name in _NARROW_INTEGERS},
    "bfloat16": "bfloat16",
    "float8_e4m3fn": "float8_e4m3fn",
    "float8_e4m3fnuz": "float8_e4m3fnuz",
    "float8_e5m2": "float8_e5m2",
    "float8_e5m2fnuz": "float8_e5m2fnuz",
    "float8_e8m0": "float8_e8m0fnu",
    "float4_e2m1": "float4_e2m1fn",
}
_OWN_NAMES = {theirs: ours for ours, theirs in _ML_DTYPES_NAMES.items()}


def dtype_name(dtype: np.dtype[Any]) -> str:
    """opdock's name for a dtype."""
    return "string" if dtype.kind in "OSUT" else _OWN_NAMES.get(dtype.name, dtype.name)


def is_extension(name: str) -> bool:
    return name in _ML_DTYPES_NAMES


def is_narrow_integer(name: str) -> bool:
    return name in _NARROW_INTEGERS


def to_bits(array: NDArray[Any], name: str) -> NDArray[Any]:
    """The elements of an extension dtype as integers that hold them as opdock does."""
    if name in _NARROW_INTEGERS:
        return array.astype(_NARROW_INTEGERS[name])
    return array.view(np.dtype(f"u{array.itemsize}").newbyteorder(array.dtype.byteorder))


def storage_dtype(name: str) -> np.dtype[Any]:
    """The dtype itself, or for an extension the integer that holds its bits."""
    return NUMPY_DTYPES.get(name, NUMPY_DTYPES["uint16" if name == "bfloat16" else "uint8"])


def from_bits(bits: NDArray[Any], name: str) -> NDArray[Any]:
    try:
        dtype: type[np.generic] = getattr(
            importlib.import_module("ml_dtypes"), _ML_DTYPES_NAMES[name]
        )
    except (ImportError, AttributeError) as error:
        raise UnsupportedError(
            f"NumPy has no {name}: run `pip install --upgrade ml_dtypes`"
        ) from error
    if name in _NARROW_INTEGERS:
        return bits.view(_NARROW_INTEGERS[name]).astype(dtype)
    return bits.view(dtype)
