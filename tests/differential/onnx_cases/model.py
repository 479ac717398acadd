"""An ONNX model as a case, and how ONNX Runtime runs it."""

import copy
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from comparing import Value
from onnx import helper, numpy_helper
from suite import Case, NoKernelError, Refusal

NO_KERNEL = re.compile("Could not find an implementation|Failed to find kernel|Kernel not found")
WRONGLY_INFERRED = {"com.microsoft::GatherBlockQuantized"}
"""ONNX Runtime's shape inference refuses valid nodes of these, so it is told no shapes."""
onnxruntime.set_default_logger_severity(4)


def code_of(dtype) -> int:
    """ONNX's number for a dtype."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def attributes_of(values: Mapping) -> list[onnx.AttributeProto]:
    """Of those values that are not None."""

    def attribute(name: str, value) -> onnx.AttributeProto:
        if isinstance(value, np.ndarray):
            value = numpy_helper.from_array(value)
        kind = onnx.AttributeProto.INTS if isinstance(value, list) and not value else None
        return helper.make_attribute(name, value, attr_type=kind)

    return [attribute(name, value) for name, value in values.items() if value is not None]


def _as_value(result) -> Value:
    """ZipMap's maps become the rows of scores that opdock gives."""
    if isinstance(result, list) and result and isinstance(result[0], dict):
        return np.array([list(row.values()) for row in result], np.float32)
    return result


@dataclass
class OnnxCase(Case):
    op: str
    nodes: list[onnx.NodeProto]
    opsets: dict[str, int]
    inputs: dict[str, Value]
    fetch: list[str]
    declared: str
    """What the model says of its inputs' shapes: "sizes", "ranks" or "nothing"."""
    initializers: dict[str, np.ndarray] = field(default_factory=dict)
    """Inputs that ONNX Runtime cannot be fed."""

    def attribute(self, name: str, default=None):
        found = [a for node in self.nodes for a in node.attribute if a.name == name]
        value = helper.get_attribute_value(found[0]) if found else default
        return value.decode() if isinstance(value, bytes) else value

    def input(self, position: int) -> Value:
        name = f"x{position}"
        return self.inputs.get(name, self.initializers.get(name))

    @property
    def opset(self) -> int:
        return self.opsets[self.nodes[0].domain]

    def changed(self, inputs: Mapping[str, Value] | None = None, **attributes) -> "OnnxCase":
        """A copy with other inputs, or other attributes on its first node. None removes one."""
        node = copy.deepcopy(self.nodes[0])
        kept = [attribute for attribute in node.attribute if attribute.name not in attributes]
        del node.attribute[:]
        node.attribute.extend(kept + attributes_of(attributes))
        return replace(self, nodes=[node, *self.nodes[1:]], inputs=self.inputs | dict(inputs or {}))

    def _declaration(self, name: str, value: Value) -> onnx.ValueInfoProto:
        if isinstance(value, list):
            return helper.make_tensor_sequence_value_info(name, code_of(value[0].dtype), None)
        shape = {"sizes": value.shape, "ranks": [None] * value.ndim, "nothing": None}[self.declared]
        return helper.make_tensor_value_info(name, code_of(value.dtype), shape)

    def model(
        self, inputs: Mapping[str, Value], constants: Collection[str] = ()
    ) -> onnx.ModelProto:
        fixed = self.initializers | {name: inputs[name] for name in constants}
        graph = helper.make_graph(
            self.nodes,
            "case",
            [self._declaration(name, value) for name, value in inputs.items() if name not in fixed],
            [onnx.ValueInfoProto(name=name) for name in self.fetch],
            [numpy_helper.from_array(value, name) for name, value in fixed.items()],
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in self.opsets.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)

    def write(self, folder: Path, constants: Collection[str]) -> Path:
        path = folder / "model.onnx"
        path.unlink(missing_ok=True)
        path.write_bytes(self.model(self.inputs, constants).SerializeToString())
        return path

    def run_peer(self, inputs: Mapping[str, Value]) -> list[Value] | Refusal:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        declared = "nothing" if self.op in WRONGLY_INFERRED else "sizes"
        model = replace(self, declared=declared).model(inputs).SerializeToString()
        try:
            session = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
            return [_as_value(result) for result in session.run(self.fetch, dict(inputs))]
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            if NO_KERNEL.search(str(error)):
                raise NoKernelError(str(error)) from error
            return Refusal(str(error))

    def __str__(self) -> str:
        def brief(value: Value) -> str:
            if isinstance(value, list):
                return f"[{', '.join(map(brief, value))}]"
            contents = f"={value.tolist()}" if value.size <= 8 and value.dtype.kind in "iub" else ""
            return f"{value.dtype}{list(value.shape)}{contents}"

        nodes = "; ".join(" ".join(onnx.printer.to_text(node).split()) for node in self.nodes)
        tensors = ", ".join(
            f"{k}: {brief(v)}" for k, v in (self.inputs | self.initializers).items()
        )
        return f"  opset {self.opset}: {nodes}\n  {tensors}"
