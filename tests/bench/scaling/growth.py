"""Runs `opdock run` on small and large models of each kind, and prints a table of its costs."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from large_graphs import BY_MEGABYTES, BY_NODES, WIDTH, Writer

PROGRAM = Path(__file__).parents[3] / "build" / "bin" / "opdock"


def cost_of_first_result(write: Writer, size: int) -> tuple[float, float]:
    """The processor seconds and peak mebibytes of the whole process, on one thread."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak starts at its parent's size, so this process must stay small.
        with multiprocessing.Pool(1) as pool:
            model = pool.apply(write, (folder, size))
        np.save(folder / "x.npy", np.full((1, WIDTH), 0.5, np.float32))
        command = [PROGRAM, "run", model, "--input", f"x={folder / 'x.npy'}", "--threads", "1"]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{write.__name__} of size {size} ended with status {child.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    names = [write.__name__ for write in BY_NODES + BY_MEGABYTES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=names, default=names)
    parser.add_argument("--nodes", nargs=2, type=int, default=[10_000, 100_000])
    parser.add_argument("--megabytes", nargs=2, type=int, default=[100, 1_000])
    options = parser.parse_args()

    print("| Model | Small, s | Large, s | Growth | Small, MiB | Large, MiB | Growth |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for write in BY_NODES + BY_MEGABYTES:
        if write.__name__ in options.graphs:
            sizes = options.nodes if write in BY_NODES else options.megabytes
            (time, memory), (more_time, more_memory) = (
                cost_of_first_result(write, size) for size in sizes
            )
            print(
                f"| `{write.__name__}` | {time:.2f} | {more_time:.2f} | {more_time / time:.1f} "
                f"| {memory:.0f} | {more_memory:.0f} | {more_memory / memory:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
