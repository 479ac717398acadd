"""Other results of ONNX Runtime that are undefined, or further from the exact ones."""

import numpy as np
from comparing import is_inexact, misses, widened
from suite import Mismatch

from . import equivalents
from .groups import (
    Rules,
)
from .oracles import (
    has_empty_input,
    peer_results,
    reference_results,
    we_match,
    with_floats,
)
from .rewrites import matches_peer_on

RULES = Rules()


@RULES.rule("Gather Col2Im Slice OneHot SplitToSequence DFT MaxUnpool")
def peer_departs_from_definition(m: Mismatch) -> bool:
    """opdock matches ONNX's reference where ONNX Runtime drops gathered strings, mixes Col2Im's
    channels, reads an end of INT_MAX backwards, wraps negative OneHot indices before opset 11,
    squeezes given splits, does not pad an unpooled image or cuts an inverse transform wrongly"""
    case = m.case
    x, second = case.input(0), case.input(1)
    is_known_fault = {
        "Gather": lambda: x.dtype == object,
        "Slice": lambda: case.input(4) is not None and (case.input(2) >= 2**31 - 1).any(),
        "SplitToSequence": lambda: second is not None and case.attribute("keepdims") == 0,
        "MaxUnpool": lambda: case.input(2) is not None,
        "DFT": lambda: second is not None and case.attribute("inverse"),
    }
    if case.op == "OneHot":
        beyond = np.where(x <= -1, second.ravel()[0], x).astype(x.dtype)
        return case.opset < 11 and we_match(m, peer_results(case.changed({"x0": beyond})))
    if case.op == "Slice" and is_known_fault["Slice"]():
        ends = np.minimum(case.input(2), 2**31 - 2)
        return we_match(m, peer_results(case.changed({"x2": ends})))
    if case.op == "DFT" and case.attribute("onesided") and is_known_fault["DFT"]():
        spectrum = widened(x[..., [0, -1]]).copy().view(complex)[..., 0]
        default = 1 if case.opset < 20 else -2
        axis = case.attribute("axis", default) if case.input(2) is None else int(case.input(2))
        with np.errstate(all="ignore"):
            signal = np.fft.irfft(spectrum, int(second), axis % x.ndim)[..., None].astype(x.dtype)
        return m.excuse(
            lambda _, a, __: ~misses(a, signal) | ~(np.isfinite(a) | np.isfinite(signal))
        )
    if case.op == "Col2Im":
        results = reference_results(with_floats(case, widened))
        return len(second) != 2 and we_match(m, results and [results[0].astype(x.dtype)])
    return is_known_fault[case.op]() and we_match(m, reference_results(case))


@RULES.rule("StringSplit")
def empty_string(m: Mismatch) -> bool:
    """With a delimiter, an empty string is one empty part, as in Python and TensorFlow. ONNX
    Runtime gives no part"""
    x = m.case.input(0)
    results = peer_results(m.case.changed({"x0": np.where(x == "", "#", x).astype(object)}))
    return bool(results) and we_match(m, [np.where(results[0] == "#", "", results[0]), results[1]])


@RULES.rule("RNN GRU LSTM Scan")
def no_steps(m: Mismatch) -> bool:
    """After no steps the state is the first one. ONNX Runtime gives zeros or leaves it unwritten"""
    if not m.is_in_values or not has_empty_input(m):
        return False
    first = [m.case.input(1)] if m.case.op == "Scan" else [None, *map(m.case.input, (5, 6))]
    return m.excuse(
        lambda number, ours, _: ours == 0 if first[number] is None else ~misses(ours, first[number])
    )


@RULES.rule("MeanVarianceNormalization")
def no_variance(m: Mismatch) -> bool:
    """ONNX Runtime leaves out the definition's epsilon, which counts if the values hardly vary"""
    x, axes = widened(m.case.input(0)), tuple(m.case.attribute("axes", [0, 2, 3]))
    return m.excuse(
        lambda _, ours, __: (
            ~misses(ours, (x - x.mean(axes, keepdims=True)) / (x.std(axes, keepdims=True) + 1e-9))
        )
    )


