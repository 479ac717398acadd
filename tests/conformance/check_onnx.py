#!/usr/bin/env python3
"""Runs ONNX's own test cases, with optimisation on and off, against known_failures.toml."""

import argparse
import json
import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ONNX_VERSION = "1.22.0"
SETS = ["node", "simple", "pytorch-converted", "pytorch-operator"]
MODES = {"optimised": [], "plain": ["--no-optimize"]}
NUMPY_NUMBERS = {"bool", "float16", "float32", "float64", "complex64", "complex128"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
EXIT_SKIPPED = 77

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opdock"


@dataclass(frozen=True)
class Result:
    verdict: str
    detail: str | None
    is_numeric: bool


@dataclass(frozen=True)
class KnownFailure:
    reason: str
    random: bool
    """The expected values came from another random generator, so any answer is possible."""
    disputed: bool
    """The exporting framework and ONNX Runtime agree on other values, so the case must mismatch."""


def read_known_failures(file: Path) -> dict[str, KnownFailure]:
    groups = tomllib.loads(file.read_text()).get("failure", [])
    return {
        name: KnownFailure(
            group["reason"], group.get("random", False), group.get("disputed", False)
        )
        for group in groups
        for name in group["cases"]
    }


def run_cases(program: Path, data: Path, arguments: list[str]) -> dict[str, Result]:
    command = [str(program.resolve()), "check", "--json", "--verbose", *arguments]
    finished = subprocess.run(command, cwd=data, capture_output=True, text=True, check=False)
    if finished.returncode not in (0, 1) or not finished.stdout:
        sys.exit(f"opdock ended with status {finished.returncode}:\n{finished.stderr[-2000:]}")
    return {
        case["folder"]: Result(
            case["verdict"],
            case["detail"],
            bool(case["dtypes"]) and NUMPY_NUMBERS.issuperset(case["dtypes"]),
        )
        for case in json.loads(finished.stdout)["cases"]
    }


def complaint(result: Result | None, known: KnownFailure | None) -> str | None:
    if result is None:
        return "it is listed, but there is no such case"
    if known is None:
        return None if result.verdict == "passed" else f"{result.verdict}: {result.detail}"
    if known.disputed and result.verdict != "passed":
        is_other_values = result.verdict == "wrong"
        return None if is_other_values else f"it must run, but is {result.verdict}: {result.detail}"
    if result.verdict == "refused" or (known.random and result.verdict != "invalid"):
        return None
    if result.verdict == "passed":
        return "it passes, so take it off the list"
    return f"it may be refused, but is {result.verdict}: {result.detail}"


def print_counts(mode: str, results: dict[str, Result], known: dict[str, KnownFailure]) -> None:
    groups = {name: [case for case in results if case.startswith(f"{name}/")] for name in SETS}
    groups["node, NumPy's numbers"] = [case for case in groups["node"] if results[case].is_numeric]
    for name, cases in sorted(groups.items()):
        passed = sum(results[case].verdict == "passed" and case not in known for case in cases)
        print(f"{mode:9}  {name:21}  {passed:4} of {len(cases):4} pass")


def log_passed_models(data: Path, results: dict[str, Result]) -> None:
    """For tests/value_coverage, which counts the ops of these models as tested."""
    if log := os.environ.get("OPDOCK_VALUE_LOG"):
        passed = [name for name, result in results.items() if result.verdict == "passed"]
        Path(log).write_text("".join(f"{data / name / 'model.onnx'}\n" for name in passed))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fetch", action="store_true", help="only put the data into the cache")
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "opdock")
    parser.add_argument("--data", type=Path, default=CACHE / f"onnx-{ONNX_VERSION}-data")
    parser.add_argument("--known-failures", type=Path, default=HERE / "known_failures.toml")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    if arguments.fetch:
        script = str(ROOT / "scripts" / "fetch-package-data")
        command = [script, "onnx", ONNX_VERSION, "onnx/backend/test/data"]
        return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    if not arguments.data.is_dir():
        print(f"Skipped: {arguments.data} is absent. `{sys.argv[0]} --fetch` gets it.")
        return EXIT_SKIPPED
    known = read_known_failures(arguments.known_failures)
    status = 0
    for mode, options in MODES.items():
        results = run_cases(arguments.program, arguments.data, SETS + options)
        for name in sorted(results.keys() | known.keys()):
            if text := complaint(results.get(name), known.get(name)):
                print(f"FAILED {name} ({mode}): {text}")
                status = 1
        print_counts(mode, results, known)
    log_passed_models(arguments.data, results)
    return status


if __name__ == "__main__":
    sys.exit(main())
