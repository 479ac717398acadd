"""Measures the machine's peaks, through probes.cpp."""

import ctypes
import platform
import re
from pathlib import Path

import numpy as np
from engines import BINDING
from figures import Peak

INSTRUCTION_SETS = ["avx512", "avx2", "neon", "baseline"]
"""From best to worst."""
OPERATIONS_PER_THREAD = 10**9
FLOATS_READ = 2**27
"""Far more than a cache holds."""


def processor() -> str:
    names = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return str(names[0]) if names else platform.machine()


class Machine:
    """Keeps the best that it has seen, since noise can only slow a probe."""

    def __init__(self) -> None:
        self._probe = ctypes.CDLL(str(BINDING)).bench_probe
        self._probe.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_size_t]
        self._probe.restype = ctypes.c_double
        self._memory = np.ones(FLOATS_READ, np.float32)
        self._best: dict[tuple[int, str], Peak] = {}
        self.instruction_sets = [
            name for name in INSTRUCTION_SETS if self._probe(name.encode(), 1, None, 1) > 0
        ]

    def probe(self, threads: int) -> None:
        operations = threads * OPERATIONS_PER_THREAD
        for name in self.instruction_sets:
            computing = min(self._probe(name.encode(), threads, None, operations) for _ in range(2))
            reading = self._probe(name.encode(), threads, self._memory.ctypes.data, FLOATS_READ)
            best = self._best.get((threads, name), Peak(name, threads, 0, 0))
            self._best[threads, name] = Peak(
                name,
                threads,
                max(best.gigaflops, operations / computing / 1e9),
                max(best.gigabytes_per_second, self._memory.nbytes / reading / 1e9),
            )

    def peaks(self) -> list[Peak]:
        return list(self._best.values())
