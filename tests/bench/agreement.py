"""Checks that opdock gives ONNX Runtime's results."""

import math
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from engines import Engine, OnnxRuntime, Opdock
from models import Model
from sessions import Arrays, Session, each_of

Transcript = list[tuple[Arrays, Arrays]]
"""The inputs and outputs of each run."""


def tolerance_used(actual: npt.NDArray[Any], expected: npt.NDArray[Any]) -> float:
    """The largest error as a share of its tolerance: above 1 is a mismatch."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return math.inf
    if expected.dtype in (np.int8, np.uint8):
        # These are quantised tensors, where a sum that is nearly a tie can round either way.
        levels = np.abs(actual.astype(np.int16) - expected)
        return math.inf if levels.max(initial=0) > 1 else float(levels.mean()) / 1e-3
    if expected.dtype.kind != "f":
        return 0 if np.array_equal(actual, expected) else math.inf
    absolute, relative = (1e-3, 1e-2) if expected.dtype == np.float16 else (1e-4, 1e-3)
    differs = (actual != expected) & ~(np.isnan(actual) & np.isnan(expected))
    got, wanted = actual[differs].astype(np.float64), expected[differs].astype(np.float64)
    if not (np.isfinite(got).all() and np.isfinite(wanted).all()):
        return math.inf
    return float(np.max(np.abs(got - wanted) / (absolute + relative * np.abs(wanted)), initial=0))


def record(session: Session, engine: Engine, output_names: list[str]) -> Transcript:
    runs: Transcript = []

    def step(inputs: Arrays) -> Arrays:
        engine.feed(inputs)
        engine.run()
        outputs = {name: engine.output(name) for name in output_names}
        runs.append((inputs, outputs))
        return outputs

    session(step)
    return runs


def largest_error(actual: Transcript, expected: Transcript) -> tuple[float, str]:
    """As a share of the tolerance, and where it is."""
    return max(
        (tolerance_used(got[name], wanted[name]), f"'{name}' of run {run}")
        for run, ((_, got), (_, wanted)) in enumerate(zip(actual, expected, strict=True))
        for name in wanted
    )


def transcripts(
    file: Path, session: Session, threads: int, instructions: str, optimize: bool = True
) -> tuple[Transcript, Transcript]:
    """Ours, and ONNX Runtime's."""
    with (
        closing(Opdock(file, threads, instructions)) as ours,
        closing(OnnxRuntime(file, threads, optimize)) as theirs,
    ):
        names = theirs.output_names
        return record(session, ours, names), record(session, theirs, names)


def stage_starts(model: onnx.ModelProto, cuts: Sequence[str]) -> list[onnx.NodeProto]:
    weights = {weight.name for weight in model.graph.initializer}
    named = (node for node in model.graph.node if node.op_type in cuts or node.name in cuts)
    return [node for node in named if node.input[0] not in weights]


def staged_transcripts(
    cuts: Sequence[str], file: Path, session: Session, threads: int, instructions: str
) -> tuple[Transcript, Transcript]:
    """The tensor that goes into each stage becomes an output. The stage reads a new input in its
    place, which is ONNX Runtime's value in both runtimes."""
    model = onnx.load(file)
    nodes = stage_starts(model, cuts)
    names = sorted({node.input[0] for node in nodes})
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names)
    with tempfile.TemporaryDirectory() as folder:
        variant = Path(folder, "model.onnx")
        onnx.save(model, variant)
        with closing(OnnxRuntime(variant, threads)) as theirs:
            cases = [
                inputs | {f"{name}/fed": outputs[name] for name in names}
                for inputs, outputs in record(session, theirs, names)
            ]
        for node in nodes:
            node.input[0] += "/fed"
        for name in names:
            values = cases[0][f"{name}/fed"]
            dtype = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
            fed = onnx.helper.make_tensor_value_info(f"{name}/fed", dtype, [None] * values.ndim)
            model.graph.input.append(fed)
        onnx.save(model, variant)
        # Its optimiser would turn a quantised softmax into an approximation.
        return transcripts(variant, each_of(*cases), threads, instructions, optimize=False)


def report(title: str, actual: Transcript, expected: Transcript) -> bool:
    error, place = largest_error(actual, expected)
    verdict = "matches" if error <= 1 else f"DIFFERS, most in {place}"
    print(
        f"{title}: {verdict}; runs {len(actual)}, largest error {error:.3g} tolerances", flush=True
    )
    return error <= 1


def check(model: Model, threads: int, instructions: str) -> bool:
    file, title = model.fetch(), f"{model.name}, threads {threads}"
    actual, expected = transcripts(file, model.checked_runs, threads, instructions)
    if report(title, actual, expected):
        return True
    with closing(OnnxRuntime(file, threads, optimize=False)) as plain:
        own_error, _ = largest_error(
            record(model.checked_runs, plain, plain.output_names), expected
        )
    print(f"  ONNX Runtime differs from itself with no optimisation by {own_error:.3g} tolerances")
    # Stages decide only where ONNX Runtime fails the whole model's comparison too.
    if not model.cuts or own_error <= 1:
        return False
    title = f"  stage by stage, from identical inputs to {' and '.join(model.cuts)}"
    stages = staged_transcripts(model.cuts, file, model.checked_runs, threads, instructions)
    return report(title, *stages)
