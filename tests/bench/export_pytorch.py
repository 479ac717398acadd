"""Exports a network to ONNX: export_pytorch.py NAME dynamo|torchscript FILE. Needs PyTorch."""

import sys
from typing import Any

import torch
from image_networks import IMAGE_NETWORKS
from network import Network, Wrapper
from sequence_networks import SEQUENCE_NETWORKS

NETWORKS = IMAGE_NETWORKS | SEQUENCE_NETWORKS


def exporter_options(exporter: str, network: Network) -> dict[str, Any]:
    axes = {name: axes for name, (_, axes) in network.inputs.items()}
    if exporter == "torchscript":
        return {"dynamo": False, "opset_version": 17, "dynamic_axes": axes}
    return {"dynamo": True, "dynamic_shapes": (tuple(axes.values()),)}


def main(name: str, exporter: str, file: str) -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    network = NETWORKS[name]()
    torch.onnx.export(
        Wrapper(network).eval(),
        tuple(example for example, _ in network.inputs.values()),
        file,
        input_names=list(network.inputs),
        output_names=network.outputs,
        **exporter_options(exporter, network),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
