"""The table of rules that explain mismatches, and what they share."""

import numpy as np
from comparing import have_same_form, is_inexact
from suite import Mismatch, NoKernelError, Refusal, Rule

from .graphs import Graph

RULES: list[Rule] = []


def rule(name: str, ops: str | None = None):
    """Registers a test of a mismatch. Its docstring is the reason."""

    def register(applies):
        reason = " ".join(applies.__doc__.split())
        RULES.append(Rule(name, reason, applies, ops and set(ops.split())))
        return applies

    return register


def rerun(case: Graph, change) -> list[np.ndarray] | None:
    """TensorFlow's results after `change` has been applied to each float input."""
    inputs = {
        name: np.asarray(change(x)) if is_inexact(x) else x for name, x in case.inputs.items()
    }
    try:
        results = case.run_peer(inputs)
    except (NoKernelError, TypeError):
        return None
    return None if isinstance(results, Refusal) else results


def response_norm(x, depth_radius=5, bias=1.0, alpha=1.0, beta=0.5):
    """TensorFlow has no kernel for LRN in float64."""
    channels = np.arange(x.shape[-1])
    is_near = abs(channels - channels[:, None]) <= depth_radius
    with np.errstate(all="ignore"):
        return x * (bias + alpha * np.where(is_near, x[..., None, :] ** 2, 0).sum(-1)) ** -beta


def holds(case: Graph, test) -> bool:
    return any(test(x).any() for x in case.inputs.values() if is_inexact(x))


def agrees_with(mismatch: Mismatch, results, excuse) -> bool:
    """Whether `excuse(ours, theirs, result)` holds at each element that differs."""
    if results is None or not mismatch.is_in_values or not have_same_form(results, mismatch.ours):
        return False
    return mismatch.only_where(lambda number, ours, theirs: excuse(ours, theirs, results[number]))


RESIZES = "ResizeBilinear ResizeBicubic ResizeArea ScaleAndTranslate CropAndResize"
CONVOLUTIONS = """Conv2D Conv3D DepthwiseConv2dNative Conv2DBackpropInput Conv3DBackpropInputV2
    Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropInput
    DepthwiseConv2dNativeBackpropFilter"""
