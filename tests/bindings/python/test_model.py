"""Loading, running and differentiating models."""

import copy
import os
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import onnx
import pytest
from support import AFFINE, DIGITS, ENDLESS, assert_same, floats, parse

import opdock
from opdock import TensorInfo

X = {"x": floats([[1, 2], [3, 4]])}
Y = floats([[3, 5], [7, 11]])


@pytest.mark.parametrize("name", ["digits.onnx", "saved_model"])
def test_the_digits_are_recognised(name):
    samples = np.load(DIGITS / "samples.npz")
    results = opdock.load(DIGITS / name).run({"image": samples["image"]})
    assert_same(results["probabilities"].argmax(1), samples["label"].astype(np.int64))


def test_a_model_describes_itself(make):
    source = parse("g (float[n, ?, 3] x, seq(int64[]) s) => (y) <float w = {1}> { y = Add(x, w) }")
    onnx.helper.set_model_props(source, {"licence": "none"})
    model = make(source)
    assert model.inputs == [
        TensorInfo("x", "float32", ("n", None, 3), None, False),
        TensorInfo("s", "sequence", None, "int64", False),
    ]
    assert model.outputs == [TensorInfo("y", None, None, None, False)]
    assert model.weights == [TensorInfo("w", "float32", (), None, True)]
    assert model.metadata["licence"] == "none"
    assert (model.inspect().ops, sum(model.inspect().placement.values())) == ({"Add": 1}, 1)


def test_inspection_lists_what_is_unsupported(make):
    (op,) = make("g (x) => (y) { [warp] y = com.acme.Warp(x) }").inspect().unsupported
    assert (op.framework, op.domain, op.op, op.nodes) == ("onnx", "com.acme", "Warp", ["warp"])


def test_any_tensor_is_fetched_in_the_order_asked(make):
    model = make(AFFINE)
    assert list(model.run(X, ("y", "scaled", "y", "scale"))) == ["y", "scaled", "scale"]
    assert_same(model.run(MappingProxyType(X), "scaled")["scaled"], floats([[2, 6], [6, 12]]))
    assert_same(model.run({}, "shift")["shift"], floats([1, -1]))
    assert model.run(X, []) == {}


def test_weights_are_replaced_without_changing_the_model(make, tmp_path):
    model = make(AFFINE)
    weights = {"scale": floats([0, 1])}
    expected = floats([[1, 1], [1, 3]])
    file = tmp_path / "weights.safetensors"
    opdock.write_weights(file, weights, {"step": "3"})
    assert_same(opdock.read_weights(file)["scale"], weights["scale"])
    assert opdock.read_weights_metadata(file) == {"step": "3"}
    assert_same(model.run(X | weights)["y"], expected)
    for source in (weights, {"scale": [0, 1]}, file):
        assert_same(model.with_weights(source).run(X)["y"], expected)
    assert_same(model.run(X)["y"], Y)


