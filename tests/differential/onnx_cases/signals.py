"""Fourier transforms and their windows."""

import numpy as np

from .model import code_of
from .node import Node, draws, int64


@draws("DFT")
def dft(n: Node):
    parts, inverse = n.draw.integer(1, 2), n.draw.maybe(1, 0.3)
    x = n.draw.values([*n.draw.integers(n.draw.integer(2, 3), 1, 9), parts], n.dtype("T1"))
    axis = n.draw.maybe(n.draw.choice([*range(x.ndim - 1), -2, -3]), 0.7)
    length = n.draw.maybe(int64(n.draw.integer(1, 12)), 0.4)
    onesided = n.flag() if (parts == 1) != bool(inverse) or n.draw.mistake() else None
    listed = None if axis is None else int64(axis)
    return n.case(x, length, listed, axis=axis, inverse=inverse, onesided=onesided)


@draws("STFT")
def stft(n: Node):
    parts, frame = n.draw.choice([1, 1, 2]), n.draw.integer(1, 9)
    signal = n.draw.values([n.draw.size(2), frame + n.draw.integer(0, 20), parts], n.dtype("T1"))
    window = n.draw.maybe(n.draw.tame(n.draw.near([frame]), signal.dtype))
    length = int64(frame) if window is None or n.draw.chance() else None
    onesided = n.flag() if parts == 1 else 0
    return n.case(signal, int64(n.draw.integer(1, 5)), window, length, onesided=onesided)


def output_type(n: Node) -> int | None:
    return n.draw.maybe(code_of(n.draw.choice(["float32", "float64"])))


@draws("HannWindow HammingWindow BlackmanWindow")
def window(n: Node):
    size = np.array(n.draw.size(12), n.dtype("T1"))
    return n.case(size, periodic=n.flag(), output_datatype=output_type(n))


@draws("MelWeightMatrix")
def mel_weights(n: Node):
    rate = n.draw.choice([8000, 16000, 44100])
    sizes = [n.draw.integer(1, 12), n.draw.choice([16, 33, 64, 400]), rate]
    edges = [n.draw.choice([0, 20, 125.5]), rate / n.draw.choice([2, 2.5, 4])]
    inputs = [*map(int64, sizes), *(np.array(edge, np.float32) for edge in edges)]
    return n.case(*inputs, output_datatype=output_type(n))
