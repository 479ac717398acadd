"""Calls of each runtime's Python API. Each leaves its last results in `outputs`."""

from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import onnxruntime
from call_cases import Case, Repeat
from sessions import Arrays

import opdock


def peer_session(case: Case) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(case.model, options, ["CPUExecutionProvider"])


def opdock_bound(case: Case, outputs: Arrays) -> Repeat:
    session = opdock.load(case.model, threads=1).session()
    for output, name in case.carry.items():
        session.carry(output, name, case.inputs[name])
    for name, array in case.plain_inputs().items():
        session.bind_input(name, array)
    for name, array in outputs.items():
        session.bind_output(name, array)

    def repeat(count: int) -> None:
        for _ in range(count):
            session.run()

    return repeat


def onnxruntime_bound(case: Case, outputs: Arrays) -> Repeat:
    """It passes no RunOptions, with which each call of version 1.32 is many times as slow."""
    session = peer_session(case)
    sides = case.alternating_bindings(outputs)
    bindings = {session.io_binding(): arrays for arrays in sides}
    for binding, (read, written) in bindings.items():
        for name, array in read.items():
            binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
        for name, array in written.items():
            binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))

    def repeat(count: int) -> None:
        for binding in islice(cycle(bindings), count):
            session.run_with_iobinding(binding)

    return repeat


def feeding_back(case: Case, outputs: Arrays, run: Callable[..., Any], names: list[str]) -> Repeat:
    """For a `run` as InferenceSession's, whose results have these names."""
    inputs = dict(case.inputs)
    carried = [(name, names.index(output)) for output, name in case.carry.items()]

    def repeat(count: int) -> None:
        for _ in range(count):
            results = run(None, inputs)
            for name, position in carried:
                inputs[name] = results[position]
        outputs.update({name: results[names.index(name)] for name in outputs})

    return repeat


def onnxruntime_run(case: Case, outputs: Arrays) -> Repeat:
    session = peer_session(case)
    return feeding_back(case, outputs, session.run, [info.name for info in session.get_outputs()])


def opdock_inference_session(case: Case, outputs: Arrays) -> Repeat:
    session = opdock.InferenceSession(case.model, opdock.SessionOptions(intra_op_num_threads=1))
    return feeding_back(case, outputs, session.run, [info.name for info in session.get_outputs()])


def opdock_model(case: Case, outputs: Arrays) -> Repeat:
    model, inputs = opdock.load(case.model, threads=1), dict(case.inputs)
    carried = list(case.carry.items())

    def repeat(count: int) -> None:
        for _ in range(count):
            results = model.run(inputs)
            for output, name in carried:
                inputs[name] = results[output]
        outputs.update({name: results[name] for name in outputs})

    return repeat
