"""A PyTorch network, with what its export needs to know. Needs PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

Axes = dict[int, str]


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
