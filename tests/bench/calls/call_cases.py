"""The models whose calls are timed, and the arrays that are bound to them."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx.parser
from sessions import Arrays, speech_chunks

import opdock

ROOT = Path(__file__).resolve().parents[3]

Repeat = Callable[[int], object]
"""Makes an even number of calls."""

TINY_MODELS = {
    "One Relu": "g (float[1, 4] a) => (float[1, 4] y) { y = Relu(a) }",
    "Two dense layers": """g (float[n, 4] a) => (float[n, 2] y)
        <float[4, 2] v = {1, 2, 3, 4, 5, 6, 7, 8}, float[2, 2] w = {1, 2, 3, 4}> {
        p = MatMul(a, v) r = Relu(p) q = MatMul(r, w) y = Softmax(q) }""",
    "Four inputs, three outputs": """g (float[1, 4] a, float[1, 4] b, float[1, 4] c, float[1, 4] d)
        => (float[1, 4] x, float[1, 4] y, float[1, 4] z) {
        x = Add(a, b) y = Mul(c, d) z = Sub(a, d) }""",
}


@dataclass(frozen=True)
class Case:
    model: bytes
    inputs: Arrays
    """With the first values of those that are carried."""
    carry: dict[str, str] = field(default_factory=dict)

    def new_outputs(self) -> Arrays:
        """Arrays of NaN for the outputs that are not carried."""
        results = opdock.load(self.model, threads=1).run(self.inputs)
        names = (name for name in results if name not in self.carry)
        return {name: np.full_like(results[name], np.nan) for name in names}

    def plain_inputs(self) -> Arrays:
        return {name: x for name, x in self.inputs.items() if name not in self.carry.values()}

    def alternating_bindings(self, outputs: Arrays) -> list[tuple[Arrays, Arrays]]:
        """Inputs and outputs for even and odd calls, with which ONNX Runtime carries state with no
        copy: each writes the arrays that the other reads."""
        states = [{name: self.inputs[name].copy() for name in self.carry.values()} for _ in "01"]
        return [
            (self.inputs | read, outputs | {out: written[name] for out, name in self.carry.items()})
            for read, written in (states, states[::-1])
        ]


def tiny_case(graph: str) -> Case:
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21]>' + graph)
    row = np.array([[-1, 0.5, 2, 0]], np.float32)
    return Case(model.SerializeToString(), {info.name: row.copy() for info in model.graph.input})


def silero_case() -> Case:
    command = [str(ROOT / "scripts/fetch-package-data"), "silero-vad", "6.3", "silero_vad/data"]
    folder = Path(subprocess.check_output(command, text=True).rstrip("\n"))
    chunk = {name: array.copy() for name, array in speech_chunks(16000)[15].items()}
    return Case((folder / "silero_vad.onnx").read_bytes(), chunk, {"stateN": "state"})


def all_cases() -> dict[str, Case]:
    tiny = {title: tiny_case(graph) for title, graph in TINY_MODELS.items()}
    return tiny | {"Silero VAD, 32 ms of audio": silero_case()}
