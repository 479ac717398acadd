"""A saved model, and the results of a series of calls on it in TensorFlow."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import tensorflow as tf


@dataclass
class Call:
    signature: str | None
    fetch: list[str] | None
    inputs: dict[str, np.ndarray] = field(repr=False)
    expected: dict[str, np.ndarray] = field(repr=False)


@dataclass
class Recording:
    model: Path
    calls: list[Call]


def drawn(random: np.random.Generator, spec) -> np.ndarray:
    """Floats around 0, integers from 0 to 3, or bools. An unknown size is 1 to 3."""
    shape = [random.integers(1, 4) if size is None else size for size in spec.shape.as_list()]
    dtype = spec.dtype.as_numpy_dtype
    if spec.dtype.is_floating:
        return np.asarray(random.normal(size=shape), dtype)
    return np.asarray(random.integers(0, 2 if spec.dtype.is_bool else 4, shape), dtype)


def record_signatures(model: Path, names: list[str]) -> Recording:
    """Loads a SavedModel, and calls these signatures in turn."""
    loaded = tf.saved_model.load(str(model))
    random = np.random.default_rng(1)
    calls = []
    for name in names:
        function = loaded.signatures[name]
        specs = function.structured_input_signature[1]
        inputs = {key: drawn(random, spec) for key, spec in specs.items()}
        results = function(**{key: tf.constant(value) for key, value in inputs.items()})
        calls.append(Call(name, None, inputs, {k: np.array(v) for k, v in results.items()}))
    return Recording(model, calls)


def record_functions(folder: Path, owner, functions: dict, rounds: int = 4) -> Recording:
    """Saves tf.functions as signatures. Each round calls all of them, and the first twice."""
    signatures = {name: each.get_concrete_function() for name, each in functions.items()}
    tf.saved_model.save(owner, str(folder), signatures)
    return record_signatures(folder, [next(iter(functions)), *functions] * rounds)
