"""ONNX's own runner drives opdock.backend, and must agree with tests/conformance."""

import tomllib
import unittest

import numpy as np
import onnx.backend.test
import pytest
from onnx.helper import make_node
from support import AFFINE, ROOT, assert_same, floats, parse

import opdock
from opdock import backend

FAILING_ONLY_IN_THIS_RUNNER = {
    # These expect 2e-7 where the exact answer is 0, and the runner allows only 1e-7.
    "test_dft_inverse",
    "test_dft_inverse_opset19",
    # The runner takes the length of each item of a sequence, and one expected here has rank 0.
    "test_loop16_seq_none",
}


def known_failures():
    listed = tomllib.loads((ROOT / "tests/conformance/known_failures.toml").read_text())
    return {case.split("/")[1] for group in listed["failure"] for case in group["cases"]}


def test_the_standards_cases():
    suite = unittest.TestSuite()
    for group, cases in onnx.backend.test.BackendTest(backend).test_cases.items():
        # The real models would be downloaded.
        if "Real" not in group:
            suite.addTests(cases(name) for name in dir(cases) if name.endswith("_cpu"))
    result = suite.run(unittest.TestResult())
    failures = {
        case.id().rpartition(".")[2].removesuffix("_cpu"): trace
        for case, trace in result.failures + result.errors + result.skipped
    }
    print(f"{result.testsRun - len(failures)} of {result.testsRun} cases pass")
    assert result.testsRun > 1000
    unexpected = failures.keys() - known_failures() - FAILING_ONLY_IN_THIS_RUNNER
    assert not unexpected, "".join(failures[name] for name in unexpected)


def test_a_model_takes_a_list_a_dict_or_an_array():
    x = floats([[1, 2]])
    for inputs in ([x], {"x": x}, x):
        outputs = backend.run_model(parse(AFFINE), inputs)
        assert outputs[0] is outputs["y"]
        assert_same(outputs.y, floats([[3, 5]]))
    with pytest.raises(opdock.Error, match="expected 1 inputs"):
        backend.prepare(parse(AFFINE)).run([x, x])


def test_a_node_runs_alone():
    x = floats([[-1, 2]])
    clip = make_node("Clip", ["x", "", "most"], ["y"])
    assert_same(backend.run_node(clip, [x, floats(1)])[0], floats([[-1, 1]]))
    old = make_node("Squeeze", ["x"], ["y"], axes=[0])
    assert_same(backend.run_node(old, [x], opset_version=11)[0], x[0])
    length = make_node("SequenceLength", ["s"], ["n"])
    assert_same(backend.run_node(length, [[x, x]])[0], np.array(2))


def test_what_is_not_supported_is_said():
    assert backend.supports_device("CPU")
    assert not backend.supports_device("TPU")
    assert backend.is_compatible(parse(AFFINE))
    assert not backend.is_compatible(parse("g (x) => (y) { y = com.acme.Warp(x) }"))
