"""PyTorch's half: pytorch_side.py export|serve|memory NAME FOLDER THREADS. Needs PyTorch."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from network import Network, Wrapper
from peak_memory import growth
from transformers import BertModel

BATCH = 8


def classifier(name: str) -> Network:
    layers = timm.create_model(name, pretrained=True)
    return Network(layers, {"input": (torch.randn(BATCH, 3, 224, 224), {})}, ["output"])


def minilm() -> Network:
    """Its input is integers, so the embeddings are a second output, and stand for it."""
    layers = BertModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False
    )
    # PyTorch leaves the padding token's gradient out, which the exported file cannot say.
    layers.embeddings.word_embeddings.padding_idx = None
    mask = torch.arange(128) < torch.linspace(128, 40, BATCH)[:, None]
    ids = torch.randint(1000, 30000, mask.shape) * mask

    def forward(tokens: Any, attended: Any) -> Any:
        result = layers(tokens, attention_mask=attended, output_hidden_states=True)
        return result.last_hidden_state, result.hidden_states[0]

    inputs: dict[str, Any] = {"input_ids": (ids, {}), "attention_mask": (mask.long(), {})}
    return Network(layers, inputs, ["output", "input"], forward)


def lstm() -> Network:
    layers = torch.nn.LSTM(128, 256, num_layers=2, batch_first=True)
    inputs: dict[str, Any] = {"input": (torch.randn(BATCH, 100, 128), {})}
    return Network(layers, inputs, ["output"], lambda sequence: layers(sequence)[0])


NETWORKS: dict[str, Callable[[], Network]] = {
    "resnet18": lambda: classifier("timm/resnet18.a1_in1k"),
    "minilm": minilm,
    "lstm": lstm,
}


class Gate(torch.nn.Module):  # type: ignore[misc]
    """A ReLU that goes on passing just the elements that it passed on its first call."""

    passed: Any = None

    def forward(self, x: Any) -> Any:
        if self.passed is None:
            self.passed = x > 0
        return torch.where(self.passed, x, 0)


class Choice(torch.nn.Module):  # type: ignore[misc]
    """A max pooling that goes on taking the cells that it took on its first call."""

    def __init__(self, pool: Any) -> None:
        super().__init__()
        pool.return_indices = True
        self.pool = pool
        self.taken: Any = None

    def forward(self, x: Any) -> Any:
        if self.taken is None:
            self.taken = self.pool(x)[1]
        return x.flatten(2).gather(2, self.taken.flatten(2)).reshape(self.taken.shape)


def pin_branches(module: Any) -> None:
    for name, child in module.named_children():
        pin_branches(child)
        if isinstance(child, torch.nn.ReLU):
            setattr(module, name, Gate())
        elif isinstance(child, torch.nn.MaxPool2d):
            setattr(module, name, Choice(child))


def save(file: Path, tensors: dict[str, Any]) -> None:
    np.savez(file, **{name: tensor.detach().numpy() for name, tensor in tensors.items()})


class Training:
    def __init__(self, name: str) -> None:
        torch.manual_seed(0)
        self.network = NETWORKS[name]()
        self.module = Wrapper(self.network).eval()
        self.inputs = {key: example for key, (example, _) in self.network.inputs.items()}
        self.cotangent: Any = None

    def step(self, inputs: dict[str, Any] | None = None) -> dict[str, Any]:
        """Leaves the gradients in the weights, and gives the outputs."""
        self.module.zero_grad()
        results = self.module(*(inputs or self.inputs).values())
        values = results if isinstance(results, tuple) else [results]
        outputs = dict(zip(self.network.outputs, values, strict=True))
        if self.cotangent is None:
            self.cotangent = torch.randn(outputs["output"].shape)
        if inputs and "input" in outputs:
            outputs["input"].retain_grad()
        outputs["output"].backward(self.cotangent.to(outputs["output"].dtype))
        return outputs

    def gradients(self, dtype: Any) -> dict[str, Any]:
        self.module.to(dtype)
        inputs = {
            name: value.to(dtype, copy=True).requires_grad_() if name == "input" else value
            for name, value in self.inputs.items()
        }
        watched = {"input": (inputs | self.step(inputs))["input"]}
        watched.update(self.module.named_parameters())
        return {name: value.grad for name, value in watched.items()}

    def write_model(self, file: Path) -> None:
        # Folding would merge the weights, and lose their names.
        torch.onnx.export(
            self.module.float(),
            tuple(self.inputs.values()),
            file,
            input_names=list(self.inputs),
            output_names=self.network.outputs,
            dynamo=False,
            opset_version=17,
            do_constant_folding=False,
        )

    def export(self, folder: Path) -> None:
        self.write_model(folder / "model.onnx")
        save(folder / "inputs.npz", self.inputs)
        save(folder / "weights.npz", dict(self.module.named_parameters()))
        save(folder / "model.npz", self.gradients(torch.float32))
        np.save(folder / "cotangent.npy", self.cotangent.numpy())
        pin_branches(self.module)
        save(folder / "float64.npz", self.gradients(torch.float64))
        if any(isinstance(layer, Gate) for layer in self.module.modules()):
            self.write_model(folder / "pinned.onnx")
            save(folder / "pinned.npz", self.gradients(torch.float32))


def load_step(name: str) -> Callable[[], None]:
    training = Training(name)

    def step() -> None:
        training.step()

    return step


def main(verb: str, name: str, folder: str, threads: str) -> None:
    torch.set_num_threads(int(threads))
    if verb == "export":
        Training(name).export(Path(folder))
    elif verb == "memory":
        print(growth(lambda: load_step(name)))
    else:
        step = load_step(name)
        for _ in sys.stdin:
            step()
            print(flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
