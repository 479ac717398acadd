"""Checks and times opdock on a GPU beside PyTorch, eager and compiled, at equal precision.

Every timed run takes its inputs from the CPU's memory and brings its result back there. The three
take turns, round by round, and each time is the median of its rounds' medians.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from networks import NETWORKS, Inputs, Network

LARGEST_ERROR = {"float32": 1e-4, "tf32": 2e-2, "float16": 2e-2}
"""From PyTorch's float32 result, as a share of that result's largest magnitude."""
WARM_UP_RUNS = 5


class Opdock:
    """The program, on one model. It keeps its files in `folder`."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._program = options.opdock
        self._folder = folder
        backend = {"name": options.backend}
        if options.backend == "cuda":
            backend["precision"] = options.precision
        (folder / "config.yaml").write_text(json.dumps({"backends": [backend]}))

    def export(self, network: Network, inputs: Inputs) -> None:
        np.savez(self._folder / "inputs.npz", **{name: x.numpy() for name, x in inputs.items()})
        torch.onnx.export(
            network.layers.cpu(),
            tuple(inputs.values()),
            str(self._folder / "model.onnx"),
            input_names=list(inputs),
            output_names=["result"],
            opset_version=17,
            dynamo=False,
        )

    def result(self) -> Any:
        self._call("run", "--output", "result.npz")
        with np.load(self._folder / "result.npz") as arrays:
            return torch.from_numpy(arrays["result"])

    def median_ms(self, runs: int) -> float:
        return float(json.loads(self._call("bench", "--json", "--runs", str(runs)))["median_ms"])

    def _call(self, verb: str, *arguments: str) -> str:
        files = ["model.onnx", "--input", "inputs.npz", "--config", "config.yaml"]
        command = [self._program, verb, *files, *arguments]
        return subprocess.check_output(command, cwd=self._folder, text=True)


def run_pytorch(layers: Any, inputs: Inputs, device: str, precision: str) -> Any:
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    torch.backends.cudnn.allow_tf32 = precision == "tf32"
    with torch.no_grad(), torch.autocast(device, torch.float16, enabled=precision == "float16"):
        return layers(*(x.to(device) for x in inputs.values())).float().cpu()


def median_ms(run: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(WARM_UP_RUNS + runs):
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP_RUNS:])


def compare(options: argparse.Namespace, name: str, batch: int, folder: Path) -> bool:
    """Prints one row. Returns whether opdock's result is right."""
    torch.manual_seed(0)
    network = NETWORKS[name](options.tiny)
    inputs = network.inputs(batch)
    opdock = Opdock(options, folder)
    opdock.export(network, inputs)

    device = "cuda" if options.backend == "cuda" else "cpu"
    eager = network.layers.to(device)
    expected = run_pytorch(eager, inputs, device, "float32")
    error = float((opdock.result() - expected).abs().max() / expected.abs().max())

    torch.compiler.reset()
    compiled = torch.compile(eager, mode="reduce-overhead")
    turns: list[Callable[[int], float]] = [opdock.median_ms]
    for layers in (eager, compiled):
        run = partial(run_pytorch, layers, inputs, device, options.precision)
        turns.append(partial(median_ms, run))
    rounds = [[turn(options.runs) for turn in turns] for _ in range(options.rounds)]
    ours, *theirs = map(statistics.median, zip(*rounds, strict=True))

    is_right = error <= LARGEST_ERROR[options.precision]
    cells = [name, str(batch), f"{ours:.3f}"]
    cells += [f"{ms:.3f} ({ms / ours:.2f}x)" for ms in theirs]
    cells.append(f"{error:.1e}" + ("" if is_right else " WRONG"))
    print("|", " | ".join(cells), "|", flush=True)
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opdock", type=Path, required=True, help="the program")
    parser.add_argument("--backend", default="cuda", help="with any other, PyTorch uses the CPU")
    parser.add_argument("--precision", choices=LARGEST_ERROR, default="float32")
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--runs", type=int, default=50, help="in each turn")
    parser.add_argument("--tiny", action="store_true", help="small models, to try this script")
    options = parser.parse_args()
    options.opdock = options.opdock.resolve()
    if options.backend != "cuda" and options.precision != "float32":
        parser.error("only the cuda backend has a choice of precision")

    warnings.filterwarnings("ignore", category=DeprecationWarning)  # of the TorchScript exporter
    hardware = torch.cuda.get_device_name() if options.backend == "cuda" else "CPU"
    size = ", tiny models" if options.tiny else ""
    print(f"{hardware}, PyTorch {torch.__version__}, {options.precision}{size}\n")
    print("| Model | Batch | opdock, ms | Eager, ms | Compiled, ms | Error |")
    print("|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [
            compare(options, name, batch, Path(folder))
            for name in options.models
            for batch in options.batches
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