@RULES.rule("QLinearAveragePool")
def overhang_counted(m: Mismatch) -> bool:
    """ONNX Runtime counts the cells by which a last window overhangs the padding, though not in the
    AveragePool that was quantised. opdock matches that one"""
    if not m.case.attribute("ceil_mode") or not m.case.attribute("count_include_pad"):
        return False
    steps = equivalents.pooled_in_floats(m.case)
    return m.excuse(lambda _, ours, __: abs(ours - steps) <= 0.501)


@RULES.rule("GridSample")
def position_beyond_integers(m: Mismatch) -> bool:
    """A position that int32 or a float's fraction cannot hold has no defined cell"""
    is_far = (~(abs(widened(m.case.input(1))) < 1e4)).any(-1)[:, None]
    return m.excuse(lambda *_: is_far)


@RULES.rule("ReduceMean NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def mean_of_nothing(m: Mismatch) -> bool:
    """The definition leaves it open. opdock gives NaN or refuses, as PyTorch does"""
    is_empty = m.case.input(0).size == 0
    return is_empty and (m.we_refuse("mean of no") or m.excuse(lambda _, ours, __: ours != ours))


@RULES.rule("Gemm FusedGemm")
def unread_addend(m: Mismatch) -> bool:
    """With beta 0 the addend is not read, so no run checks its size"""
    return m.case.attribute("beta") == 0 and m.peer_refuses("Invalid bias shape")


@RULES.rule("Cast CastLike")
def shortest_digits(m: Mismatch) -> bool:
    """ONNX Runtime writes 8 digits. opdock's text reads back as the very number"""
    x = m.case.input(0)
    if not m.is_in_values or m.ours[0].dtype != object or not is_inexact(x):
        return False
    return m.excuse(lambda _, ours, __: ours.astype(float).astype(x.dtype) == x)


@RULES.rule("Resize")
def uncropped_region(m: Mismatch) -> bool:
    """On an axis that keeps its size, ONNX Runtime ignores the region that TensorFlow crops"""
    case = m.case
    if (
        not m.is_in_values
        or case.attribute("coordinate_transformation_mode") != "tf_crop_and_resize"
    ):
        return False
    is_kept = np.equal(m.ours[0].shape, case.input(0).shape)[case.attribute("axes", slice(None))]
    starts, ends = case.input(1).reshape(2, -1)
    return (is_kept & ((starts != 0) | (ends != 1))).any()


@RULES.rule("Resize")
def tie_missed_by_rounding(m: Mismatch) -> bool:
    """A position lies exactly between two choices, and ONNX Runtime's rounded scale misses it"""
    case = m.case
    if not m.is_in_values or case.attribute("mode", "nearest") != "nearest":
        return False
    is_asymmetric = (
        case.opset == 10 or case.attribute("coordinate_transformation_mode") == "asymmetric"
    )
    is_tie = np.zeros(m.ours[0].shape, bool)
    for axis, scale in enumerate(equivalents.resize_scales(case, m.ours[0].shape)):
        if scale * 1024 % 1:
            cells = np.indices(is_tie.shape)[axis] + (0 if is_asymmetric else 0.5)
            is_tie |= abs(2 * cells / scale - np.round(2 * cells / scale)) < 1e-5
    return m.excuse(lambda *_: is_tie)


@RULES.rule("GroupQueryAttention")
def padding_tokens(m: Mismatch) -> bool:
    """With a local window, ONNX Runtime's kernels differ on the tokens that only pad a prompt"""
    is_padding = np.arange(m.case.input(0).shape[1])[:, None] > m.case.input(5)[:, None, None]
    has_window = m.case.attribute("local_window_size") is not None
    return has_window and m.excuse(lambda number, *_: number == 0 and is_padding)


@RULES.rule("Attention MultiHeadAttention QAttention")
def all_keys_masked(m: Mismatch) -> bool:
    """Where every key is masked, both sides add -10000 to each score, which rounds it by 5e-4"""
    if "::" not in m.case.op or not m.is_in_values or m.case.attribute("mask_filter_value"):
        return False
    absorbed = peer_results(m.case.changed(mask_filter_value=-1e30))[0]
    mask = m.case.input(5 if m.case.op.endswith("QAttention") else 3)
    if mask is not None and mask.shape[1:] == (1,):  # ONNX Runtime drops a mask of one column.
        absorbed = np.where(mask[:, None] == 0, np.nan, absorbed)
    bound = 2e-3 * np.nanmax(abs(widened(m.theirs[0])), initial=1)
    return m.excuse(
        lambda number, ours, theirs: (
            number == 0 and (theirs != absorbed) & (abs(ours - theirs) <= bound)
        )
    )


@RULES.rule("MaxUnpool")
def empty_image(m: Mismatch) -> bool:
    """An empty axis stays empty, where ONNX Runtime's formula can give it cells"""
    return has_empty_input(m) and not m.we_refuse() and m.ours[0].size == 0


@RULES.rule("Shrink")
def integers_through_float32(m: Mismatch) -> bool:
    """ONNX Runtime rounds a large integer to float32, and opdock does not"""
    x = m.case.input(0)
    exact = x - np.sign(x) * float(m.case.attribute("bias", 0))
    return not is_inexact(x) and m.excuse(
        lambda _, ours, __: (abs(exact) > 2**22) & (abs(ours - exact) <= 1 + 1e-15 * abs(exact))
    )


@RULES.rule("Cast")
def tie_to_a_few_bits(m: Mismatch) -> bool:
    """To an integer of 2 or 4 bits, the definition rounds a tie to even, and ONNX Runtime away"""
    x = m.case.input(0)
    is_narrow = m.case.attribute("to") in (21, 22, 25, 26)
    return is_narrow and is_inexact(x) and m.excuse(lambda *_: widened(x) % 1 == 0.5)


@RULES.rule("Bernoulli")
def inverted_bernoulli(m: Mismatch) -> bool:
    """ONNX Runtime gives 1 with probability 1 - p"""
    return m.is_in_values and np.array_equal(m.ours[0] != 0, m.case.input(0) != 0)


@RULES.rule("Dropout")
def unwritten_mask(m: Mismatch) -> bool:
    """Before opset 12, ONNX Runtime leaves the mask unwritten. Nothing is dropped"""
    return m.case.opset < 12 and m.excuse(lambda number, ours, _: (ours == 1) & (number == 1))


@RULES.rule(
    "MatMulInteger DynamicQuantizeMatMul MatMulIntegerToFloat QLinearMatMul QGemm MatMulInteger16"
)
def empty_sum(m: Mismatch) -> bool:
    """ONNX Runtime leaves the result of a product of depth 0 unwritten"""
    return m.is_in_values and m.case.input(0).size == 0


@RULES.rule("NonZero")
def indices_of_a_scalar(m: Mismatch) -> bool:
    """A scalar has no indices, by the definition and in PyTorch. ONNX Runtime gives it one"""
    x = m.case.input(0)
    return x.ndim == 0 and not m.we_refuse() and m.ours[0].shape == (0, int(x != 0))


@RULES.rule("AffineGrid")
def single_cell_grid(m: Mismatch) -> bool:
    """With aligned corners, the only cell of an axis is at 0 as in PyTorch, and not at 1"""
    if not m.case.attribute("align_corners") or 1 not in m.case.input(1)[2:]:
        return False
    theta = m.case.input(0).copy()
    with np.errstate(all="ignore"):
        theta[:, :, :-1][:, :, m.case.input(1)[:1:-1] == 1] *= 0
    return matches_peer_on(m, m.case.changed({"x0": theta}))


@RULES.rule("Resize Upsample")
def truncated_interpolation(m: Mismatch) -> bool:
    """opdock rounds an interpolated integer to the nearest, and ONNX Runtime does not"""
    x = m.case.input(0)
    real = None if is_inexact(x) else peer_results(m.case.changed({"x0": x.astype(np.float32)}))
    slack = 0.5 + 1e-5 * abs(x.astype(float)).max(initial=1)
    return real is not None and m.excuse(lambda _, ours, __: abs(ours - real[0]) <= slack)
