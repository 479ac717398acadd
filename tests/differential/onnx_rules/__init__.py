"""The mismatches with ONNX Runtime that are explained. The first rule that applies names one."""

from . import floats, integers, machine_learning, peer_faults, refusals, rewrites

RULES = [
    rule
    for module in (refusals, rewrites, peer_faults, machine_learning, integers, floats)
    for rule in module.RULES
]
