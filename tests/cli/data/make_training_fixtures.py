"""Writes the models that the tests train, and what PyTorch makes of the same training.

Needs: pip install numpy onnx ml_dtypes torch safetensors
"""

import numpy as np
import torch
from make_fixtures import FOLDER, save_model, tensor
from onnx import helper, numpy_helper
from safetensors.torch import save_file
from torch.nn import functional

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(5, 3)).astype(np.float32)
CLASSES = np.array([0, 1, 1, 0, 1])
TARGETS = RANDOM.normal(size=(5, 2)).astype(np.float32)
WEIGHTS = {
    "dense.weight": RANDOM.normal(size=(3, 2)).astype(np.float32),
    "dense.bias": np.array([0.5, -0.5], np.float32),
}
DTYPES = (
    "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float8_e4m3fn float8_e5m2 "
    "bfloat16 float16 float32 float64 complex64"
)


def initializers(arrays, dtype):
    return [numpy_helper.from_array(np.array(a, dtype), name) for name, a in arrays.items()]


def save_dense(name, batch, dtype=np.float32):
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    nodes = [
        helper.make_node("MatMul", ["x", "dense.weight"], ["product"], "matmul"),
        helper.make_node("Add", ["product", "dense.bias"], ["y"], "add"),
    ]
    x, y = tensor("x", [batch, 3], code), tensor("y", [batch, 2], code)
    save_model(name, nodes, [x], [y], initializers(WEIGHTS, dtype))


def save_mixed():
    """Learned weights among constants, with names that give nothing away."""
    three = [1, 2, 3]
    names = "gamma beta first second centre spread"
    arrays = dict.fromkeys(names.split(), three)
    arrays |= {"epsilon": 1e-3, "half": [0.5], "unused": three}
    arrays |= {"matrix": [[1], [2], [3]], "offset": [1]}
    steps = [
        ("BatchNormalization", ["x", "gamma", "beta", "first", "second"], "normal"),
        ("Sub", ["normal", "centre"], "centred"),
        ("Add", ["spread", "epsilon"], "padded"),
        ("Sqrt", ["padded"], "deviation"),
        ("Div", ["centred", "deviation"], "scaled"),
        ("Mul", ["scaled", "half"], "halved"),
        ("Reshape", ["halved", "sizes"], "flat"),
        ("Gemm", ["flat", "matrix", "offset"], "y"),
    ]
    nodes = [helper.make_node(op, inputs, [name], name) for op, inputs, name in steps]
    weights = initializers(arrays, np.float32) + initializers({"sizes": [-1, 3]}, np.int64)
    x, y = tensor("x", ["n", 3]), tensor("y", ["n", 1])
    save_model("mixed_weights.onnx", nodes, [x], [y], weights)


def save_trained(name, make_optimizer, loss, batches):
    """Two epochs over these batches."""
    weights = {key: torch.tensor(array, requires_grad=True) for key, array in WEIGHTS.items()}
    optimizer = make_optimizer(weights.values())
    for rows in batches * 2:
        optimizer.zero_grad()
        y = torch.tensor(X[rows]) @ weights["dense.weight"] + weights["dense.bias"]
        loss(y, rows).backward()
        optimizer.step()
    save_file(weights, FOLDER / f"dense_{name}.safetensors")


def squared_error(y, rows):
    return functional.mse_loss(y, torch.tensor(TARGETS[rows]))


def smoothed_cross_entropy(y, rows):
    return functional.cross_entropy(y, torch.tensor(CLASSES[rows]), label_smoothing=0.1)


def adam(weights):
    return torch.optim.Adam(weights, lr=0.1)


def sgd(weights):
    return torch.optim.SGD(weights, lr=0.1, momentum=0.9, weight_decay=0.05)


def save_every_dtype():
    numbers = torch.tensor([[0, 1, 2], [3, 4, 6]])
    tensors = {name: numbers.to(getattr(torch, name)) for name in DTYPES.split()}
    tensors |= {"rank 0": torch.tensor(2.5), "empty": torch.zeros(0, 3), 'größe "\n': -numbers}
    save_file(tensors, FOLDER / "every_dtype.safetensors", {"format": "pt"})


if __name__ == "__main__":
    np.savez(FOLDER / "dense_examples.npz", x=X, classes=CLASSES, targets=TARGETS)
    save_dense("dense.onnx", "n")
    save_dense("dense_in_pairs.onnx", 2)
    save_dense("dense_float16.onnx", "n", np.float16)
    save_mixed()
    save_trained("adam", adam, smoothed_cross_entropy, [[0, 1], [2, 3], [4]])
    save_trained("sgd", sgd, squared_error, [[0, 1], [2, 3], [4]])
    save_trained("sgd_in_pairs", sgd, squared_error, [[0, 1], [2, 3], [4, 0]])
    save_every_dtype()
