"""Models and checks that several suites use."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx.parser

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "examples/digits"

AFFINE = """
    affine (float[n, 2] x) => (float[n, 2] y) <float[2] scale = {2, 3}, float[2] shift = {1, -1}> {
        scaled = Mul(x, scale)
        y = Add(scaled, shift)
    }"""

# It ends at once if `go` is false, and otherwise never.
ENDLESS = """
    endless (bool go, float x) => (float y) {
        y = Loop("", go, x) <body = step (int64 i, bool c, float v) => (bool again, float w) {
            again = Identity(c)
            w = Sin(v)
        }>
    }"""


def parse(graph):
    opsets = '["" : 21, "ai.onnx.ml" : 1, "com.acme" : 1]'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: {opsets}> {graph}")


def assert_same(actual, expected):
    assert type(actual) is np.ndarray
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tolist() == expected.tolist()


def floats(values):
    return np.array(values, np.float32)


def run_program(text, *arguments):
    """Runs Python source in a process of its own, which must succeed, and gives what it printed."""
    command = [sys.executable, "-B", "-c", textwrap.dedent(text), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout
