"""Inputs and outputs of a session that are bound to the caller's arrays."""

import gc
import weakref

import ml_dtypes
import numpy as np
import pytest
from support import AFFINE, assert_same, floats

import opdock

X, Y = floats([[1, 2]]), floats([[3, 5]])


class Foreign:
    """Another library's tensor."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.fixture
def session(make):
    return make(AFFINE).session()


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_runs_read_and_write_the_bound_memory(session, wrap):
    x, y = X.copy(), np.empty_like(Y)
    bound = wrap(y)
    session.bind_input("x", wrap(x))
    session.bind_output("y", bound)
    assert session.run()["y"] is bound
    assert_same(y, Y)
    x += 1
    session.run()
    assert_same(y, floats([[5, 8]]))
    session.run({"x": X})
    assert_same(y, Y)


def test_rows_of_a_larger_array_are_filled_in_turn(session):
    rows = np.zeros((3, 2), np.float32)
    for row in (0, 2):
        session.bind_output("y", rows[row : row + 1])
        session.run({"x": X + row})
    assert_same(rows, floats([[3, 5], [0, 0], [7, 11]]))


def test_one_array_is_both_input_and_output(make):
    model = make("g (float[3, 3] x) => (float[3, 3] y) { y = Transpose(x) }")
    session, square = model.session(), np.arange(9, dtype=np.float32).reshape(3, 3)
    expected = square.T.copy()
    session.bind_input("x", square)
    session.bind_output("y", square)
    session.run()
    assert_same(square, expected)


def test_any_named_tensor_is_bound_whatever_is_fetched(session):
    scaled = np.empty_like(Y)
    session.bind_output("scaled", scaled)
    assert list(session.run({"x": X})) == ["y", "scaled"]
    assert list(session.run({"x": X}, "x")) == ["x", "scaled"]
    assert_same(scaled, floats([[2, 6]]))


def test_an_array_is_kept_until_it_is_unbound_or_the_session_goes(make):
    session = make(AFFINE).session()
    x, y = X.copy(), np.empty_like(Y)
    session.bind_input("x", x)
    session.bind_output("y", y)
    x, y = weakref.ref(x), weakref.ref(y)
    gc.collect()
    assert_same(session.run()["y"], Y)
    session.bind_output("y", None)
    assert y() is None
    assert_same(session.run()["y"], Y)
    del session
    assert x() is None


def test_a_clone_has_no_bindings(session):
    y = np.zeros_like(Y)
    session.bind_output("y", y)
    assert_same(session.clone().run({"x": X})["y"], Y)
    assert not y.any()


@pytest.mark.parametrize(("dtype", "code"), [(np.bool_, 9), (ml_dtypes.bfloat16, 16)])
def test_other_dtypes_are_bound_whatever_bytes_they_hold(make, dtype, code):
    session = make(f"g (float[2] x) => (y) {{ y = Cast<to = {code}>(x) }}").session()
    y = np.full(2 * np.dtype(dtype).itemsize, 77, np.uint8).view(dtype)
    session.bind_output("y", y)
    session.run({"x": [0, 1]})
    assert y.tobytes() == np.array([0, 1], dtype).tobytes()


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(("method", "name"), [("bind_input", "x"), ("bind_output", "y")])
@pytest.mark.parametrize(
    ("array", "error", "cause"),
    [
        (read_only(X.copy()), opdock.InvalidArgumentError, "read-only"),
        (Foreign(read_only(X.copy())), opdock.InvalidArgumentError, "read-only"),
        (np.zeros((1, 4), np.float32)[:, ::2], opdock.InvalidArgumentError, "contiguous"),
        (np.zeros(9, np.uint8)[1:].view(np.float32)[None], opdock.InvalidArgumentError, "aligned"),
        (X.astype(">f4"), opdock.InvalidArgumentError, "byte order"),
        (X.astype(np.float64), opdock.InvalidArgumentError, "float64"),
        (X.astype(ml_dtypes.int4), opdock.InvalidArgumentError, "int4"),
        (np.array([["a", "b"]]), opdock.InvalidArgumentError, "string"),
        (np.zeros((1, 3), np.float32), opdock.InvalidArgumentError, "3"),
        ([[1.0, 2.0]], TypeError, "list"),
    ],
)
def test_an_array_that_would_need_a_copy_is_refused(session, method, name, array, error, cause):
    with pytest.raises(error, match=f"'{name}'.*{cause}"):
        getattr(session, method)(name, array)
        # Only a run knows an output's type for certain.
        assert method == "bind_output" and cause in ("float64", "3")
        session.run({"x": X})
    getattr(session, method)(name, None)
    assert_same(session.run({"x": X})["y"], Y)


def test_a_run_whose_result_does_not_fit_fails(session):
    rows = np.zeros((2, 2), np.float32)
    session.bind_output("y", rows[:1])
    with pytest.raises(opdock.InvalidArgumentError, match="'y'"):
        session.run({"x": np.ones((2, 2))})
    assert not rows[1].any()


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_bound_bools_are_true_for_any_byte_but_zero_and_keep_their_bytes(make, wrap):
    session = make("g (bool[3] x) => (y) { y = Not(x) }").session()
    mask = np.array([255, 0, 1], np.uint8)
    session.bind_input("x", wrap(mask.view(bool)))
    assert session.run()["y"].tolist() == [False, True, False]
    assert mask.tolist() == [255, 0, 1]
    mask[:] = [0, 2, 255]
    assert session.run()["y"].tolist() == [True, False, False]
    assert session.run({"x": [False] * 3})["y"].all()
    with pytest.raises(opdock.InvalidArgumentError, match="'x'"):
        session.clone().run()
    session.bind_input("x", None)
    with pytest.raises(opdock.InvalidArgumentError, match="'x'"):
        session.run()
