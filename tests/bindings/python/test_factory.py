"""Single ops by name."""

import ml_dtypes
import numpy as np
import pytest
from support import assert_same, floats
from test_arrays import LAYOUTS, Foreign, Unversioned

import opdock


@pytest.fixture
def factory(runtime):
    return runtime.factory


@pytest.fixture
def x():
    return floats([[-1, 2], [3, -4]])


OVERWRITING = {
    "transform": (lambda f, x, **z: f.transform("relu", x, **z), [[0, 2], [3, 0]]),
    "extra": (lambda f, x, **z: f.transform("pow", x, extra=[2], **z), [[1, 4], [9, 16]]),
    "scalar": (lambda f, x, **z: f.scalar("mul_scalar", x, 2, **z), [[-2, 4], [6, -8]]),
    "broadcast": (
        lambda f, x, **z: f.broadcast("broadcastadd", x, floats([10, 20]), 0, **z),
        [[9, 12], [23, 16]],
    ),
}


@pytest.mark.parametrize("creator", OVERWRITING)
def test_the_result_goes_to_z_or_else_overwrites_x(factory, x, creator):
    create, expected = OVERWRITING[creator]
    z = np.zeros_like(x)
    assert create(factory, np.asfortranarray(x), z=z).run() is z
    assert create(factory, x).run() is x
    assert x.tolist() == z.tolist() == expected


def test_the_other_creators(factory, x):
    assert_same(factory.accumulation("sum", x).run(), floats(0))
    assert_same(factory.accumulation("sum", x, z=floats([0, 0])).run([1]), floats([1, -1]))
    assert_same(factory.accumulation("manhattan", x, -x).run(0), floats([8, 12]))
    assert factory.index_accumulation("imax", x).run(1).tolist() == [1, 0]
    assert_same(factory.shape("transpose", x).run(), x.T)
    z = np.zeros_like(x)
    factory.gradient("tanhderivative", np.zeros_like(x), x, z).run()
    assert_same(z, x)
    loss = factory.loss("mse", np.zeros_like(x), x, weights=floats([1, 0]), mode="SUM")
    assert_same(loss.run(), floats(2.5))
    assert factory.op_number("abs") == 0
    assert factory.op_number_if_exists("nothing") == -1


def test_an_op_reads_its_arrays_when_it_runs(factory, x):
    total = factory.accumulation("sum", x)
    x[0, 0] = 9
    assert total.run() == 10


@pytest.mark.parametrize(
    "value",
    [
        *(LAYOUTS[name] for name in ("strided", "fortran", "big-endian", "misaligned")),
        *(LAYOUTS[name] for name in ("read-only", "broadcast", "scalar")),
        Foreign(LAYOUTS["strided"]),
        Unversioned(floats([-1])),
        [-1.0],
        np.array(["a"]),
        np.array([-1], ml_dtypes.int4),
        np.array([2], np.uint8).view(bool),
    ],
)
def test_a_destination_that_would_need_a_copy_is_refused(factory, value):
    with pytest.raises(opdock.Error, match="cannot be written"):
        factory.transform("relu", value)
    with pytest.raises(opdock.Error, match="cannot be written"):
        factory.op("identity").bind(value, z=value)


def test_other_destinations_are_written(factory):
    halves = np.array([-1, 2], ml_dtypes.bfloat16)
    factory.transform("relu", halves).run()
    assert halves.tolist() == [0, 2]
    line = floats([-1, 2, -3, 4])
    factory.transform("neg", line[:-1], z=line[1:]).run()
    assert line.tolist() == [-1, 1, -2, 3]


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="DLPack has no version")
def test_a_dlpack_tensor_is_written(factory, x):
    factory.transform("relu", Foreign(x)).run()
    assert x.tolist() == [[0, 2], [3, 0]]
    with pytest.raises(opdock.Error, match="read-only"):
        factory.transform("relu", Foreign(LAYOUTS["read-only"]))


def test_properties_are_read_and_written(factory, x):
    replace = factory.op("car", mode="greater_than", compare=0)
    assert replace.properties["mode"] == "GREATER_THAN"
    again = factory.op("car", **replace.properties).bind(x, np.zeros_like(x))
    assert_same(again.run(), floats([[-1, 0], [0, -4]]))
    cast = factory.op("cast", to=np.int8)
    assert cast.properties["to"] == "int8"
    assert_same(cast.bind(x).run(), x.astype(np.int8))


def test_gradients_outputs_and_names(factory, x):
    gather = factory.op("gather").bind(x, [1])
    data, indices = gather.gradients(floats([[5, 6]]))
    assert (data.tolist(), indices) == ([[0, 0], [5, 6]], None)
    halves = factory.op("split").bind(x, output_count=2).run_all()
    assert [half.tolist() for half in halves] == [[[-1, 2]], [[3, -4]]]
    assert "Relu" in factory.op("relu").foreign_names("onnx")


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda f, x: f.transform("rellu", x), opdock.Error, "rellu"),
        (lambda f, x: f.transform("sum", x), opdock.Error, "family"),
        (lambda f, x: f.transform("relu", x, z=floats([0])), opdock.Error, "does not fit"),
        (lambda f, x: f.transform("pow", x, extra=2), TypeError, "list"),
        (lambda f, x: f.scalar("mul_scalar", x, 2**64 + 1), opdock.Error, "exact"),
        (lambda f, x: f.scalar("mul_scalar", x, "2"), TypeError, "number"),
        (lambda f, x: f.accumulation("sum", x).run(2), opdock.Error, "out of range"),
        (lambda f, x: f.op("relu", nothing=1), opdock.Error, "nothing"),
        (lambda f, x: f.op("relu").run(), opdock.Error, "no tensors"),
        (lambda f, x: f.op("relu").bind(), opdock.Error, "relu"),
        (lambda f, x: f.op("relu").bind(None), opdock.Error, "relu"),
        (lambda f, x: f.op("relu").bind(x, output_count=2**40), opdock.Error, "relu"),
    ],
)
def test_a_wrong_call_raises_and_changes_nothing(factory, x, call, error, cause):
    with pytest.raises(error, match=cause):
        call(factory, x)
    assert x.tolist() == [[-1, 2], [3, -4]]


@pytest.mark.parametrize(("dtype", "number"), [(np.int64, -(2**62) - 1), (np.uint64, 2**64 - 3)])
def test_large_integers_stay_exact(runtime, dtype, number):
    factory = runtime.factory
    for given in (number, dtype(number), np.array(number, dtype)):
        assert factory.scalar("add_scalar", np.ones(1, dtype), given).run().item() == number + 1
    op = factory.op("match_condition", compare=number)
    assert op.properties["compare"] == number
    assert op.bind(np.array([number - 1, number, number + 1], dtype)).run() == 1
    assert factory.scalar("add_scalar", floats([1]), np.float32(0.5)).run().item() == 1.5
