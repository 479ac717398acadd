"""What the benchmark measures, and its form as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "opdock"
REFERENCE = "onnxruntime"
RUNTIME_TITLES = {OURS: "opdock", REFERENCE: "ONNX Runtime", "openvino": "OpenVINO"}

FLOAT32 = "Float32"
OTHER_FORMATS = "Float16, int8, int4, trees"
GROUPS = [FLOAT32, OTHER_FORMATS]
"""Each has a geometric mean of its own."""

Samples = dict[str, list[float]]
"""By runtime, one figure for each round."""


@dataclass(frozen=True)
class Work:
    operations: int
    bytes_read: int
    """Of the products' second operands: the weights, and attention's keys and values."""


@dataclass(frozen=True)
class Peak:
    instructions: str
    threads: int
    gigaflops: float
    gigabytes_per_second: float


@dataclass(frozen=True)
class Row:
    title: str
    group: str | None
    threads: int
    work: Work | None
    latency_ms: Samples = field(default_factory=dict)
    repeated_ms: Samples = field(default_factory=dict)
    """Where each timed run had a new shape: the same runs, made again."""
    first_result_ms: Samples = field(default_factory=dict)
    peak_megabytes: Samples = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    """By runtime, for those whose results are not ONNX Runtime's: the error in tolerances."""


@dataclass(frozen=True)
class Figures:
    processor: str
    instructions: str
    """The instruction set that opdock used."""
    versions: dict[str, str]
    """By peer."""
    peaks: list[Peak]
    rows: list[Row]

    def runtimes(self) -> list[str]:
        return [OURS, *self.versions]

    def save(self, file: Path) -> None:
        write_file(file, json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(file: Path) -> "Figures":
        saved = json.loads(file.read_text())
        peaks = [Peak(**peak) for peak in saved["peaks"]]
        rows = [Row(**row | {"work": row["work"] and Work(**row["work"])}) for row in saved["rows"]]
        return Figures(**saved | {"peaks": peaks, "rows": rows})


def ratios(numerators: list[float], denominators: list[float]) -> list[float]:
    """Round by round, which cancels the drift of a noisy machine."""
    return [above / below for above, below in zip(numerators, denominators, strict=True)]


def advantage(samples: Samples, runtime: str, over: str) -> float:
    """How many times as fast, or as small, the one runtime is as the other."""
    return statistics.median(ratios(samples[over], samples[runtime]))


def advantages(rows: list[Samples], runtime: str, over: str) -> list[float]:
    """In the rows that both of the two could run."""
    return [advantage(each, runtime, over) for each in rows if runtime in each and over in each]


def write_file(file: Path, content: str | bytes) -> None:
    partial = file.with_name(f"{file.name}.partial")
    partial.write_bytes(content.encode() if isinstance(content, str) else content)
    partial.replace(file)
