"""Loading a model from memory."""

import mmap

import numpy as np
import onnx
import pytest
from support import AFFINE, DIGITS, assert_same, floats, parse

import opdock

X, Y = {"x": floats([[1, 2]])}, floats([[3, 5]])
CONTENTS = parse(AFFINE).SerializeToString()


def mapped(contents):
    memory = mmap.mmap(-1, len(contents))
    memory.write(contents)
    return memory


def strided(contents):
    return np.frombuffer(contents, np.uint8).repeat(2)[::2]


@pytest.fixture
def split(tmp_path):
    """The model's main file and its external data, which are also in tmp_path."""
    model = parse(AFFINE)
    for weight in model.graph.initializer:
        weight.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight), weight.name)
        )
    file = tmp_path / "model.onnx"
    onnx.save(model, file, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return file.read_bytes(), (tmp_path / "weights.bin").read_bytes()


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview, mapped, strided])
def test_any_bytes_like_object_loads(kind):
    assert_same(opdock.load(kind(CONTENTS), threads=1).run(X)["y"], Y)


def test_the_bytes_are_not_needed_after_the_load(runtime, split):
    contents, weights = map(bytearray, split)
    model = runtime.load(contents, external_data={"weights.bin": weights})
    for memory in (contents, weights):
        memory[:] = bytes(len(memory))
        memory.clear()
    assert_same(model.run(X)["y"], Y)
    assert_same(model.run({}, "scale")["scale"], floats([2, 3]))


def test_external_data_comes_from_a_folder_only_if_one_is_given(split, tmp_path, monkeypatch):
    assert_same(opdock.load(split[0], external_data=tmp_path).run(X)["y"], Y)
    monkeypatch.chdir(tmp_path)
    for files in (None, {}, {"weights.bin": split[1][:-1]}):
        with pytest.raises(opdock.InvalidModelError, match=r"weights\.bin"):
            opdock.load(split[0], external_data=files)


def test_a_saved_model_loads_with_its_checkpoint(runtime):
    folder = DIGITS / "saved_model"
    files = {file.relative_to(folder): file.read_bytes() for file in folder.glob("variables/*")}
    model = runtime.load(
        (folder / "saved_model.pb").read_bytes(), external_data=files, signature="serving_default"
    )
    (declared,) = model.inputs
    inputs = {declared.name: np.ones((2, *declared.shape[1:]))}
    for name, expected in runtime.load(folder).run(inputs).items():
        assert_same(model.run(inputs)[name], expected)


@pytest.mark.parametrize(
    ("source", "options", "error", "cause"),
    [
        (b"", {}, opdock.InvalidModelError, "<bytes>"),
        (CONTENTS[:-9], {"file_name": "tagger.onnx"}, opdock.InvalidModelError, "^tagger.onnx: "),
        (None, {}, TypeError, "path or bytes, not NoneType"),
        (CONTENTS, {"external_data": [b""]}, TypeError, "external_data"),
        (CONTENTS, {"external_data": {"w": "text"}}, TypeError, "'w' must be bytes"),
        (DIGITS / "digits.onnx", {"external_data": {}}, opdock.InvalidArgumentError, "bytes"),
    ],
    ids=range(6),
)
def test_a_wrong_load_is_named(runtime, source, options, error, cause):
    with pytest.raises(error, match=cause):
        runtime.load(source, **options)


@pytest.mark.parametrize(
    ("other", "expected"), [(b"", opdock.InvalidModelError), ("no bytes", TypeError)]
)
def test_an_mmap_can_be_closed_while_a_failed_load_raises(other, expected):
    with pytest.raises(expected), mmap.mmap(-1, 64) as mapped:
        opdock.load(mapped, external_data={"weights": mapped, "other": other})
