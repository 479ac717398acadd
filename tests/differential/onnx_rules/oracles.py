"""Second opinions on a mismatch: the peer on an equivalent case, higher precision, ONNX's own
reference evaluator."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np
from comparing import Value, difference, have_same_form, is_inexact, misses, tensors_in, widened
from onnx.reference import ReferenceEvaluator
from onnx_cases.model import OnnxCase
from suite import Mismatch, NoKernelError, Refusal


def peer_results(case: OnnxCase) -> list[Value] | None:
    try:
        results = case.run_peer(case.inputs)
    except NoKernelError:
        return None
    return None if isinstance(results, Refusal) else results


def reference_results(case: OnnxCase) -> list[Value] | None:
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            results = ReferenceEvaluator(case.model(case.inputs)).run(None, case.inputs)
    except Exception:  # It lacks many ops and attributes, and fails in many ways.
        return None
    return [value if isinstance(value, list) else np.asarray(value) for value in results]


def we_match(mismatch: Mismatch, results: list[Value] | None) -> bool:
    return (
        results is not None and not mismatch.we_refuse() and not difference(mismatch.ours, results)
    )


def with_floats(case: OnnxCase, change: Callable[[np.ndarray], np.ndarray]) -> OnnxCase:
    floats = {k: v for k, v in case.inputs.items() if isinstance(v, np.ndarray) and is_inexact(v)}
    with np.errstate(all="ignore"):
        return case.changed({name: np.array(change(value)) for name, value in floats.items()})


def holds_any(case: OnnxCase, test: Callable[[np.ndarray], np.ndarray]) -> bool:
    """Whether the test holds for some float of the inputs."""
    return any(is_inexact(x) and test(x).any() for x in tensors_in(list(case.inputs.values())))


def _local_response_norm(case: OnnxCase) -> list[Value]:
    x, size = widened(case.input(0)), case.attribute("size")
    squares = np.pad(x * x, [(0, 0), (size // 2, size // 2), (0, 0), (0, 0)])
    mean = np.lib.stride_tricks.sliding_window_view(squares, size, axis=1).mean(-1)
    base = case.attribute("bias", 1) + case.attribute("alpha", 1e-4) * mean
    return [x / base ** case.attribute("beta", 0.75)]


def in_higher_precision(case: OnnxCase) -> list[Value] | None:
    """By the reference if it matches ONNX Runtime on tame values, and so reads the definition
    alike. Else by ONNX Runtime."""
    if not holds_any(case, np.isfinite):
        return None
    if case.op == "LRN":  # Neither has it rightly in float64.
        with np.errstate(all="ignore"):
            return _local_response_norm(case)
    wide = with_floats(case, widened)
    tame = with_floats(case, lambda x: np.nan_to_num(x).clip(-4, 4))
    expected, found = peer_results(tame), reference_results(tame)
    if (
        expected
        and found
        and not difference(found, expected)
        and (results := reference_results(wide))
    ):
        return results
    return peer_results(wide) or peer_results(with_floats(case, lambda x: x.astype(np.float32)))


def with_substitutes(mismatch: Mismatch, test: Callable[[np.ndarray], np.ndarray]) -> list | None:
    """The peer's tensors when the floats that pass the test are each of several finite numbers."""
    if not mismatch.is_in_values or not holds_any(mismatch.case, test):
        return None
    runs = [
        peer_results(
            with_floats(mismatch.case, lambda x, n=number: np.where(test(x), x.dtype.type(n), x))
        )
        for number in (0.25, -30, 30)
    ]
    if not all(run and have_same_form(run, mismatch.theirs) for run in runs):
        return None
    return list(zip(*map(tensors_in, runs), strict=True))


def varies(runs: tuple[np.ndarray, ...]) -> np.ndarray:
    return misses(runs[0], runs[1]) | misses(runs[0], runs[2])


def message_is_among(mismatch: Mismatch, patterns: Mapping[str, str], ours: bool = False) -> bool:
    """`patterns` lists, by pattern of a refusal, the ops that it is for."""
    refuses = mismatch.we_refuse if ours else mismatch.peer_refuses
    name = mismatch.case.op.rpartition("::")[2]
    return any(name in ops.split() and refuses(pattern) for pattern, ops in patterns.items())


def has_empty_input(m: Mismatch) -> bool:
    return any(x.size == 0 for x in tensors_in(list(m.case.inputs.values())))
