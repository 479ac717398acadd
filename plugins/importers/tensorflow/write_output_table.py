"""Prints output_table.hpp from the op registry of an installed TensorFlow."""

import re

from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

# Families for training, input pipelines and other hardware.
LEFT_OUT = re.compile(
    r"^_|TPU|Xla|BoostedTrees|Dataset|Iterator|Queue|Barrier|Accumulator|Apply|Collective|Nccl"
    r"|Grad|Backprop|Sdca|Reader|Summary|Stage|stage|^Quantized|CandidateSampler|Cudnn|feed|Debug"
    r"|SparseCore|Minibatch|TensorForest|CSR|Rpc|DTensor|^Ref|Map|Parse|Risc|^Resource|Tf|TF"
)
# Those of them that have mappings.
KEPT = re.compile(r"BroadcastGradientArgs|FusedBatchNormGrad")
# Single outputs that the importer makes itself, so that it can tell a reference to another.
OWN = {"Const", "Identity", "Placeholder", "PlaceholderWithDefault", "VarHandleOp", "VariableV2"}


def output_word(output: op_def_pb2.OpDef.ArgDef) -> str:
    length = output.number_attr or output.type_list_attr
    return f"{output.name}*{length}" if length else output.name


def main() -> None:
    registry = op_def_pb2.OpList.FromString(
        pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    )
    entries = []
    for op in sorted(registry.op, key=lambda each: each.name):
        words = [output_word(output) for output in op.output_arg]
        is_single = len(words) == 1 and "*" not in words[0]
        is_left_out = LEFT_OUT.search(op.name) and not KEPT.match(op.name)
        if op.name in OWN or not (is_single or is_left_out):
            entries.append(" ".join([op.name, *words]))
    print("// Written by write_output_table.py.\n#pragma once\n")
    print("#include <array>\n#include <string_view>\n")
    print("namespace opdock::tensorflow_import {\n")
    print('/// Sorted. An op, then its outputs; "name*attribute" is a list of that length.')
    print(f"inline constexpr std::array<std::string_view, {len(entries)}> output_table{{")
    print("".join(f'    "{entry}",\n' for entry in entries) + "};\n")
    print("}  // namespace opdock::tensorflow_import")


if __name__ == "__main__":
    main()
