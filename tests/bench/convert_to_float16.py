"""usage: convert_to_float16.py MODEL RESULT

Converts a model, with its inputs and outputs, by ONNX Runtime's float16 tool.
"""

import os
import sys

import onnx

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
from onnxruntime.transformers.onnx_model import OnnxModel


def main() -> None:
    original, result = sys.argv[1:]
    model = OnnxModel(onnx.load(original))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=False)
    model.topological_sort()
    onnx.save(model.model, result)


if __name__ == "__main__":
    main()
