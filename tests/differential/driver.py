"""Runs a suite's cases in opdock and in its peer, and reports what no rule explains."""

import argparse
import multiprocessing
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from comparing import Value, difference
from drawing import Draw
from suite import Case, Mismatch, NoKernelError, Refusal, Suite

import opdock

SECONDS_FOR_A_CASE = 120
MATCHED, BOTH_REFUSE, UNEXPLAINED = "matched", "both refuse", "UNEXPLAINED"
NO_KERNEL, PEER_CRASHED = "the peer has no kernel", "the peer crashed"

Job = tuple[str, int]
"""An op and a seed."""


@dataclass(frozen=True)
class Verdict:
    kind: str
    """One of the constants above, or the name of a rule."""
    detail: str = ""


def constant_inputs(case: Case, draw: Draw) -> list[str]:
    """Most often all but the first, as a layer's weights are."""
    names = [name for name, value in case.inputs.items() if isinstance(value, np.ndarray)]
    some = [name for name in names if draw.chance()]
    return draw.choice([names[1:], names[1:], names, some]) or names


def run_opdock(
    runtime: opdock.Runtime, model: Path, case: Case, constants: list[str]
) -> list[Value] | Refusal:
    fed = {name: value for name, value in case.inputs.items() if name not in constants}
    try:
        results = runtime.load(model).run(fed, case.fetch)
    except opdock.Error as error:
        return Refusal(str(error))
    return [results[name] for name in case.fetch]


def disagreement(ours: list[Value] | Refusal, theirs: list[Value] | Refusal) -> str | None:
    if isinstance(ours, Refusal):
        return None if isinstance(theirs, Refusal) else f"only opdock refuses: {ours.message}"
    if isinstance(theirs, Refusal):
        return f"only the peer refuses: {theirs.message}"
    return difference(ours, theirs)


def save_arrays(file: Path, values: dict[str, Value]) -> None:
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    np.savez(
        file, **{name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}
    )


def save_case(folder: Path, mismatch: Mismatch, constants: list[str]) -> None:
    """In the form that `opdock check` reads."""
    case = mismatch.case
    folder.mkdir(parents=True, exist_ok=True)
    case.write(folder, constants)
    save_arrays(folder / "inputs.npz", {k: v for k, v in case.inputs.items() if k not in constants})
    if isinstance(mismatch.theirs, Refusal):
        (folder / "peer_error.txt").write_text(mismatch.theirs.message)
    else:
        save_arrays(folder / "expected.npz", dict(zip(case.fetch, mismatch.theirs, strict=True)))


class Worker:
    """Judges cases in a process of its own, since a peer may crash on an invalid one."""

    def __init__(self, suite: Suite, options: argparse.Namespace, pipe: Connection) -> None:
        self.suite, self.options, self.pipe = suite, options, pipe
        config = opdock.Config(limits=opdock.Limits(memory=2**30), threads=1)
        self.runtimes = {
            "plain": opdock.Runtime(config, backend="reference", optimize=False),
            "optimised": opdock.Runtime(config, backend=options.backend),
        }

    def judge(self, op: str, seed: int, folder: Path) -> Verdict:
        draw = Draw(op, seed)
        case = self.suite.generators[op](draw)
        self.pipe.send("peer")
        try:
            theirs = case.run_peer(case.inputs)
        except NoKernelError as error:
            return Verdict(NO_KERNEL, str(error))
        self.pipe.send("opdock")
        verdict = Verdict(BOTH_REFUSE, theirs.message) if isinstance(theirs, Refusal) else None
        for constants in ([], constant_inputs(case, draw)):
            model = case.write(folder, constants)
            for mode, runtime in self.runtimes.items():
                ours = run_opdock(runtime, model, case, constants)
                if text := disagreement(ours, theirs):
                    mismatch = Mismatch(case, ours, theirs)
                    detail = f"{mode}, constants {constants}: {text}\n{case}"
                    if self.options.verbose:
                        detail += f"\ninputs: {case.inputs}\nopdock: {ours}\npeer: {theirs}"
                    verdict = Verdict(self.explanation(mismatch), detail)
                    if verdict.kind == UNEXPLAINED:
                        if self.options.save:
                            name = f"{op.replace('::', '.')}_{seed}"
                            save_case(self.options.save / name, mismatch, constants)
                        return verdict
        return verdict or Verdict(MATCHED)

    def explanation(self, mismatch: Mismatch) -> str:
        for rule in self.suite.rules:
            if (rule.ops is None or mismatch.case.op in rule.ops) and rule.applies(mismatch):
                return rule.name
        return UNEXPLAINED


