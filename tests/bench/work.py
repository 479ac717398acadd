"""Counts the work of one run, by the direct definitions of its products and convolutions."""

import hashlib
import json
import math
import tempfile
from contextlib import closing
from pathlib import Path

import onnx
from engines import OnnxRuntime
from figures import Work, write_file
from sessions import Arrays

Shapes = dict[str, list[int]]
PRODUCTS = {"Conv", "ConvTranspose", "MatMul", "MatMulInteger", "MatMulNBits", "Gemm", "LSTM"}


def multiplications(node: onnx.NodeProto, shapes: Shapes) -> int:
    data, weights, result = shapes[node.input[0]], shapes[node.input[1]], shapes[node.output[0]]
    match node.op_type:
        case "Conv":
            return math.prod(result) * math.prod(weights[1:])
        case "ConvTranspose":
            return math.prod(data) * math.prod(weights[1:])
        case "Gemm":
            return math.prod(data) * result[1]
        case "LSTM":
            return math.prod(data[:2]) * (math.prod(weights) + math.prod(shapes[node.input[2]]))
        case _:
            return math.prod(result) * data[-1]


def shapes_in_run(model: onnx.ModelProto, names: list[str], inputs: Arrays) -> Shapes:
    """Changes the model, so that its outputs are the shapes of these tensors."""
    taps = {name: f"{name}/shape" for name in names}
    model.graph.ClearField("output")
    for name, tap in taps.items():
        model.graph.node.append(onnx.helper.make_node("Shape", [name], [tap]))
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(tap))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tapped.onnx")
        onnx.save(model, file)
        with closing(OnnxRuntime(file, threads=1, optimize=False)) as engine:
            engine.feed(inputs)
            engine.run()
            return {name: engine.output(tap).tolist() for name, tap in taps.items()}


def count(file: Path, inputs: Arrays) -> Work:
    model = onnx.load(file)
    nodes = [node for node in model.graph.node if node.op_type in PRODUCTS]
    names = {name for node in nodes for name in (*node.input, node.output[0]) if name}
    if not names:
        return Work(0, 0)
    element_sizes = {
        weight.name: onnx.helper.tensor_dtype_to_np_dtype(weight.data_type).itemsize
        for weight in model.graph.initializer
    }
    shapes = shapes_in_run(model, sorted(names), inputs)
    weights = {name for node in nodes for name in node.input[1:] if name}
    return Work(
        operations=2 * sum(multiplications(node, shapes) for node in nodes),
        bytes_read=sum(math.prod(shapes[name]) * element_sizes.get(name, 4) for name in weights),
    )


def work_of(file: Path, inputs: Arrays) -> Work:
    """Counting takes a slow run, so the count is kept beside the model."""
    key = repr([file.stat().st_mtime_ns, *(values.shape for values in inputs.values())])
    digest = hashlib.sha256(key.encode() + Path(__file__).read_bytes()).hexdigest()
    record = file.with_name(f"work-{digest[:12]}.json")
    if not record.exists():
        write_file(record, json.dumps(vars(count(file, inputs))))
    return Work(**json.loads(record.read_text()))
