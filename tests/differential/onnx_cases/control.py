"""Branches, loops, sequences and optionals."""

import numpy as np
import onnx
from onnx import helper
from onnx.parser import parse_graph

from .model import code_of
from .node import Node, draws, followed_by, int64


def type_text(shape: list[int]) -> str:
    return f"float{shape}" if shape else "float"


@draws("If")
def branch(n: Node):
    condition = n.draw.values(n.draw.near(n.draw.choice([[], [1]])), "bool")
    then = parse_graph("then () => (float[] a) { a = Neg(x1) }")
    otherwise = parse_graph(
        f"other () => (float[] b) {{ b = {n.draw.choice(['Abs', 'Exp'])}(x1) }}"
    )
    case = n.case(condition, then_branch=then, else_branch=otherwise)
    case.inputs["x1"] = n.draw.values(n.draw.shape())
    return case


@draws("Loop")
def loop(n: Node):
    shape = n.draw.shape(0, 2)
    tensor = type_text(shape)
    body = parse_graph(
        f"""body (int64 i, bool going, {tensor} sum) => (bool more, {tensor} next, {tensor} item) {{
             step = Cast<to = 1>(i)
             more = Less(step, limit)
             next = Add(sum, step)
             item = Neg(next)
           }}"""
    )
    count = n.draw.maybe(int64(n.draw.integer(-1, 5)), 0.7)
    going = np.array(n.draw.chance(0.8)) if count is None or n.draw.chance() else None
    case = n.case(count, going, n.draw.values(shape), body=body, outputs=2)
    case.inputs["limit"] = np.array(n.draw.integer(0, 6), np.float32)
    return case


@draws("Scan")
def scan(n: Node):
    shape, steps = n.draw.shape(0, 2), n.draw.size()
    tensor = type_text(shape)
    body = parse_graph(
        f"""body ({tensor} sum, {tensor} layer) => ({tensor} next, {tensor} item) {{
              next = Add(sum, layer)
              item = Neg(next)
            }}"""
    )
    common = {"body": body, "num_scan_inputs": 1, "outputs": 2}
    if n.opset == 8:
        batch = n.draw.integer(1, 3)
        lengths = n.draw.maybe(n.draw.between([batch], 1, max(steps, 1), "int64"))
        state, layers = n.draw.values([batch, *shape]), n.draw.values([batch, steps, *shape])
        return n.case(lengths, state, layers, directions=n.draw.maybe([1]), **common)
    axis = n.draw.axis(len(shape) + 1)
    layers = n.draw.values(np.insert(int64(shape), axis % (len(shape) + 1), steps))
    return n.case(
        n.draw.values(shape),
        layers,
        scan_input_axes=[axis],
        scan_output_axes=n.draw.maybe([n.draw.axis(len(shape) + 1)]),
        scan_input_directions=n.draw.maybe([1]),
        scan_output_directions=n.draw.maybe([1]),
        **common,
    )


def sequence(n: Node, dtype: str | None = None) -> list[np.ndarray]:
    dtype = dtype or n.draw.choice(["float32", "float64", "int64", "int32", "uint8", "bool"])
    return [n.draw.values(n.draw.shape(1, 2), dtype) for _ in range(n.draw.integer(1, 4))]


@draws("SequenceConstruct")
def construct(n: Node):
    return n.case(*sequence(n))


@draws("SequenceEmpty")
def empty(n: Node):
    item = sequence(n)[0]
    case = followed_by(n.case(dtype=code_of(item.dtype)), "SequenceInsert", "item")
    case.inputs["item"] = item
    return case


@draws("SequenceLength SequenceAt SequenceErase SequenceInsert")
def access(n: Node):
    items = sequence(n)
    position = n.draw.indices([], len(items), n.draw.choice(["int32", "int64"]))
    if n.op == "SequenceInsert":
        return n.case(items, sequence(n, items[0].dtype)[0], n.draw.maybe(position))
    return n.case(items, position if n.op == "SequenceAt" else n.draw.maybe(position))


@draws("SequenceMap")
def sequence_map(n: Node):
    body = parse_graph(
        "body (float[] item, float[] other) => (float[] sum) { sum = Add(item, other) }"
    )
    items = sequence(n, "float32")
    others = [n.draw.values(item.shape) for item in items + items[: n.draw.mistake()]]
    return n.case(items, n.draw.choice([others, n.draw.values([])]), body=body)


@draws("ConcatFromSequence")
def concat(n: Node):
    first, stacks = sequence(n)[0], n.flag()
    items = [n.draw.values(n.draw.near(first.shape), first.dtype) for _ in range(2)]
    return n.case([first, *items], axis=n.draw.axis(first.ndim + (stacks or 0)), new_axis=stacks)


@draws("SplitToSequence")
def split(n: Node):
    x = n.tensor(1, 3)
    axis = n.draw.axis(x.ndim)
    size = x.shape[axis % x.ndim]
    cut = n.draw.integer(0, size)
    parts = n.draw.choice([None, n.draw.integer(1, 4), n.draw.near([cut, size - cut])])
    listed = None if parts is None else np.array(parts, n.dtype("I"))
    return n.case(x, listed, axis=axis, keepdims=n.flag())


@draws("Optional OptionalHasElement OptionalGetElement")
def optional(n: Node):
    x = n.draw.values(n.draw.shape())
    if n.op == "Optional":
        return followed_by(n.case(x), n.draw.choice(["OptionalHasElement", "OptionalGetElement"]))
    case = n.case(x)
    if n.opset < 18 or n.draw.chance():
        kind = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
        held = ["x0"] if n.draw.chance(0.7) else []
        case.nodes[0].input[0] = "maybe"
        case.nodes.insert(0, helper.make_node("Optional", held, ["maybe"], type=kind))
    return case
