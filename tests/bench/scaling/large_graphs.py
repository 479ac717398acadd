"""Models of any size, each of which is large in another way. Their input is x, of [1, WIDTH]."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

WIDTH = 8
OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]


def _value(name: str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)


def _weight(name: str, *shape: int) -> TensorProto:
    values = np.random.default_rng(list(name.encode())).random(shape, np.float32)
    return numpy_helper.from_array(values / shape[0], name)


def _save(
    folder: Path,
    nodes: Sequence[NodeProto],
    weights: Sequence[TensorProto] = (),
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    functions: Sequence[onnx.FunctionProto] = (),
    external: bool = False,
) -> Path:
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", WIDTH])
    results = [_value(name) for name in outputs or nodes[-1].output]
    graph = helper.make_graph(nodes, "large", [x, *map(_value, inputs)], results, weights)
    model = helper.make_model(graph, opset_imports=OPSETS, functions=functions, ir_version=8)
    onnx.save(model, folder / "model.onnx", save_as_external_data=external)
    return folder / "model.onnx"


def _previous(index: int) -> str:
    return f"v{index - 1}" if index else "x"


def _chain(count: int) -> tuple[list[NodeProto], list[TensorProto]]:
    nodes = [
        helper.make_node(("Add", "Mul")[index % 2], [_previous(index), f"w{index}"], [f"v{index}"])
        for index in range(count)
    ]
    return nodes, [_weight(f"w{index}", WIDTH) for index in range(count)]


def _branches(count: int) -> list[NodeProto]:
    return [
        helper.make_node("LeakyRelu", ["x"], [f"v{index}"], alpha=index / count)
        for index in range(count)
    ]


def chain(folder: Path, count: int) -> Path:
    """Elementwise ops, each with a weight, listed last first."""
    nodes, weights = _chain(count)
    return _save(folder, nodes[::-1], weights, outputs=nodes[-1].output)


def defaults(folder: Path, count: int) -> Path:
    """A chain whose weights are inputs too, as in old exports."""
    nodes, weights = _chain(count)
    return _save(folder, nodes, weights, inputs=[weight.name for weight in weights])


def constants(folder: Path, count: int) -> Path:
    """A chain that folds away."""
    nodes, weights = _chain(count)
    nodes[0].input[0] = "w1"
    nodes.append(helper.make_node("Add", ["x", nodes[-1].output[0]], ["y"]))
    return _save(folder, nodes, weights)


def layers(folder: Path, count: int) -> Path:
    """Residual dense layers."""
    nodes, weights = [], []
    for index in range(count // 4):
        weights += [_weight(f"w{index}", WIDTH, WIDTH), _weight(f"b{index}", WIDTH)]
        nodes += [
            helper.make_node("MatMul", [_previous(index), f"w{index}"], [f"p{index}"]),
            helper.make_node("Add", [f"p{index}", f"b{index}"], [f"q{index}"]),
            helper.make_node("Add", [f"q{index}", _previous(index)], [f"r{index}"]),
            helper.make_node("Tanh", [f"r{index}"], [f"v{index}"]),
        ]
    return _save(folder, nodes, weights)


def wide(folder: Path, count: int) -> Path:
    """Every node reads x, and one joins them all."""
    nodes = _branches(count)
    joined = helper.make_node("Concat", [node.output[0] for node in nodes], ["y"], axis=1)
    return _save(folder, [*nodes, joined])


def sums(folder: Path, count: int) -> Path:
    """As `wide`, but added up."""
    nodes = _branches(count)
    total = helper.make_node("Sum", [node.output[0] for node in nodes], ["y"])
    return _save(folder, [*nodes, total])


def outputs(folder: Path, count: int) -> Path:
    """Every node is an output."""
    nodes = _branches(count)
    return _save(folder, nodes, outputs=[node.output[0] for node in nodes])


def conditions(folder: Path, count: int) -> Path:
    """A chain of If nodes."""
    nodes = [
        helper.make_node("ReduceMax", ["x"], ["most"], keepdims=0),
        helper.make_node("Cast", ["most"], ["go"], to=TensorProto.BOOL),
    ]
    for index in range(count // 3):
        then, otherwise = (
            helper.make_graph(
                [helper.make_node(op, [_previous(index)], [f"{op}{index}"])],
                op,
                [],
                [_value(f"{op}{index}")],
            )
            for op in ("Tanh", "Neg")
        )
        nodes.append(
            helper.make_node("If", ["go"], [f"v{index}"], then_branch=then, else_branch=otherwise)
        )
    return _save(folder, nodes)


def calls(folder: Path, count: int) -> Path:
    """A chain of calls, each of a function of its own."""
    body = [helper.make_node("Tanh", ["a"], ["b"])]
    names = [f"f{index}" for index in range(count // 2)]
    nodes = [
        helper.make_node(name, [_previous(index)], [f"v{index}"], domain="local")
        for index, name in enumerate(names)
    ]
    functions = [helper.make_function("local", name, ["a"], ["b"], body, OPSETS) for name in names]
    return _save(folder, nodes, functions=functions)


def graphdef(folder: Path, count: int) -> Path:
    """A TensorFlow chain with control inputs, as text."""
    dtype = "{ key: '%s' value { type: DT_FLOAT } }"
    lines = [f"node {{ name: 'x' op: 'Placeholder' attr {dtype % 'dtype'} }}"]
    lines += [
        f"node {{ name: 'v{index}' op: '{('AddV2', 'Mul')[index % 2]}' input: '{_previous(index)}'"
        f" input: 'x' input: '^{_previous(index // 2)}' attr {dtype % 'T'} }}"
        for index in range(count)
    ]
    (folder / "model.pbtxt").write_text("\n".join(lines))
    return folder / "model.pbtxt"


def _heavy(folder: Path, megabytes: int, *, external: bool) -> Path:
    shapes = [(WIDTH, 1024)] + [(1024, 1024)] * (megabytes // 4)
    nodes = [
        helper.make_node("MatMul", [_previous(index), f"w{index}"], [f"v{index}"])
        for index in range(len(shapes))
    ]
    weights = [_weight(f"w{index}", *shape) for index, shape in enumerate(shapes)]
    return _save(folder, nodes, weights, external=external)


def weights_inside(folder: Path, megabytes: int) -> Path:
    """Products with matrices of 4 MiB, in the model's file."""
    return _heavy(folder, megabytes, external=False)


def weights_outside(folder: Path, megabytes: int) -> Path:
    """The same, as external data."""
    return _heavy(folder, megabytes, external=True)


Writer = Callable[[Path, int], Path]
BY_NODES: list[Writer] = [
    chain,
    defaults,
    constants,
    layers,
    wide,
    sums,
    outputs,
    conditions,
    calls,
    graphdef,
]
BY_MEGABYTES: list[Writer] = [weights_inside, weights_outside]