def test_gradients(make):
    model = make(AFFINE)
    values, gradients = model.gradients(X, of="y", wrt=["x", "scale"])
    assert_same(values["y"], Y)
    assert_same(gradients["x"], floats([[2, 3], [2, 3]]))
    assert_same(gradients["scale"], floats([4, 6]))
    for name, factors in (("y", [[1, 0], [0, 0.5]]), ("scaled", floats([[1, 0], [0, 0.5]]))):
        weighted = model.gradients(X, name, "scale", cotangents={name: factors})
        assert_same(weighted.gradients["scale"], floats([1, 2]))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda model: model.run({}), opdock.Error, "'x'"),
        (lambda model: model.run({"z": 1}), opdock.Error, "no input or weight 'z'"),
        (lambda model: model.run({"x\0": X["x"]}), opdock.Error, "no input or weight"),
        (lambda model: model.run({"x": floats([1, 2])}), opdock.Error, "wrong rank"),
        (lambda model: model.run({"x": floats([[1]])}), opdock.Error, "wrong shape"),
        (lambda model: model.run(X, "nothing"), opdock.Error, "no tensor 'nothing'"),
        (lambda model: model.run([X["x"]]), TypeError, "dict"),
        (lambda model: model.run({0: X["x"]}), TypeError, "name"),
        (lambda model: model.run(X, [0]), TypeError, "name"),
        (lambda model: model.run(X, timeout="1"), TypeError, "float"),
        (lambda model: model.run(X, timeout=-1), ValueError, "timeout"),
        (lambda model: model.run(X, timeout=float("nan")), ValueError, "timeout"),
        (lambda model: model.gradients(X, "y", []), opdock.Error, "at least one"),
        (lambda model: model.gradients(X, "y", "x", {"y": [1, 2, 3]}), opdock.Error, "cotangent"),
        (lambda model: model.with_weights({"scale": [1]}), opdock.Error, "weight 'scale'"),
        (lambda model: model.with_weights("missing"), opdock.Error, "missing"),
        (lambda model: opdock.load("missing.onnx"), opdock.Error, "missing.onnx: cannot open"),
        (lambda model: opdock.load(f"{DIGITS}/digits.onnx\0"), ValueError, "null"),
        (lambda model: opdock.load(DIGITS / "digits.onnx", fast=True), opdock.Error, "'fast'"),
        (lambda model: opdock.load(3), TypeError, "int"),
        (pickle.dumps, TypeError, "pickle"),
        (lambda model: pickle.dumps(model, 0), TypeError, "pickle"),
        (copy.deepcopy, TypeError, "pickle"),
    ],
)
def test_a_wrong_call_raises_and_the_model_still_works(make, call, error, cause):
    model = make(AFFINE)
    with pytest.raises(error, match=cause):
        call(model)
    assert_same(model.run(X, timeout=float("inf"))["y"], Y)


def test_a_message_is_the_commands_even_if_it_is_not_utf8(tmp_path):
    source = parse("g () => (y) { [odd] y = com.acme.Warp() }").SerializeToString()
    file = tmp_path / os.fsdecode(b"\xfe.onnx")
    file.write_bytes(source.replace(b"odd", b"o\xffd"))
    with pytest.raises(opdock.Error, match="o\udcffd") as raised:
        opdock.load(file).run({})
    assert str(file) in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).args == raised.value.args
    with pytest.raises(opdock.Error) as raised:
        opdock.load(file.with_suffix(".pb"))
    command = [opdock.prefix() / "bin/opdock", "run", file.with_suffix(".pb")]
    printed = subprocess.run(command, capture_output=True, check=False).stderr
    assert printed.endswith(os.fsencode(str(raised.value).rpartition(".pb")[2]) + b"\n")


def test_a_timeout_stops_a_run(make):
    model = make(ENDLESS)
    for call in (
        model.run,
        lambda inputs, timeout: model.gradients(inputs, "y", "x", timeout=timeout),
    ):
        with pytest.raises(opdock.Stopped, match="deadline"):
            call({"go": True, "x": 1}, timeout=0.01)
    assert model.run({"go": False, "x": 1})["y"] == 1


def test_threads_share_a_model(make):
    model = make(AFFINE)

    def is_right(rows):
        x = np.full((rows % 50, 2), rows, np.float32)
        return np.array_equal(model.run({"x": x})["y"], x * [2, 3] + [1, -1])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(1000)))


@pytest.mark.filterwarnings("ignore:.*uninitialized")
@pytest.mark.parametrize("name", ["Tensor", "Flag", "Model", "Session", "Op", "Factory", "Runtime"])
def test_an_object_that_was_never_initialised_raises(name):
    kind = getattr(opdock._native, name)
    hollow = kind.__new__(kind)
    for member in (member for member in vars(kind) if not member.startswith("_")):
        with pytest.raises(TypeError):
            getattr(hollow, member)()
    with pytest.raises((TypeError, BufferError)):
        memoryview(hollow)
