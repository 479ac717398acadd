"""Rules for mismatches that come from rounding, which hold for any peer."""

from collections.abc import Callable

import numpy as np
from comparing import Value, have_same_form, is_inexact, misses, tensors_in, widened
from suite import Case, Mismatch, Refusal, Rule

NUDGES = 8


def _nudged(value: Value, rng: np.random.Generator) -> Value:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fc":
        return value
    step = np.finfo(value.dtype).eps * (1 if value.dtype == np.float16 else 4)
    with np.errstate(all="ignore"):
        return np.array(value * (1 + rng.choice([-step, step], value.shape))).astype(value.dtype)


def _is_ill_conditioned(mismatch: Mismatch) -> bool:
    if not mismatch.is_in_values:
        return False
    case, rng = mismatch.case, np.random.default_rng(0)
    runs = []
    for _ in range(NUDGES):
        run = case.run_peer({name: _nudged(value, rng) for name, value in case.inputs.items()})
        if not isinstance(run, Refusal) and have_same_form(run, mismatch.theirs):
            runs.append(tensors_in(run))

    def is_within_spread(number: int, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        if not runs or not is_inexact(ours):
            return np.zeros(ours.shape, bool)
        others = [widened(run[number]) for run in runs]
        moves = np.nan_to_num([abs(other - widened(theirs)) for other in others])
        return abs(widened(ours) - widened(theirs)) <= moves.max(axis=0)

    return mismatch.excuse(is_within_spread)


def ill_conditioned(ops: set[str]) -> Rule:
    """Only for ops that are continuous: at a jump, it would excuse the wrong side."""
    return Rule(
        "ill-conditioned",
        "The peer's own result moves as far when its inputs move by a few units in the last place",
        _is_ill_conditioned,
        ops,
    )


def nearer_exact(exact: Callable[[Case], list[Value] | None]) -> Rule:
    """`exact` computes a case in higher precision, or gives None where it cannot."""

    def applies(mismatch: Mismatch) -> bool:
        truths = exact(mismatch.case) if mismatch.is_in_values else None
        if truths is None:
            return False
        truths = tensors_in(truths)

        def is_nearer(number: int, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            truth = truths[number]
            if truth.shape != ours.shape:
                return np.zeros(ours.shape, bool)
            matches = ~misses(ours, truth.astype(ours.dtype))
            if not is_inexact(ours):
                return matches
            errors = [abs(widened(side) - truth) for side in (ours, theirs)]
            return matches | (np.isfinite(errors[1]) & (errors[0] < errors[1]))

        return mismatch.excuse(is_nearer)

    return Rule("nearer-exact", "opdock is nearer the result in higher precision", applies)
