"""Times whole calls from Python on tree ensembles, and checks the results. See `run`."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy as np
import onnxruntime
from ensembles import ENSEMBLES, Rows, onnx_file, own_predictor
from turns import wait_until_idle

import opdock

SECONDS_PER_TURN = 0.02

Predictor = Callable[[Rows], Any]


def load(runtime: Any, name: str, threads: int) -> tuple[Predictor, float]:
    """Also gives the ms from the file to the first result."""
    file, row = onnx_file(name), ENSEMBLES[name].rows(1, seed=2)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    start = time.perf_counter()
    session = runtime.InferenceSession(file, options, ["CPUExecutionProvider"])
    session.run(None, {"X": row})
    return lambda rows: session.run(None, {"X": rows}), 1000 * (time.perf_counter() - start)


def take_turn(call: Callable[[], Any]) -> float:
    """In µs. The first call is a warm-up, unless it fills the turn."""
    wait_until_idle()
    marks = [time.perf_counter()]
    while marks[-1] - marks[0] < SECONDS_PER_TURN:
        call()
        marks.append(time.perf_counter())
    times = list(np.diff(marks))
    return 1e6 * float(statistics.median(times[1:] or times))


def as_array(output: Any) -> Rows:
    return np.array([list(row.values()) for row in output] if isinstance(output, list) else output)


def agree(ours: list[Any], theirs: list[Any]) -> bool:
    """The scores come last. Labels come first, and rounding may tip them where scores tie."""
    scores = as_array(theirs[-1])
    # A single score is compared with 0.
    ranked = np.sort(np.pad(scores, ((0, 0), (int(scores.shape[1] == 1), 0))))
    is_clear = ranked[:, -1] - ranked[:, -2] > 1e-4
    labels_agree = len(ours) == 1 or np.array_equal(ours[0][is_clear], theirs[0][is_clear])
    return labels_agree and np.allclose(as_array(ours[-1]), scores, 1e-3, 1e-4)


def print_row(name: str, case: str, times: list[list[float]]) -> None:
    """`times` has a list of rounds for opdock, and then for each peer."""
    cells = [f"{statistics.median(times[0]):,.1f}"]
    for peer in times[1:]:
        ratio = statistics.median(np.divide(peer, times[0]))
        cells += [f"{statistics.median(peer):,.1f}", f"{ratio:.1f}"]
    print("|", " | ".join([f"`{name}`", case, *cells, "", ""][:7]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--models", nargs="+", choices=ENSEMBLES, default=list(ENSEMBLES))
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 100, 10_000])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    print("| Model | Rows | opdock, µs | ONNX Runtime | Over it | Own predictor | Over it |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    wrong = []
    for name in arguments.models:
        ours, our_load = load(opdock, name, arguments.threads)
        theirs, their_load = load(onnxruntime, name, arguments.threads)
        predictors = [ours, theirs, *filter(None, [own_predictor(name, arguments.threads)])]
        for count in arguments.rows:
            rows = ENSEMBLES[name].rows(count, seed=2)
            if not agree(ours(rows), theirs(rows)):
                wrong.append(f"{name} on {count} rows")
            calls = [partial(predictor, rows) for predictor in predictors]
            rounds = [[take_turn(call) for call in calls] for _ in range(arguments.rounds)]
            print_row(name, f"{count:,}", np.transpose(rounds).tolist())
        print_row(name, "load, ms", [[our_load], [their_load]])
    if wrong:
        sys.exit(f"the results differ from ONNX Runtime's for {', '.join(wrong)}")


if __name__ == "__main__":
    main()
