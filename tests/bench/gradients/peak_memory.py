"""The memory that some training steps take, which both sides measure in the same way."""

import re
from collections.abc import Callable
from pathlib import Path


def megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found is not None
    return int(found[1]) * 1024 / 1e6


def growth(load: Callable[[], Callable[[], None]]) -> float:
    """How far loading a model and running its step three times raise this process's size."""
    before = megabytes("VmRSS")
    step = load()
    for _ in range(3):
        step()
    return megabytes("VmHWM") - before
