"""Rounds a model's matrices to 4 bits with ONNX Runtime: quantize_weights.py ORIGINAL FILE."""

import logging
import os
import sys

import onnx
from onnx import helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer


def as_matmul(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """The quantiser takes only MatMul, so a Gemm that is a plain product and sum becomes one."""
    plain = {"alpha": 1, "beta": 1, "transA": 0, "transB": 0}
    settings = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if node.op_type != "Gemm" or len(node.input) != 3 or plain | settings != plain:
        return [node]
    product = f"{node.output[0]}/product"
    return [
        helper.make_node("MatMul", node.input[:2], [product], f"{node.name}/product"),
        helper.make_node("Add", [product, node.input[2]], node.output, node.name),
    ]


def expose_matrices(graph: onnx.GraphProto) -> None:
    """Makes each matrix an initializer that a MatMul reads, one tied to the embedding included."""
    weights = {weight.name: weight for weight in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "Transpose" and node.input[0] in weights:
            order = node.attribute[0].ints if node.attribute else None
            transposed = numpy_helper.to_array(weights[node.input[0]]).transpose(order)
            graph.initializer.append(numpy_helper.from_array(transposed, node.output[0]))
        else:
            nodes += as_matmul(node)
    graph.ClearField("node")
    graph.node.extend(nodes)


def main(original: str, file: str) -> None:
    logging.disable(logging.INFO)
    model = onnx.load(original)
    expose_matrices(model.graph)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(file, use_external_data_format=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