def work(
    suite: Suite, options: argparse.Namespace, jobs: list[Job], folder: Path, pipe: Connection
) -> None:
    worker = Worker(suite, options, pipe)
    for op, seed in jobs:
        pipe.send(worker.judge(op, seed, folder))


def verdicts(suite: Suite, options: argparse.Namespace, jobs: list[Job]) -> Iterator[Verdict]:
    """One for each job. A worker that dies or hangs is replaced."""
    context = multiprocessing.get_context("fork")
    done = 0
    with tempfile.TemporaryDirectory() as folder:
        while done < len(jobs):
            receiver, sender = context.Pipe(duplex=False)
            arguments = (suite, options, jobs[done:], Path(folder), sender)
            process = context.Process(target=work, args=arguments, daemon=True)
            process.start()
            sender.close()
            running = "the generator"
            while done < len(jobs) and receiver.poll(SECONDS_FOR_A_CASE):
                try:
                    message = receiver.recv()
                except EOFError:
                    process.join()
                    break
                if isinstance(message, Verdict):
                    done, running = done + 1, "the generator"
                    yield message
                else:
                    running = message
            process.kill()
            process.join()
            if done < len(jobs):
                done += 1
                is_peers = running == "peer" and process.exitcode < 0
                detail = f"the process ended with status {process.exitcode} in {running}"
                yield Verdict(PEER_CRASHED if is_peers else UNEXPLAINED, detail)


def coverage_complaints(suite: Suite) -> list[str]:
    mapped, drawn, omitted = set(suite.mapped_ops), set(suite.generators), set(suite.omitted)
    groups = {
        "is mapped, but has neither a generator nor a reason": mapped - drawn - omitted,
        "is not mapped": (drawn | omitted) - mapped,
        "has both a generator and a reason": drawn & omitted,
    }
    return [f"{op} {complaint}" for complaint, ops in groups.items() for op in sorted(ops)]


def parse_options(suite: Suite) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument(
        "--op", nargs="+", choices=suite.generators, metavar="OP", help="only these"
    )
    parser.add_argument("--count", type=int, default=suite.quick_count, help="cases of each op")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--backend", default="cpu", help="the one that runs with optimisation")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write unexplained cases here")
    parser.add_argument("--show", nargs="+", default=[], metavar="KIND", help="print these too")
    parser.add_argument("--verbose", action="store_true", help="print inputs and results")
    return parser.parse_args()


def main(suite: Suite) -> int:
    options = parse_options(suite)
    ops = options.op or sorted(suite.generators)
    jobs = [(op, options.seed + number) for op in ops for number in range(options.count)]
    counts: Counter[str] = Counter()
    matched_ops = set()
    for (op, seed), verdict in zip(jobs, verdicts(suite, options, jobs), strict=True):
        counts[verdict.kind] += 1
        if verdict.kind == MATCHED:
            matched_ops.add(op)
        if verdict.kind in (UNEXPLAINED, *options.show):
            print(f"{verdict.kind} --op {op} --seed {seed} --count 1: {verdict.detail}", flush=True)

    complaints = coverage_complaints(suite)
    if options.count >= suite.quick_count:
        complaints += [f"{op} has no case that matched" for op in ops if op not in matched_ops]
    reasons = {rule.name: f": {rule.reason}" for rule in suite.rules}
    print(f"{len(jobs)} cases of {len(ops)} ops; {len(suite.omitted)} ops are not drawn")
    for kind, count in counts.most_common():
        print(f"{count:8}  {kind}{reasons.get(kind, '')}")
    for complaint in complaints:
        print(f"FAILED {complaint}")
    return 1 if complaints or counts[UNEXPLAINED] else 0
