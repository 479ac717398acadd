"""Rules for results that TensorFlow leaves unset or arbitrary, or gives against its definition."""

import numpy as np
from comparing import difference, is_inexact, misses, widened

from .lists import LIST_OPS
from .rules import CONVOLUTIONS, rerun, rule


@rule("sum-of-nothing", CONVOLUTIONS)
def leaves_the_result_unset(mismatch):
    """With an empty operand, TensorFlow leaves the result unset. opdock gives zeros"""
    is_empty = any(x.size == 0 for x in mismatch.case.inputs.values())
    return is_empty and mismatch.only_where(lambda _, ours, __: ours == 0)


@rule("negative-padding", "AvgPool3D MaxPool3D ExtractVolumePatches Conv3D")
def crops_the_volume(mismatch):
    """SAME padding is at least 0 by definition, but TensorFlow's 3-D CPU kernels let it crop"""
    case, attributes = mismatch.case, mismatch.case.attributes
    if attributes["padding"] != "SAME" or not mismatch.is_in_values:
        return False
    axes = slice(2, 5) if attributes.get("data_format") == "NCDHW" else slice(1, 4)
    window = attributes.get("ksize", attributes.get("ksizes"))
    window = window[axes] if window else case.input(1).shape[:3]
    from_last_start = (np.array(case.input(0).shape[axes]) - 1) % attributes["strides"][axes] + 1
    return bool((from_last_start - window >= 2).any())


@rule("choice-of-vectors", "Svd SelfAdjointEigV2")
def chooses_vectors(mismatch):
    """The signs of the vectors are arbitrary. opdock's are orthonormal and give the matrix"""
    if not mismatch.is_in_values or len(mismatch.ours) == 1:
        return False
    is_finite = np.isfinite(mismatch.case.input(0)).all((-2, -1))
    if misses(mismatch.ours[0], mismatch.theirs[0])[is_finite].any():
        return False
    x, values, *vectors = (widened(a)[is_finite] for a in [mismatch.case.input(0), *mismatch.ours])
    if mismatch.case.op != "Svd":
        x = np.tril(x) + np.tril(x, -1).mT
    left, right = (each[..., : values.shape[-1]] for each in (vectors[0], vectors[-1]))
    bound = 0.05 if mismatch.ours[0].itemsize == 2 else 1e-4
    return np.allclose(left * values[..., None, :] @ right.mT, x, bound, bound * 10) and all(
        np.allclose(each.mT @ each, np.eye(each.shape[-1]), 0, bound) for each in vectors
    )


@rule("no-cholesky-factor", "Cholesky")
def leaves_upper_triangle(mismatch):
    """When it fails, TensorFlow fills the lower triangle with NaN and leaves the upper unset"""
    return mismatch.only_where(
        lambda _, ours, theirs: np.isnan(theirs[..., :1, :1]) & np.triu(ours == 0, 1)
    )


@rule("beyond-the-length", "BlockLSTM BlockLSTMV2")
def leaves_later_steps(mismatch):
    """TensorFlow leaves the gates of the steps beyond the length unset. opdock gives zeros"""
    length = mismatch.case.input(0)
    return mismatch.only_where(
        lambda _, ours, __: (np.arange(len(ours)) >= length)[:, None, None] & (ours == 0)
    )


@rule("empty-batch-norm", "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def has_no_statistics(mismatch):
    """For an empty input TensorFlow reports NaN, even in place of the statistics it was given"""
    is_empty = mismatch.case.input(0).size == 0
    return is_empty and mismatch.only_where(lambda _, __, theirs: np.isnan(theirs))


@rule("cast-out-of-range", "Cast")
def casts_out_of_range(mismatch):
    """C++ leaves undefined the cast of a float that the integer dtype cannot hold"""
    x = mismatch.case.input(0)
    if not mismatch.is_in_values or not is_inexact(x) or mismatch.ours[0].dtype.kind not in "iu":
        return False
    limits, whole = np.iinfo(mismatch.ours[0].dtype), np.trunc(widened(x).real)
    return mismatch.only_where(lambda *_: ~((whole >= limits.min) & (whole < limits.max + 1)))


@rule("hash-of-zero", "Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2 ListDiff")
def hashes_zeros_apart(mismatch):
    """TensorFlow hashes the two 16-bit zeros apart, so chance decides whether they are equal"""
    results = rerun(mismatch.case, lambda x: x + x.dtype.type(0))
    is_half = mismatch.case.input(0).itemsize == 2 and not mismatch.we_refuse()
    return is_half and results is not None and difference(mismatch.ours, results) is None


@rule("any-size-fits", "Reshape")
def reshapes_nothing(mismatch):
    """Beside a size of 0, any size can stand for -1"""
    sizes = mismatch.case.input(1).ravel().tolist()
    return 0 in sizes and -1 in sizes and mismatch.case.input(0).size == 0


@rule("gap-in-a-list", LIST_OPS)
def leaves_malformed_items(mismatch):
    """A scatter past a list's end fills the gap with empty floats, not with unset items"""
    ops = [call.op for call in mismatch.case.last.in_order()]
    if "TensorListScatterIntoExistingList" not in ops or "Concat" not in ops[-1]:
        return False
    if mismatch.we_refuse() or mismatch.peer_refuses():
        return False
    ours, theirs = mismatch.ours[1], mismatch.theirs[1]
    return (
        ours.shape == theirs.shape and (ours != theirs).any() and not theirs[ours != theirs].any()
    )
