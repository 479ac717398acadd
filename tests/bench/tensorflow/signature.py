"""Runs a SavedModel in TensorFlow. As a program: signature.py FOLDER INPUT.npy THREADS"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf


class Signature:
    """A process can set its number of threads only once."""

    def __init__(self, folder: Path, threads: int) -> None:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        self._model = tf.saved_model.load(folder)
        self._function = self._model.signatures["serving_default"]
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, Any] = {}

    def feed(self, inputs: dict[str, npt.NDArray[Any]]) -> None:
        self._inputs = {name: tf.constant(values) for name, values in inputs.items()}

    def run(self) -> None:
        self._outputs = self._function(**self._inputs)

    def output(self, name: str) -> npt.NDArray[Any]:
        return np.asarray(self._outputs[name])

    def gradients(
        self, inputs: dict[str, npt.NDArray[Any]], output: str, cotangent: npt.NDArray[Any]
    ) -> dict[str, npt.NDArray[Any]]:
        """By name, for the float inputs and the trainable variables."""
        self.feed(inputs)
        sources = {name: x for name, x in self._inputs.items() if x.dtype.is_floating}
        sources |= {v.name.removesuffix(":0"): v for v in self._function.trainable_variables}
        with tf.GradientTape() as tape:
            tape.watch(list(sources.values()))
            y = self._function(**self._inputs)[output]
        found = tape.gradient(y, sources, output_gradients=tf.constant(cotangent))
        return {name: np.asarray(tf.convert_to_tensor(each)) for name, each in found.items()}

    def float_variables(self) -> list[npt.NDArray[Any]]:
        return [np.asarray(each) for each in self._model.variables if each.dtype.is_floating]

    def close(self) -> None:
        del self._function, self._model


def main() -> None:
    folder, input_file, threads = sys.argv[1:]
    signature = Signature(Path(folder), int(threads))
    signature.feed({"input": np.load(input_file)})
    signature.run()
    print(signature.output("output_0").argmax(), flush=True)


if __name__ == "__main__":
    main()
