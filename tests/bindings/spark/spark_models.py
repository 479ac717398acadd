"""Small ONNX models for these tests."""

import numpy as np
import onnx
import onnx.parser

HEADER = '<ir_version: 9, opset_import: ["": 19, "test": 1]> model '


def write_model(path, graph, undeclared=False):
    """`graph` is in ONNX's text form. With `undeclared`, the outputs have no types."""
    model = onnx.parser.parse_model(HEADER + graph)
    if undeclared:
        for output in model.graph.output:
            output.ClearField("type")
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


def write_with_external_data(path, graph, weight, location):
    """Adds the initializer `w`, in the file `location`."""
    model = onnx.parser.parse_model(HEADER + graph)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(weight), "w"))
    (path.parent / location).parent.mkdir(parents=True, exist_ok=True)
    (path.parent / location).unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=location, size_threshold=0)
    return path


def move_into_cache(folder, blobs):
    """Leaves links to files with meaningless names, as a download cache does."""
    blobs.mkdir()
    for number, file in enumerate([file for file in folder.rglob("*") if file.is_file()]):
        file.symlink_to(file.rename(blobs / f"{number:040x}"))
