"""What a framework gives the driver: cases, and the rules that explain mismatches."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from comparing import Value, have_same_form, misses, tensors_in
from drawing import Draw

MAPPINGS = Path(__file__).resolve().parents[2] / "configs" / "mappings"


@dataclass(frozen=True)
class Refusal:
    message: str


class NoKernelError(Exception):
    """The peer does not implement what was drawn, so it has no opinion. The case is skipped."""


class Case(ABC):
    """A small model and its inputs. `str` describes it in a few lines."""

    op: str
    inputs: dict[str, Value]
    fetch: list[str]

    @abstractmethod
    def write(self, folder: Path, constants: Collection[str]) -> Path:
        """Writes the model, with these inputs as constants in it, and returns its path."""

    @abstractmethod
    def run_peer(self, inputs: Mapping[str, Value]) -> list[Value] | Refusal:
        """The peer's values of `fetch`. A rule may ask again with other inputs."""


@dataclass(frozen=True)
class Mismatch:
    case: Case
    ours: list[Value] | Refusal
    theirs: list[Value] | Refusal
    excused: dict[int, np.ndarray] = field(default_factory=dict)
    """For each tensor, the elements that `excuse` has explained so far."""

    def we_refuse(self, pattern: str = "") -> bool:
        return isinstance(self.ours, Refusal) and bool(re.search(pattern, self.ours.message))

    def peer_refuses(self, pattern: str = "") -> bool:
        return isinstance(self.theirs, Refusal) and bool(re.search(pattern, self.theirs.message))

    @property
    def is_in_values(self) -> bool:
        """Whether both gave results, of the same dtypes and shapes."""
        both_ran = not self.we_refuse() and not self.peer_refuses()
        return both_ran and have_same_form(self.ours, self.theirs)

    def only_where(self, excuse: Callable[[int, np.ndarray, np.ndarray], np.ndarray]) -> bool:
        """Whether `excuse(number, ours, theirs)` holds at each element that differs."""
        if not self.is_in_values:
            return False
        pairs = enumerate(zip(tensors_in(self.ours), tensors_in(self.theirs), strict=True))
        with np.errstate(all="ignore"):
            return all(
                not (missed := misses(ours, theirs)).any()
                or np.all(~missed | excuse(number, ours, theirs))
                for number, (ours, theirs) in pairs
            )

    def excuse(self, test: Callable[[int, np.ndarray, np.ndarray], np.ndarray]) -> bool:
        """As `only_where`, but elements stay excused for later rules, since one case can have
        several causes. So a rule must call this last."""
        if not self.is_in_values:
            return False
        pairs = enumerate(zip(tensors_in(self.ours), tensors_in(self.theirs), strict=True))
        with np.errstate(all="ignore"):
            for number, (ours, theirs) in pairs:
                if misses(ours, theirs).any():
                    self.excused[number] = test(number, ours, theirs) | self.excused.get(
                        number, False
                    )
        return self.only_where(lambda number, *_: self.excused[number])


@dataclass(frozen=True)
class Rule:
    """A narrow kind of mismatch in which opdock is nearer the exact result, or the peer's is
    undefined."""

    name: str
    reason: str
    applies: Callable[[Mismatch], bool]
    ops: Collection[str] | None = None
    """None is every op."""


@dataclass(frozen=True)
class Suite:
    mapped_ops: Collection[str]
    """Each needs a generator or a reason in `omitted`."""
    generators: Mapping[str, Callable[[Draw], Case]]
    omitted: Mapping[str, str]
    rules: list[Rule]
    quick_count: int
    """The cases of each op that run by default."""
