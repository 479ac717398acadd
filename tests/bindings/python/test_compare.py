"""opdock.compare, find_difference, check and Model.read_inputs"""

import os
import shutil

import numpy as np
import pytest
from support import AFFINE, DIGITS, ENDLESS, ROOT, assert_same, floats

import opdock

CHAIN = ROOT / "tests/cli/data/chain.onnx"
X = {"x": np.arange(6.0).reshape(2, 3)}


@pytest.fixture
def faulty_pass():
    return os.environ["OPDOCK_FAULTY_PASS"]


@pytest.mark.parametrize("inputs", [None, {"image": np.ones((2, 1, 8, 8))}])
def test_backends_that_agree_match(inputs):
    comparison = opdock.compare(DIGITS / "digits.onnx", inputs)
    assert comparison and comparison.matches and comparison.divergence is None


@pytest.mark.parametrize("against", ["reference", "cpu"])
def test_a_faulty_fusion_is_found(faulty_pass, tmp_path, against):
    np.savez(tmp_path / "x.npz", **X)
    comparison = opdock.compare(CHAIN, tmp_path / "x.npz", against=against, plugins=faulty_pass)
    assert not comparison and list(comparison.differences) == ["y"]
    first = comparison.divergence
    assert (first.node, first.op, first.only_when_fused) == ("/rectified", "Relu", True)
    assert opdock.compare(CHAIN, X, against=against, plugins=faulty_pass, atol=1e9)
    assert opdock.compare(CHAIN, X, fetch="side", plugins=faulty_pass).divergence.op == "Neg"


def test_loaded_models_are_compared_as_they_are(make):
    model = make(AFFINE)
    other = model.with_weights({"shift": [5, 5]})
    assert opdock.compare(model, against=other).divergence.tensor == "y"
    assert opdock.compare(model, against=other, weights={"shift": [0, 0]})
    with pytest.raises(TypeError, match="against"):
        opdock.compare(model)


def test_seeded_ops_match_after_one_model_has_run(make):
    graph = "draw (float[3] x) => (float[3] y) { y = RandomUniformLike <seed = 1.0> (x) }"
    model = make(graph)
    model.run({"x": [1, 2, 3]})
    assert opdock.compare(model, against=make(graph))


def test_a_timeout_stops_a_comparison(save):
    with pytest.raises(opdock.Stopped):
        opdock.compare(save(ENDLESS), {"go": True, "x": 1}, timeout=0.05)


def test_find_difference_has_the_rules_of_check():
    assert opdock.find_difference(floats([1, np.nan]), floats([1.001, np.nan])) is None
    assert "got 1, expected 1.01" in opdock.find_difference(floats([1]), floats([1.01]))
    assert opdock.find_difference(floats([1]), floats([1.01]), rtol=0.1) is None
    assert "expected float64" in opdock.find_difference(floats([1]), np.ones(1))


def test_check_gives_each_case_a_verdict(save, tmp_path):
    for name, expected in (("good", [[3, 2]]), ("off", [[3, 2.5]])):
        folder = tmp_path / "cases" / name
        folder.mkdir(parents=True)
        shutil.copy(save(AFFINE), folder / "model.onnx")
        np.savez(folder / "inputs.npz", x=floats([[1, 1]]))
        np.savez(folder / "expected.npz", y=floats(expected))
    good, off = opdock.check(tmp_path / "cases")
    assert (good.verdict, off.verdict, off.folder.name) == ("passed", "wrong", "off")
    assert "expected 2.5" in off.detail
    assert opdock.check(off.folder, atol=1)[0].verdict == "passed"


def test_read_inputs_gathers_sequences_in_the_declared_dtype(make, tmp_path):
    model = make("pass (seq(float[n]) xs) => (seq(float[n]) ys) { ys = Identity(xs) }")
    np.savez(tmp_path / "in.npz", **{"xs/0": [1.0], "xs/1": [2, 3]})
    first, second = model.read_inputs(tmp_path / "in.npz")["xs"]
    assert_same(first, floats([1]))
    assert_same(second, floats([2, 3]))
