"""Rules for results that differ by rounding or overflow."""

import math

import numpy as np
from comparing import is_inexact, misses, widened
from rounding import ill_conditioned, nearer_exact

from .graphs import Graph
from .rules import CONVOLUTIONS, RESIZES, RULES, holds, rerun, response_norm, rule


def in_higher_precision(case: Graph) -> list[np.ndarray] | None:
    if case.op == "LRN":
        return [response_norm(widened(case.input(0)), **case.attributes)]
    for wide in map(np.dtype, ("float64", "float32")):
        if any(is_inexact(x) and x.itemsize < wide.itemsize for x in case.inputs.values()):
            results = rerun(case, lambda x, wide=wide: x.astype(wide) if x.dtype.kind != "c" else x)
            if results is not None:
                return [widened(result) for result in results]
    return None


@rule("integer-overflow", "EuclideanNorm Mean SegmentMean")
def overflows(mismatch):
    """TensorFlow's sums of integers overflow. opdock gives what it computes from floats"""
    case, x = mismatch.case, mismatch.case.input(0)
    if not mismatch.is_in_values or x.dtype.kind not in "iu":
        return False
    (exact,) = case.run_peer(case.inputs | {"x0": x.astype(np.float64)})
    limits = np.iinfo(x.dtype)
    is_exact = np.isclose(mismatch.ours[0], np.trunc(exact).clip(limits.min, limits.max), 1e-12, 0)
    return mismatch.only_where(lambda *_: is_exact)


@rule("huge-beta", "Betainc")
def has_huge_parameters(mismatch):
    """TensorFlow gives NaN where a parameter is so large that the result is 0 or 1"""
    a, b, x = map(widened, mismatch.case.inputs.values())
    return mismatch.only_where(
        lambda _, ours, theirs: np.isnan(theirs) & (a + b > 1e9) & (ours == (x > a / (a + b)))
    )


@rule("huge-gamma", "Igamma Igammac")
def has_a_huge_shape(mismatch):
    """For a huge a the distribution is normal, as in opdock, but TensorFlow's series stops early"""
    a, x = map(widened, mismatch.case.inputs.values())

    def excuse(_, ours, __):
        distance = np.where(np.isinf(x), x, np.where(np.isinf(a), -a, (x - a) / np.sqrt(2 * a)))
        below = np.vectorize(math.erfc)(-distance) / 2
        return (a > 1e8) & ~misses(ours, below if mismatch.case.op == "Igamma" else 1 - below)

    return mismatch.only_where(excuse)


RULES += [
    nearer_exact(in_higher_precision),
    ill_conditioned({"Sin", "Cos", "Tan", "Polygamma", "Zeta", "Digamma", "Lgamma", "Betainc"}),
]


SUMS = """Sum Mean AddN AccumulateNV2 Cumsum AvgPool AvgPool3D MatMul SparseMatMul BatchMatMul
    BatchMatMulV2 BatchMatMulV3 Einsum"""


@rule("cancellation", f"{SUMS} {CONVOLUTIONS}")
def cancels(mismatch):
    """The results differ by a few roundings of terms that cancel, or the terms overflow"""
    case = mismatch.case
    if not mismatch.is_in_values or not is_inexact(mismatch.ours[0]):
        return False
    are_finite = not holds(case, lambda x: ~np.isfinite(x))
    (magnitude,) = rerun(case, abs)
    bound = (
        16
        * np.finfo(np.float64 if magnitude.itemsize == 8 else np.float32).eps
        * abs(widened(magnitude))
    )
    return mismatch.only_where(
        lambda _, ours, theirs: np.where(
            np.isfinite(bound),
            abs(widened(ours) - widened(theirs)) <= bound,
            are_finite & ~np.isfinite(theirs),
        )
    )


@rule("weight-rounding", RESIZES)
def rounds_the_weights(mismatch):
    """Weights are float32, so results differ by a few roundings of the largest cell of a channel"""
    if not mismatch.is_in_values:
        return False
    x = abs(mismatch.case.input(0).astype(np.float64))
    largest = np.max(x, (1, 2), keepdims=True, initial=0, where=np.isfinite(x))
    if mismatch.case.op == "CropAndResize":
        largest = largest[mismatch.case.input(2)]
    return mismatch.only_where(lambda _, ours, theirs: abs(ours - theirs) <= 2e-6 * largest)


@rule("far-negative", "Polygamma Zeta")
def stops_before_the_pole(mismatch):
    """Far below 0, TensorFlow ends the series before its largest terms. opdock has their sum"""
    first, q = np.broadcast_arrays(*map(widened, mismatch.case.inputs.values()))
    is_zeta = mismatch.case.op == "Zeta"

    def series(first, q):
        total = np.sum((q % 1 + np.arange(-9999, 9999)) ** -(first if is_zeta else first + 1))
        return total if is_zeta else total * np.prod(-np.arange(1.0, min(first, 200) + 1)) * -1

    def excuse(_, ours, __):
        is_far, expected = (q < -1e4) & np.isfinite(first), np.zeros(q.shape)
        expected[is_far] = list(map(series, first[is_far], q[is_far]))
        return is_far & ~misses(ours, expected)

    return mismatch.only_where(excuse)


@rule("tie", "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def lies_between_two_levels(mismatch):
    """Within a rounding of a tie between two levels, either is as near"""
    if not mismatch.is_in_values:
        return False
    case, x = mismatch.case, mismatch.case.input(0)
    step = np.float32(1e-6) * np.max(abs(mismatch.theirs[0]), initial=1, where=np.isfinite(x))
    below, above = (case.run_peer(case.inputs | {"x0": x + by})[0] for by in (-step, step))
    return mismatch.only_where(lambda _, ours, __: ~misses(ours, below) | ~misses(ours, above))


@rule("hue-rounding", "HSVToRGB AdjustHue AdjustSaturation")
def rounds_the_hue(mismatch):
    """One rounding of the hue moves the middle channel in proportion to the pixel's range"""
    if not mismatch.is_in_values:
        return False
    spread = np.ptp(widened(mismatch.theirs[0]), -1, keepdims=True)
    return mismatch.only_where(
        lambda _, ours, theirs: abs(widened(ours) - widened(theirs)) <= 2e-6 * spread
    )


@rule("lost-maximum", "AdjustSaturation")
def loses_the_largest_channel(mismatch):
    """When a hue rounds up to a full turn, TensorFlow loses the largest channel, which must stay"""
    x = mismatch.case.input(0)
    is_largest = x == x.max(-1, keepdims=True) if mismatch.is_in_values else None
    return mismatch.is_in_values and mismatch.only_where(
        lambda _, ours, theirs: is_largest & ~misses(ours, x) & (theirs < x)
    )


@rule("huge-order", "Polygamma")
def has_a_huge_order(mismatch):
    """The result overflows, and its sign follows a parity that so large a float does not hold"""
    order = mismatch.case.input(0)
    return mismatch.only_where(
        lambda _, ours, theirs: (order > 2**24) & np.isinf(ours) & np.isinf(theirs)
    )
