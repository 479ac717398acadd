"""A one-stage detector in the manner of the small YOLO models. Needs PyTorch.

It has what makes such models hard to run quickly: narrow convolutions with SiLU, many splits and
concatenations, large max pools, and a softmax along an inner axis.
"""

from typing import Any

import torch
from torch import nn

CLASSES = 80
BINS = 16
"""The distance to each side of a box is the mean of a distribution over this many values."""
STRIDES = (8, 16, 32)


def convolution(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> Any:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.SiLU())


class Stage(nn.Module):  # type: ignore[misc]
    """Half of the channels go through a chain of blocks, and every intermediate result is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.first = convolution(inputs, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(convolution(half, half, 3), convolution(half, half, 3))
            for _ in range(depth)
        )
        self.last = convolution((2 + depth) * half, outputs)

    def forward(self, x: Any) -> Any:
        x = self.first(x)
        parts = list(x.split(int(x.size(1)) // 2, dim=1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]) if self.residual else block(parts[-1]))
        return self.last(torch.cat(parts, dim=1))


class PoolingPyramid(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = convolution(width, width // 2)
        self.last = convolution(2 * width, width)

    def forward(self, x: Any) -> Any:
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, stride=1, padding=2))
        return self.last(torch.cat(parts, dim=1))


def halving(inputs: int, depth: int) -> Any:
    outputs = 2 * inputs
    return nn.Sequential(convolution(inputs, outputs, 3, 2), Stage(outputs, outputs, depth, True))


def head(inputs: int, outputs: int) -> Any:
    layers = convolution(inputs, outputs, 3), convolution(outputs, outputs, 3)
    return nn.Sequential(*layers, nn.Conv2d(outputs, outputs, 1))


def doubled(x: Any) -> Any:
    return nn.functional.interpolate(x, scale_factor=2.0)


class Detector(nn.Module):  # type: ignore[misc]
    """From a 640x640 image to [1, 4 + CLASSES, 8400]: each cell's box and its scores."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution(3, 16, 3, 2), halving(16, 1), halving(32, 2))
        self.middle = halving(64, 2)
        self.coarse = nn.Sequential(halving(128, 1), PoolingPyramid(256))
        self.upward = nn.ModuleList([Stage(384, 128), Stage(192, 64)])
        self.shrink = nn.ModuleList([convolution(64, 64, 3, 2), convolution(128, 128, 3, 2)])
        self.downward = nn.ModuleList([Stage(192, 128), Stage(384, 256)])
        self.boxes = nn.ModuleList(head(width, 4 * BINS) for width in (64, 128, 256))
        self.scores = nn.ModuleList(head(width, CLASSES) for width in (64, 128, 256))
        self.mean = nn.Conv2d(BINS, 1, 1, bias=False)
        self.mean.weight.data = torch.arange(float(BINS)).view(1, BINS, 1, 1)
        cells = [
            (column + 0.5, row + 0.5, stride / 640)
            for stride in STRIDES
            for row in range(640 // stride)
            for column in range(640 // stride)
        ]
        self.centres, self.scales = torch.tensor(cells).T[None].split([2, 1], dim=1)

    def features(self, image: Any) -> list[Any]:
        fine = self.fine(image)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.upward[0](torch.cat([doubled(coarse), middle], dim=1))
        fine = self.upward[1](torch.cat([doubled(middle), fine], dim=1))
        middle = self.downward[0](torch.cat([self.shrink[0](fine), middle], dim=1))
        coarse = self.downward[1](torch.cat([self.shrink[1](middle), coarse], dim=1))
        return [fine, middle, coarse]

    def forward(self, image: Any) -> Any:
        levels = [
            torch.cat([boxes(x), scores(x)], dim=1).view(1, 4 * BINS + CLASSES, -1)
            for x, boxes, scores in zip(self.features(image), self.boxes, self.scores, strict=True)
        ]
        sides, scores = torch.cat(levels, dim=2).split([4 * BINS, CLASSES], dim=1)
        distances = self.mean(sides.view(1, 4, BINS, -1).transpose(2, 1).softmax(1))
        before, after = distances.view(1, 4, -1).split(2, dim=1)
        low, high = self.centres - before, self.centres + after
        boxes = torch.cat([(low + high) / 2, high - low], dim=1) * self.scales
        return torch.cat([boxes, scores.sigmoid()], dim=1)
