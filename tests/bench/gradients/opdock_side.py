"""opdock's half. As a program, opdock_side.py FILE THREADS prints the memory that it takes."""

import ctypes
import sys
from pathlib import Path

import numpy as np
from engines import Opdock
from peak_memory import growth


class Training(Opdock):
    """Each run takes every weight as an input, and gives the gradient of each as an output."""

    def __init__(self, file: Path, threads: int, also_watched: tuple[str, ...] = ()) -> None:
        super().__init__(file, threads)
        folder = file.parent
        weights = np.load(folder / "weights.npz")
        for name, weight in weights.items():
            self.feed({name: weight})
        self.feed({**np.load(folder / "inputs.npz"), "output": np.load(folder / "cotangent.npy")})
        names = [name.encode() for name in (*weights, *also_watched)]
        self._watched = (ctypes.c_char_p * len(names))(*names)

    def run(self) -> None:
        count = ctypes.c_size_t(len(self._watched))
        self._call("differentiate", self._session, b"output", self._watched, count)


if __name__ == "__main__":
    print(growth(lambda: Training(Path(sys.argv[1]), int(sys.argv[2])).run))
