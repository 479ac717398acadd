"""Seeded choices of attributes, shapes and awkward values."""

import zlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

T = TypeVar("T")
Shape = Sequence[int]

FLOATS = ("float32", "float64", "float16")
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
WORDS = ("", "a", "A", "b", "ab", "a b", " a  b ", "a,b,,c", "Monday", "straße", "ÉTÉ", "0", "-1.5")

# How often each kind of float tensor is drawn. Tame ones test attributes, the rest test values.
STYLES = {"tame": 8, "halves": 3, "zeros": 2, "outliers": 2, "wide": 2, "special": 3}


class Draw:
    """Every choice of one case. The same op and seed give the same choices."""

    def __init__(self, op: str, seed: int) -> None:
        self.rng = np.random.default_rng([zlib.crc32(op.encode()), seed])
        self.style: str = self.weighted(STYLES)
        self.has_empty_axes = self.chance(0.1)
        self.is_spoilt = self.chance(0.12)
        """Whether this case is one that may be invalid."""

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def mistake(self, probability: float = 0.5) -> bool:
        """Whether to make this choice an invalid one. Most cases make none."""
        return self.is_spoilt and self.chance(probability)

    def integer(self, low: int, high: int) -> int:
        """Both ends are included."""
        return int(self.rng.integers(low, high, endpoint=True))

    def integers(self, count: int, low: int, high: int) -> list[int]:
        return [self.integer(low, high) for _ in range(count)]

    def number(self, low: float, high: float) -> float:
        """One that float32 holds exactly."""
        return float(np.float32(self.rng.uniform(low, high)))

    def choice(self, options: Iterable[T]) -> T:
        listed = list(options)
        return listed[self.integer(0, len(listed) - 1)]

    def weighted(self, weights: dict[T, int]) -> T:
        return self.choice(option for option, weight in weights.items() for _ in range(weight))

    def maybe(self, value: T, probability: float = 0.5) -> T | None:
        return value if self.chance(probability) else None

    def shuffled(self, options: Iterable[T]) -> list[T]:
        listed = list(options)
        return [listed[position] for position in self.rng.permutation(len(listed))]

    def size(self, largest: int = 5) -> int:
        """Now and then it is 0, or longer than a vector register."""
        if self.has_empty_axes and self.chance(0.3):
            return 0
        return self.integer(16, 35) if self.chance(0.04) else self.integer(1, largest)

    def shape(self, lowest_rank: int = 0, highest_rank: int = 4, largest: int = 5) -> list[int]:
        return [self.size(largest) for _ in range(self.integer(lowest_rank, highest_rank))]

    def broadcastable(self, shape: Shape) -> list[int]:
        """A shape that broadcasts to this one, unless it is a mistake."""
        kept = shape[self.integer(0, len(shape)) :] if self.chance(0.4) else shape
        return self.near([1 if self.chance(0.25) else size for size in kept])

    def near(self, shape: Shape) -> list[int]:
        """The shape itself or, as a mistake, one with another size or rank."""
        sizes = list(shape)
        if not self.mistake(0.35):
            return sizes
        if not sizes or self.chance(0.2):
            return [*sizes, 2]
        axis = self.integer(0, len(sizes) - 1)
        sizes[axis] = self.choice([1, sizes[axis] + 1, max(sizes[axis] - 1, 0)])
        return sizes

    def axis(self, rank: int, negative: bool = True) -> int:
        if rank == 0 or self.mistake(0.2):
            return self.choice([rank, -rank - 1]) if negative else rank
        return self.integer(-rank if negative else 0, rank - 1)

    def axes(self, rank: int, fewest: int = 0, negative: bool = True) -> list[int]:
        """Distinct axes in any order."""
        chosen = self.shuffled(range(rank))[: self.integer(min(fewest, rank), rank)]
        if self.mistake(0.2):
            chosen.append(self.choice([rank, *chosen]))
        return [axis - rank if negative and self.chance(0.3) else axis for axis in chosen]

    def indices(
        self, shape: Shape, size: int, dtype: DTypeLike = "int64", negative: bool = True
    ) -> np.ndarray:
        """Positions along an axis of this size."""
        lowest = -size if negative else 0
        drawn = self.between(shape, lowest, max(size - 1, lowest), dtype)
        if drawn.size and self.mistake():
            drawn.flat[self.integer(0, drawn.size - 1)] = self.choice([size, lowest - 1])
        return drawn

    def between(self, shape: Shape, low: float, high: float, dtype: DTypeLike) -> np.ndarray:
        """Uniform values, for an input that has a domain."""
        if np.dtype(dtype).kind in "iub":
            drawn = self.rng.integers(int(low), int(high), tuple(shape), endpoint=True)
            return np.array(drawn).astype(dtype)
        return np.array(self.rng.uniform(low, high, tuple(shape))).astype(dtype)

    def tame(self, shape: Shape, dtype: DTypeLike = "float32") -> np.ndarray:
        return self.values(shape, dtype, "tame")

    def values(
        self, shape: Shape, dtype: DTypeLike = "float32", style: str | None = None
    ) -> np.ndarray:
        """A tensor in one of STYLES, by default the case's. Strings have the dtype `object`."""
        shape, dtype, style = tuple(shape), np.dtype(dtype), style or self.style
        if dtype.kind == "O":
            return self._picks(shape, WORDS, dtype)
        if dtype.kind == "b":
            return np.array(self.rng.random(shape) < self.choice([0.1, 0.5, 0.5, 0.9]))
        if dtype.kind in "iu":
            return self._whole_numbers(shape, dtype, style)
        with np.errstate(all="ignore"):
            drawn = self._reals(shape, dtype, style).astype(dtype)
            if dtype.kind == "c":
                drawn.imag = self._reals(shape, dtype, style)
        return drawn

    def _picks(self, shape: Shape, options: Sequence, dtype: DTypeLike) -> np.ndarray:
        positions = self.rng.integers(len(options), size=shape)
        return np.array(np.array(options, dtype)[positions], dtype)

    def _sprinkled(self, plain: np.ndarray, options: Sequence, share: float) -> np.ndarray:
        picks = self._picks(plain.shape, options, plain.dtype)
        return np.where(self.rng.random(plain.shape) < share, picks, plain)

    def _whole_numbers(self, shape: Shape, dtype: np.dtype, style: str) -> np.ndarray:
        limits = np.iinfo(dtype)
        if style == "wide":
            return np.array(self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
        small = self.between(shape, max(limits.min, -9), 9, dtype)
        if style in ("outliers", "special"):
            return self._sprinkled(small, [limits.min, limits.max, limits.max - 1, 0], 0.2)
        return self._sprinkled(small, [0], 0.6) if style == "zeros" else small

    def _reals(self, shape: Shape, dtype: np.dtype, style: str) -> np.ndarray:
        normal = np.array(self.rng.standard_normal(shape))
        digits = 4 if dtype == np.float16 else 30
        match style:
            case "halves":
                return np.array(np.round(normal * 4) / 2)
            case "zeros":
                return self._sprinkled(normal, [0.0, 0.0, -0.0], 0.6)
            case "outliers":
                return self._sprinkled(normal, [100, -100, 300.5, -1e4, 10.0**digits], 0.1)
            case "wide":
                reach = self.choice([2, digits // 3 + 1, digits])
                return np.array(normal * 10 ** self.rng.uniform(-reach, reach, shape))
            case "special":
                kinds = [[np.nan], [np.inf], [-np.inf], [np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1]]
                return self._sprinkled(normal, self.choice(kinds), self.choice([0.05, 0.3]))
        return normal
