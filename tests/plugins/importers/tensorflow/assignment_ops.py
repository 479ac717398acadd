"""The case with each of TensorFlow's ops that assign, on both kinds of variable."""

import inspect
import re
from pathlib import Path

import numpy as np
import tensorflow as tf

v1, raw = tf.compat.v1, tf.raw_ops
FLAGS = ("use_nesterov", "update_slots", "multiply_linear_by_lr")
SCALARS = {"lr": 0.1, "alpha": 0.2, "beta": 0.7, "beta1": 0.8, "beta2": 0.9, "beta1_power": 0.6}
SCALARS |= {
    "beta2_power": 0.5,
    "epsilon": 0.01,
    "rho": 0.75,
    "momentum": 0.4,
    "l1": 0.3,
    "l2": 0.15,
}
SCALARS |= {"l2_shrinkage": 0.05, "lr_power": -0.6, "sign_decay": 0.35, "logbase": 0.45}
STARTS = {"var": -3, "ref": -3, "resource": -3, "mg": 0.1, "m": -1, "vhat": 3}


class Builder:
    def __init__(self, x: tf.Tensor) -> None:
        self.x = x
        self.full = tf.concat([x, x[:1] * -0.5], 0)
        self.constants: dict[str, tf.Tensor] = {}
        self.initializers: list[tf.Operation] = []
        self.results: list[tf.Tensor] = []

    def constant(self, value: object, dtype: type = np.float32) -> tf.Tensor:
        array = np.array(value, dtype)
        if repr(array) not in self.constants:
            self.constants[repr(array)] = tf.constant(array, name="c")
        return self.constants[repr(array)]

    def variable(self, start: tf.Tensor, is_resource: bool) -> tf.Tensor:
        """With far fewer nodes than a tf.Variable."""
        name = f"v{len(self.initializers)}"
        declared = {"dtype": start.dtype, "shape": start.shape, "name": name}
        if is_resource:
            handle = raw.VarHandleOp(shared_name=name, **declared)
            step = raw.AssignVariableOp(resource=handle, value=start, name=f"{name}/Assign")
        else:
            handle = raw.VariableV2(**declared)
            step = raw.Assign(ref=handle, value=start, name=f"{name}/Assign")
        self.initializers.append(step)
        return handle

    def add(self, op: str, starts: list[tf.Tensor], **operands: object) -> None:
        """Its results are the variables after the op, and the op's own."""
        is_resource = bool(re.search("Resource|VariableOp|Rng|Stateful|VarIs", op))
        variables = [self.variable(start, is_resource) for start in starts]
        names = inspect.signature(getattr(raw, op)).parameters
        result = getattr(raw, op)(**dict(zip(names, variables, strict=False)), **operands)
        dtype = starts[0].dtype
        with tf.control_dependencies([result]):
            values = [
                raw.ReadVariableOp(resource=each, dtype=dtype, name="r") if is_resource else each
                for each in variables
            ]
            self.results.append(raw.Pack(values=values, name=f"{op}_variables"))
        if re.search("CountUpTo|RngRead|Stateful|Initialized", op):
            self.results.append(result)

    def matrix(self, name: str) -> tf.Tensor:
        return self.constant(STARTS.get(name, 1) + np.arange(9).reshape(3, 3) * 0.8)

    def add_optimizer(self, op: str) -> None:
        names = list(inspect.signature(getattr(raw, op)).parameters)
        given = {name: self.constant(SCALARS[name]) for name in names if name in SCALARS}
        given |= dict.fromkeys(("grad", "delta"), self.x if "indices" in names else self.full)
        given["indices"] = self.constant([2, 0], np.int32)
        given["global_step"] = self.constant(3, np.int64)
        operands = {name: given[name] for name in names if name in given}
        count = min(names.index(name) for name in operands)
        starts = [self.matrix(name) for name in names[:count]]
        self.add(op, starts, **operands)
        for flag in set(FLAGS) & set(names):
            self.add(op, starts, **operands, **{flag: flag != "update_slots"})

    def add_all(self) -> None:
        start, rows = [self.matrix("var")], self.constant([1, 1], np.int32)
        for op in dir(raw):
            if re.fullmatch("(Resource)?(Sparse)?Apply.*", op):
                self.add_optimizer(op)
            elif re.fullmatch("Assign(Add|Sub)?(VariableOp)?", op):
                self.add(op, start, value=self.full)
            elif re.fullmatch("(Resource)?ScatterNd(Update|Add|Sub|Max|Min)", op):
                self.add(op, start, indices=self.constant([[2], [0]], np.int32), updates=self.x)
            elif re.fullmatch("(Resource)?Scatter(Update|Add|Sub|Mul|Div|Max|Min)", op):
                self.add(op, start, indices=rows, updates=self.x)
                self.add(op, start, indices=rows, updates=self.constant(1.5))
            elif op.endswith("StridedSliceAssign"):
                bounds = {"begin": [2], "end": [0], "strides": [-2], "end_mask": 1}
                self.add(op, start, **bounds, value=self.x)
            elif op.endswith("CountUpTo"):
                typed = {"T": tf.int32} if op.startswith("Resource") else {}
                self.add(op, [self.constant(3, np.int32)], limit=5, **typed)
        self.add("VarIsInitializedOp", start)
        self.add("IsVariableInitialized", start)
        self.add_generators()

    def add_generators(self) -> None:
        state = [self.constant([-300, 4, 9], np.int64)]
        self.add("RngSkip", state, algorithm=1, delta=2)
        self.add("RngReadAndSkip", state, alg=1, delta=2)
        for name in ("Uniform", "StandardNormalV2", "TruncatedNormal", "UniformFullInt"):
            self.add(f"Stateful{name}", state, algorithm=1, shape=[2, 3])
        self.add("StatefulUniformInt", state, algorithm=1, shape=[5], minval=2, maxval=50)


def write_case(folder: Path, x: np.ndarray) -> None:
    with tf.Graph().as_default() as graph, v1.Session() as session:
        builder = Builder(v1.placeholder(tf.float32, x.shape, name="x"))
        builder.add_all()
        session.run(builder.initializers)
        for file in ("expected.npz", "expected_second_run.npz"):
            results = session.run({y.op.name: y for y in builder.results}, {builder.x: x})
            np.savez_compressed(folder / file, **results)
        source = graph.as_graph_def()
    for node in source.node:
        for name in ("_class", "container", "debug_name", "allowed_devices", "T"):
            node.attr.pop(name, None)
    tf.io.write_graph(source, str(folder), "model.pb", as_text=False)
