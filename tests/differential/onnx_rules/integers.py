"""Integers that overflow, or that come from floats beyond their range."""

import numpy as np
from comparing import is_inexact
from suite import Mismatch

from .groups import (
    INTEGER_REDUCTIONS,
    Rules,
)
from .oracles import (
    peer_results,
    reference_results,
    we_match,
)

RULES = Rules()


@RULES.rule(INTEGER_REDUCTIONS + "Einsum Pow")
def integers_through_floats(m: Mismatch) -> bool:
    """ONNX Runtime rounds large integers through float64, and saturates on overflow. opdock is
    exact modulo the dtype's range, as NumPy and PyTorch are"""
    if not m.is_in_values or is_inexact(m.ours[0]):
        return False
    results = reference_results(m.case)
    return we_match(m, results and [results[0].astype(m.ours[0].dtype)])


@RULES.rule("ReduceMean ReduceL2 ReduceLogSumExp")
def integers_nearer_exact(m: Mismatch) -> bool:
    """ONNX Runtime rounds or overflows on the way to an integer. opdock truncates the result in
    float64"""
    if not m.is_in_values or is_inexact(m.ours[0]):
        return False
    real = peer_results(m.case.changed({"x0": m.case.input(0).astype(np.float64)}))
    return bool(real) and m.excuse(
        lambda _, ours, __: abs(ours - np.trunc(real[0])) <= 1e-14 * abs(real[0])
    )


@RULES.rule("Cast CastLike Pow Shrink ReduceLogSum ReduceLogSumExp ReduceL2")
def undefined_conversion(m: Mismatch) -> bool:
    """NaN or a float beyond 32 bits has no integer. x86 gives the top bit, and Arm saturates"""

    def is_top_bit(_: int, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        if ours.dtype.kind not in "iu" or ours.itemsize < 4:
            return np.zeros(ours.shape, bool)
        limits, top = np.iinfo(ours.dtype), 2 ** (8 * ours.itemsize - 1)
        is_extreme = (ours == 0) | (ours == limits.min) | (ours == limits.max)
        return (is_extreme | (m.case.op in ("Pow", "Shrink"))) & (
            theirs == (top if ours.dtype.kind == "u" else -top)
        )

    return m.excuse(is_top_bit)


@RULES.rule("Cast CastLike")
def beyond_unsigned(m: Mismatch) -> bool:
    """A float beyond uint32 has no integer, and ONNX Runtime's vector and scalar code differ"""
    x = m.case.input(0)
    if not m.is_in_values or not is_inexact(x) or m.ours[0].dtype != np.uint32:
        return False
    return m.excuse(lambda *_: abs(x.astype(np.float64)) >= 2**32)


@RULES.rule("Cast CastLike")
def ignored_exponent(m: Mismatch) -> bool:
    """ONNX Runtime reads "1E-2" as the integer 1. opdock truncates the number that it stands for"""
    x = m.case.input(0)
    if not m.is_in_values or x.dtype != object or is_inexact(m.ours[0]):
        return False
    return m.excuse(lambda *_: np.char.count(np.char.upper(x.astype(str)), "E") > 0)
