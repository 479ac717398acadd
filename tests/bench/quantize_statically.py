"""usage: quantize_statically.py MODEL RESULT

Quantises an image model to int8 in QDQ form with ONNX Runtime, with a scale for each channel of the
weights. It calibrates on noise, which is what the benchmark feeds.
"""

import logging
import os
import sys
from collections.abc import Iterator

import numpy as np
import onnx
from sessions import Arrays

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
from onnxruntime import quantization


class Noise(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, image: onnx.ValueInfoProto) -> None:
        shape = [axis.dim_value for axis in image.type.tensor_type.shape.dim]
        images = np.random.default_rng(1).standard_normal((4, *shape), dtype=np.float32)
        self._cases: Iterator[Arrays] = ({image.name: each} for each in images)

    def get_next(self) -> Arrays | None:
        return next(self._cases, None)


def main(original: str, file: str) -> None:
    logging.disable(logging.WARNING)
    quantization.quantize_static(
        original,
        file,
        Noise(onnx.load(original).graph.input[0]),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
