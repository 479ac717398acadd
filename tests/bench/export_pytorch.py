"""Exports a network to ONNX: export_pytorch.py NAME dynamo|torchscript FILE. Needs PyTorch."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import timm
import torch
import transformers

Axes = dict[int, str]
IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}
TOKEN_AXES = {0: "batch", 1: "length"}


@dataclass(frozen=True)
class Network:
    layers: Any
    """The torch.nn.Module that owns the weights."""
    inputs: dict[str, tuple[Any, Axes]]
    """An example of each, and its dynamic axes."""
    outputs: list[str]
    forward: Callable[..., Any] | None = None
    """Called in place of `layers`."""


class Wrapper(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.layers = network.layers
        self.function = network.forward

    def forward(self, *inputs: Any) -> Any:
        return (self.function or self.layers)(*inputs)


def calibrated(network: Network) -> Network:
    """Gives batch norms the statistics of their inputs. Random weights otherwise let the signal die
    out, and any runtime would match within the absolute tolerance."""
    for layer in network.layers.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            torch.nn.init.uniform_(layer.weight, 0.5, 1.0)
            torch.nn.init.normal_(layer.bias, 0.5, 0.5)
    Wrapper(network).train()(*(example for example, _ in network.inputs.values()))
    return network


def resnet50() -> Network:
    layers = timm.create_model("timm/resnet50.a1_in1k", pretrained=True)
    return Network(layers, {"input": (torch.zeros(1, 3, 224, 224), {})}, ["logits"])


def untrained_classifier(name: str) -> Network:
    inputs = {"input": (torch.randn(4, 3, 224, 224), IMAGE_AXES)}
    return calibrated(Network(timm.create_model(name), inputs, ["logits"]))


def double_convolution(inputs: int, outputs: int) -> Any:
    layers = []
    for width in (inputs, outputs):
        convolution = torch.nn.Conv2d(width, outputs, 3, padding=1, bias=False)
        layers += [convolution, torch.nn.BatchNorm2d(outputs), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers)


def unet() -> Network:
    """Upsamples in both of the usual ways, and pads to the skip connection for odd sizes."""
    nn = torch.nn
    down = [double_convolution(*widths) for widths in [(3, 16), (16, 32), (32, 64), (64, 128)]]
    enlarge = [
        nn.ConvTranspose2d(128, 64, 2, stride=2),
        nn.Sequential(nn.Upsample(scale_factor=2, mode="bilinear"), nn.Conv2d(64, 32, 1)),
        nn.ConvTranspose2d(32, 16, 2, stride=2),
    ]
    up = [double_convolution(2 * width, width) for width in (64, 32, 16)]
    head = nn.Conv2d(16, 2, 1)

    def forward(image: Any) -> Any:
        skips = [down[0](image)]
        for block in down[1:]:
            skips.append(block(nn.functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for upsample, block, skip in zip(enlarge, up, reversed(skips), strict=True):
            features = upsample(features)
            margins = [0, skip.size(3) - features.size(3), 0, skip.size(2) - features.size(2)]
            features = block(torch.cat([skip, nn.functional.pad(features, margins)], dim=1))
        return head(features)

    layers = nn.ModuleList([*down, *enlarge, *up, head])
    inputs = {"input": (torch.randn(2, 3, 64, 96), IMAGE_AXES)}
    return calibrated(Network(layers, inputs, ["mask"], forward))


def tokens(length: int) -> Any:
    return torch.ones(2, length, dtype=torch.int64)


def bert() -> Network:
    layers = transformers.BertModel.from_pretrained("google-bert/bert-base-uncased")
    names = ["input_ids", "attention_mask", "token_type_ids"]
    inputs = {name: (tokens(9), TOKEN_AXES) for name in names}
    inputs["attention_mask"][0][0, -1] = 0  # or tracing may leave the mask out

    def forward(*values: Any) -> Any:
        return layers(**dict(zip(names, values, strict=True))).to_tuple()

    return Network(layers, inputs, ["last_hidden_state", "pooler_output"], forward)


def vit() -> Network:
    layers = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    inputs = {"input": (torch.zeros(2, 3, 224, 224), {0: "batch"})}
    return Network(layers, inputs, ["logits"], lambda image: layers(image).logits)


def distilgpt2() -> Network:
    layers = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    cached = [f"{layer}.{part}" for layer in range(6) for part in ("key", "value")]
    inputs = {
        "input_ids": (tokens(3), TOKEN_AXES),
        "attention_mask": (tokens(8), {0: "batch", 1: "past + length"}),
        "position_ids": (tokens(3), TOKEN_AXES),
    }
    inputs["attention_mask"][0][0, 0] = 0
    for name in cached:
        inputs[f"past.{name}"] = (torch.zeros(2, 12, 5, 64), {0: "batch", 2: "past"})

    def forward(ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        result = layers(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        present = [part for layer in cache.layers for part in (layer.keys, layer.values)]
        return result.logits, *present

    return Network(layers, inputs, ["logits", *(f"present.{name}" for name in cached)], forward)


def whisper() -> Any:
    return transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")


def whisper_encoder() -> Network:
    layers = whisper().model.encoder
    inputs = {"input_features": (torch.zeros(2, 80, 3000), {0: "batch"})}
    return Network(layers, inputs, ["states"], lambda mel: layers(mel).last_hidden_state)


def whisper_decoder() -> Network:
    layers = whisper()
    inputs = {
        "input_ids": (tokens(4), TOKEN_AXES),
        "states": (torch.zeros(2, 1500, 384), {0: "batch", 1: "frames"}),
    }

    def forward(ids: Any, states: Any) -> Any:
        decoded = layers.model.decoder(ids, encoder_hidden_states=states, use_cache=False)
        return layers.proj_out(decoded.last_hidden_state)

    return Network(layers, inputs, ["logits"], forward)


def lstm() -> Network:
    layers = torch.nn.LSTM(128, 256, num_layers=2, batch_first=True)

    def forward(sequence: Any) -> Any:
        output, (hidden, cell) = layers(sequence)
        return output, hidden, cell

    inputs = {"input": (torch.zeros(2, 5, 128), TOKEN_AXES)}
    return Network(layers, inputs, ["output", "hidden", "cell"], forward)


NETWORKS: dict[str, Callable[[], Network]] = {
    "resnet50": resnet50,
    "mobilenetv2": lambda: untrained_classifier("mobilenetv2_100"),
    "efficientnet_b0": lambda: untrained_classifier("efficientnet_b0"),
    "unet": unet,
    "bert": bert,
    "vit": vit,
    "distilgpt2": distilgpt2,
    "whisper_encoder": whisper_encoder,
    "whisper_decoder": whisper_decoder,
    "lstm": lstm,
}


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
