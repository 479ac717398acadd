"""Runs `opdock run` on small and large models of each kind, and prints a table of its costs."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from large_graphs import BY_MEGABYTES, BY_NODES, WIDTH, Writer

PROGRAM = Path(__file__).parents[3] / "build" / "bin" / "opdock"


def cost_of_first_result(write: Writer, size: int) -> tuple[float, float]:
    """The processor seconds and peak mebibytes of the whole process, on one thread."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = write(folder, size)
        np.save(folder / "x.npy", np.full((1, WIDTH), 0.5, np.float32))
        # A child's peak starts at its parent's size, so a small program must start it.
        timed = ["time", "--format=%U %S %M", f"--output={folder / 'cost'}"]
        run = [str(PROGRAM), "run", str(model), f"--input=x={folder / 'x.npy'}", "--threads=1"]
        subprocess.run(timed + run, stdout=subprocess.DEVNULL, check=True)
        user, system, kibibytes = map(float, (folder / "cost").read_text().split())
    return user + system, kibibytes / 1024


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
