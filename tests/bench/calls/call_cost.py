"""Prints the cost of one call on small models. Runtimes take turns, on one thread each."""

import statistics
import time
from collections.abc import Callable

import from_c
import from_python
import numpy as np
from call_cases import Case, Repeat, all_cases
from sessions import Arrays

TURNS = 100
SECONDS_PER_TURN = 0.002
CHECKED_CALLS = 10

Callers = dict[str, Callable[[Case, Arrays], Repeat]]

TABLES: dict[str, Callers] = {
    "Bound calls": {
        "opdock, C": from_c.opdock_bound,
        "ONNX Runtime, C": from_c.onnxruntime_bound,
        "opdock, Python": from_python.opdock_bound,
        "ONNX Runtime, Python": from_python.onnxruntime_bound,
    },
    "Plain calls from Python": {
        "`Model.run`": from_python.opdock_model,
        "`InferenceSession.run`": from_python.opdock_inference_session,
        "ONNX Runtime": from_python.onnxruntime_run,
    },
}


def checked(case: Case, caller: Callable[[Case, Arrays], Repeat]) -> Repeat:
    """Its results after a few calls, which depend on the carried state, must be ONNX Runtime's."""
    outputs, expected = case.new_outputs(), case.new_outputs()
    repeat = caller(case, outputs)
    repeat(CHECKED_CALLS)
    from_python.onnxruntime_run(case, expected)(CHECKED_CALLS)
    for name, array in expected.items():
        np.testing.assert_allclose(outputs[name], array, rtol=1e-3, atol=1e-4, equal_nan=False)
    return repeat


def seconds_per_call(repeat: Repeat, count: int) -> float:
    """Of the process's own time, which a busy machine disturbs less."""
    start = time.process_time()
    repeat(count)
    return (time.process_time() - start) / count


def median_microseconds(repeats: list[Repeat]) -> list[float]:
    counts = [2 + 2 * int(SECONDS_PER_TURN / seconds_per_call(each, 100) / 2) for each in repeats]
    turns = [list(map(seconds_per_call, repeats, counts)) for _ in range(TURNS)]
    return [1e6 * statistics.median(times) for times in zip(*turns, strict=True)]


def main() -> None:
    cases = all_cases()
    for heading, callers in TABLES.items():
        print(f"\n{heading}\n\n| Model |", " | ".join(callers), "|")
        print("|---" + "|--:" * len(callers) + "|")
        for title, case in cases.items():
            costs = median_microseconds([checked(case, caller) for caller in callers.values()])
            print(
                f"| {title} |",
                " | ".join(f"{cost:.{1 if cost >= 10 else 2}f} µs" for cost in costs),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
