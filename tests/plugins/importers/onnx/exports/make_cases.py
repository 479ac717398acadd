"""Writes the cases in this folder: one small network from each of PyTorch's exporters.

Needs: pip install torch onnx onnxscript
"""

from pathlib import Path

import numpy as np
import onnx
import torch

FOLDER = Path(__file__).parent
AXES = {0: "batch", 2: "length"}
OPTIONS = {
    "dynamo": {"dynamo": True, "dynamic_shapes": (AXES,)},
    "torchscript": {"dynamo": False, "opset_version": 17, "dynamic_axes": {"x": AXES}},
}


class Network(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embed = torch.nn.Conv1d(3, 16, 3, stride=2, padding=1)
        self.norm = torch.nn.LayerNorm(16)
        self.project = torch.nn.Linear(16, 48)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        tokens = self.norm(torch.nn.functional.gelu(self.embed(x)).transpose(1, 2))
        batch, length, _ = tokens.shape
        heads = self.project(tokens).reshape(batch, length, 3, 2, 8).permute(2, 0, 3, 1, 4)
        mixed = torch.nn.functional.scaled_dot_product_attention(*heads.unbind(), is_causal=True)
        return tokens + mixed.transpose(1, 2).flatten(2)


def remove_paths(file: Path) -> None:
    """Stack traces name the exporting machine's files."""
    model = onnx.load(file, load_external_data=False)
    for node in model.graph.node:
        for entry in node.metadata_props:
            if entry.key.endswith("stack_trace"):
                entry.value = ""
    file.write_bytes(model.SerializeToString())


def main() -> None:
    torch.manual_seed(0)
    network = Network().eval()
    example, x = torch.randn(2, 3, 12), torch.randn(3, 3, 7)
    for name, options in OPTIONS.items():
        case = FOLDER / name
        case.mkdir(exist_ok=True)
        file = case / "model.onnx"
        torch.onnx.export(
            network, (example,), file, input_names=["x"], output_names=["y"], **options
        )
        remove_paths(file)
        np.savez(case / "inputs.npz", x=x.numpy())
        np.savez(case / "expected.npz", y=network(x).detach().numpy())


if __name__ == "__main__":
    main()
