"""Checks that `opdock grad` gives the gradients of tf.GradientTape."""

import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from agreement import Transcript, largest_error, report
from engines import BINDING, OpdockError
from export_keras import BUILDERS
from sessions import Arrays
from signature import Signature

OPDOCK = BINDING.parents[1] / "bin" / "opdock"
OUTPUT = "output_0"


def our_gradients(
    model: Path, inputs: Arrays, cotangents: Arrays, names: list[str], threads: int
) -> Arrays:
    with tempfile.TemporaryDirectory() as scratch:
        files = {name: Path(scratch, f"{name}.npz") for name in ("input", "cotangent", "output")}
        np.savez(files["input"], allow_pickle=False, **inputs)
        np.savez(files["cotangent"], allow_pickle=False, **cotangents)
        options = [f"--{name}={file}" for name, file in files.items()]
        goal = ["--of", OUTPUT, "--wrt", *names]
        command = [str(OPDOCK), "grad", str(model), *options, f"--threads={threads}", *goal]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise OpdockError(done.stderr.strip())
        with np.load(files["output"]) as gradients:
            return {name: gradients[name] for name in names}


def both_gradients(
    model: Path, theirs: Signature, cases: Transcript, threads: int
) -> tuple[Transcript, Transcript]:
    """Ours and TensorFlow's, for each case of inputs and cotangents."""
    actual: Transcript = []
    expected: Transcript = []
    for inputs, cotangents in cases:
        wanted = theirs.gradients(inputs, OUTPUT, cotangents[OUTPUT])
        actual.append((inputs, our_gradients(model, inputs, cotangents, list(wanted), threads)))
        expected.append((inputs, wanted))
    return actual, expected


def widened(arrays: Arrays) -> Arrays:
    return {name: x.astype(np.float64) if x.dtype.kind == "f" else x for name, x in arrays.items()}


def export_in_float64(name: str, narrow: Signature, folder: Path) -> None:
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    model = BUILDERS[name]()
    floats = [weight for weight in model.weights if weight.dtype == "float64"]
    for weight, values in zip(floats, narrow.float_variables(), strict=True):
        weight.assign(values)
    source = model.inputs[0]
    signature = [tf.TensorSpec(source.shape, source.dtype, name="input")]
    model.export(folder, input_signature=signature, verbose=False)


def in_float64(
    name: str, narrow: Signature, cases: Transcript, threads: int
) -> tuple[Transcript, Transcript]:
    """As both_gradients, for the same model and numbers with float64 in the place of float32."""
    wide_cases = [(widened(inputs), widened(cotangents)) for inputs, cotangents in cases]
    with tempfile.TemporaryDirectory() as scratch:
        export_in_float64(name, narrow, Path(scratch))
        with closing(Signature(Path(scratch), threads)) as theirs:
            return both_gradients(Path(scratch), theirs, wide_cases, threads)


def rounding_error(narrow: Transcript, exact: Transcript) -> float:
    """In tolerances. The gradients go by position, since Keras numbers its layers as it goes."""
    renamed = [
        (inputs, dict(zip(wanted, widened(got).values(), strict=True)))
        for (inputs, got), (_, wanted) in zip(narrow, exact, strict=True)
    ]
    return largest_error(renamed, exact)[0]


def check_gradients(folder: Path, theirs: Signature, forward: Transcript, threads: int) -> bool:
    """Of the output times noise: the plain sum of a normalised output has no gradient to check."""
    random = np.random.default_rng(0)
    cases: Transcript = [
        (inputs, {OUTPUT: random.uniform(-1, 1, outputs[OUTPUT].shape).astype(np.float32)})
        for inputs, outputs in forward
    ]
    actual, expected = both_gradients(folder / "saved_model", theirs, cases, threads)
    if report(f"{folder.name}, {len(expected[0][1])} gradients", actual, expected):
        return True
    wide, exact = in_float64(folder.name, theirs, cases, threads)
    own_error = rounding_error(expected, exact)
    print(
        f"  from TensorFlow's float64 gradients, its float32 ones differ by {own_error:.3g}",
        f"tolerances and ours by {rounding_error(actual, exact):.3g}",
    )
    # float64 decides only where TensorFlow fails the comparison in float32 too.
    return report("  both in float64", wide, exact) and own_error > 1
