"""One process with other runtimes, as far as they are installed."""

from importlib.util import find_spec

import numpy as np
import pytest
from support import DIGITS, assert_same, floats, run_program

import opdock

USES = """
    import sys
    import numpy as np

    folder = sys.argv[1]
    samples = np.load(f"{folder}/samples.npz")
    images = samples["image"].repeat(20, 0)
    square = np.arange(300.0 * 300).reshape(300, 300) % 5

    def check(probabilities):
        assert (np.asarray(probabilities).argmax(1) == samples["label"].repeat(20)).all()

    def use_opdock():
        import opdock
        runtime = opdock.Runtime(threads=2)
        for name in ("digits.onnx", "saved_model"):
            check(runtime.load(f"{folder}/{name}").run({"image": images})["probabilities"])
        assert (runtime.factory.op("matmul").bind(square, square).run() == square @ square).all()

    def use_onnx():
        import onnx
        onnx.checker.check_model(onnx.load(f"{folder}/digits.onnx"), full_check=True)

    def use_onnxruntime():
        import onnxruntime
        check(onnxruntime.InferenceSession(f"{folder}/digits.onnx").run(None, {"image": images})[0])

    def use_openvino():
        import openvino
        check(openvino.Core().compile_model(f"{folder}/digits.onnx", "CPU")(images)[0])

    def use_torch():
        import torch
        assert ((torch.tensor(square) @ torch.tensor(square)).numpy() == square @ square).all()

    def use_tensorflow():
        import tensorflow
        serve = tensorflow.saved_model.load(f"{folder}/saved_model").signatures["serving_default"]
        check(serve(image=images)["probabilities"])

    for name in sys.argv[2:] * 2:
        globals()[f"use_{name}"]()
    print("done")
"""

PEERS = list(filter(find_spec, ["onnx", "onnxruntime", "openvino", "torch", "tensorflow"]))


@pytest.mark.parametrize("order", [["opdock", *PEERS], [*PEERS, "opdock"]], ids=["first", "last"])
def test_all_work_in_either_order(order):
    assert run_program(USES, DIGITS, *order) == "done\n"


def address_of(value):
    from opdock._tensors import from_tensor, to_tensor

    return from_tensor(to_tensor(value)).ctypes.data


def test_pytorch_tensors(make, runtime):
    torch = pytest.importorskip("torch")
    model = make("g (float[] x) => (y) { y = Neg(x) }")
    x = torch.tensor([[1.0, -2], [3, 4]])
    assert address_of(x[1]) == x[1].data_ptr()
    lazily_negated = torch.complex(x, x).conj().imag
    for value in (x, x.T, x[:0], x[0, 0], x.bfloat16(), x.long(), x > 0, lazily_negated):
        assert_same(model.run({"x": value})["y"], -floats(value.tolist()).reshape(value.shape))
    result = model.run({"x": x})["y"]
    assert torch.from_dlpack(result).data_ptr() == result.ctypes.data
    with pytest.raises(opdock.Error, match="detach"):
        model.run({"x": x.clone().requires_grad_()})
    runtime.factory.transform("relu", x).run()
    assert x.tolist() == [[1, 0], [3, 4]]


def test_tensorflow_tensors(make, runtime):
    tf = pytest.importorskip("tensorflow")
    model = make("g (x) => (y) { y = Identity(x) }")
    x = tf.constant([[1.0, -2], [3, 4]])
    assert address_of(x) == np.asarray(memoryview(x)).ctypes.data
    for value in (x, x[:0], x > 0, tf.cast(x, tf.bfloat16), tf.Variable(x)):
        assert_same(model.run({"x": value})["y"], value.numpy())
    assert model.run({"x": tf.constant(["a"])})["y"].tolist() == ["a"]
    with pytest.raises(opdock.Error, match="read-only"):
        runtime.factory.transform("relu", x)
