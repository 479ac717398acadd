"""Prints the cost of one Python call on tiny models. Runtimes take turns, on one thread each."""

import statistics
import time
import timeit
from collections.abc import Callable

import numpy as np
import onnx.parser
import onnxruntime

import opdock

TURNS = 200
CALLS_PER_TURN = 200

MODELS = {
    "One Relu": "g (float[1, 4] a) => (float[1, 4] y) { y = Relu(a) }",
    "Two dense layers": """g (float[n, 4] a) => (float[n, 2] y)
        <float[4, 2] v = {1, 2, 3, 4, 5, 6, 7, 8}, float[2, 2] w = {1, 2, 3, 4}> {
        p = MatMul(a, v) r = Relu(p) q = MatMul(r, w) y = Softmax(q) }""",
    "Four inputs, three outputs": """g (float[1, 4] a, float[1, 4] b, float[1, 4] c, float[1, 4] d)
        => (float[1, 4] x, float[1, 4] y, float[1, 4] z) {
        x = Add(a, b) y = Mul(c, d) z = Sub(a, d) }""",
}


def calls_of(graph: str) -> dict[str, Callable[[], object]]:
    header = '<ir_version: 10, opset_import: ["" : 21]>'
    contents = onnx.parser.parse_model(header + graph).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(contents, options, ["CPUExecutionProvider"])
    session = opdock.InferenceSession(contents, opdock.SessionOptions(intra_op_num_threads=1))
    model = session._model
    feed = {info.name: np.array([[-1, 0.5, 2, 0]], np.float32) for info in model.inputs}
    np.testing.assert_allclose(session.run(None, feed), peer.run(None, feed), 1e-5)
    return {
        "`Model.run`": lambda: model.run(feed),
        "`InferenceSession.run`": lambda: session.run(None, feed),
        "ONNX Runtime": lambda: peer.run(None, feed),
    }


def median_microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Of the process's own time, which a busy machine disturbs less."""
    turns: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(TURNS):
        for name, call in calls.items():
            turns[name].append(timeit.timeit(call, timer=time.process_time, number=CALLS_PER_TURN))
    return {name: 1e6 * statistics.median(times) / CALLS_PER_TURN for name, times in turns.items()}


def main() -> None:
    rows = {title: median_microseconds(calls_of(graph)) for title, graph in MODELS.items()}
    names = list(next(iter(rows.values())))
    print("| Model |", " | ".join(names), "|")
    print("|---" * (1 + len(names)) + "|")
    for title, costs in rows.items():
        print(f"| {title} |", " | ".join(f"{cost:.1f} µs" for cost in costs.values()), "|")


if __name__ == "__main__":
    main()
