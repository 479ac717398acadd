"""opdock.finetune"""

import json
import os
import signal
import subprocess
import threading

import numpy as np
import pytest
from support import AFFINE, DIGITS, floats, run_program

import opdock

MODEL, DATA, HELD_OUT = (
    DIGITS / name for name in ("digits.onnx", "shifted.npz", "shifted_held_out.npz")
)
LINE = {"x": floats([[0, 1], [1, 0], [2, 2], [3, 1]]), "label": np.zeros((4, 2))}
FIT = {"loss": "mse", "train": "*", "batch_size": 1}

# The loop runs for ever on an example that has a number above 100.
HANGING = """
    hanging (float[n, 2] x) => (float[n, 2] y) <float[2] scale = {2, 3}, float limit = {100}> {
        largest = ReduceMax <keepdims = 0> (x)
        go = Greater(largest, limit)
        steps = Loop("", go, largest) <body = step (int64 i, bool c, float v) => (bool d, float w) {
            d = Identity(c)
            w = Sin(v)
        }>
        shifted = Add(x, steps)
        y = Mul(shifted, scale)
    }"""


def saved_steps(file):
    return int(opdock.read_weights_metadata(file)["steps"])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--optimizer sgd --momentum 0.5 --weight-decay 0.01 --learning-rate 0.02 --epochs 2 "
            "--batch-size 50 --seed 7 --freeze *.bias --set mode=SUM --checkpoint-every 3",
            {"optimizer": "sgd", "momentum": 0.5, "weight_decay": 0.01, "learning_rate": 0.02}
            | {"epochs": 2, "batch_size": 50, "seed": 7, "freeze": "*.bias"}
            | {"loss_properties": {"mode": "SUM"}, "checkpoint_every": 3},
        ),
        ("--no-shuffle --backend reference", {"shuffle": False, "backend": "reference"}),
    ],
)
def test_it_gives_the_verbs_numbers(tmp_path, flags, options):
    command = [opdock.prefix() / "bin/opdock", "finetune", MODEL, "--data", DATA, "--json"]
    command += ["--validation", HELD_OUT, "--loss", "mcxent", "--train", "*", *flags.split()]
    report = json.loads(subprocess.check_output([*command, "--output", tmp_path / "verb"]))

    for data in (DATA, np.load(DATA)):
        output = tmp_path / "python"
        result = opdock.finetune(
            MODEL, data, validation=HELD_OUT, loss="mcxent", train="*", output=output, **options
        )
        assert output.read_bytes() == (tmp_path / "verb").read_bytes()
        np.testing.assert_equal(result.weights, opdock.read_weights(output))
        for key in ("trained", "left_out", "batch_size", "saved_steps"):
            assert getattr(result, key) == report[key]
        assert result.before.accuracy == report["before"]["accuracy"]
        assert [(epoch.loss, epoch.validation.loss) for epoch in result.epochs] == [
            (epoch["loss"], epoch["validation"]["loss"]) for epoch in report["epochs"]
        ]


def test_a_loaded_model_is_left_unchanged(runtime):
    model, held_out = runtime.load(MODEL), dict(np.load(HELD_OUT))

    def accuracy(each):
        predicted = each.run({"image": held_out["image"]})["probabilities"].argmax(1)
        return np.mean(predicted == held_out["label"])

    result = opdock.finetune(model, DATA, validation=held_out, loss="mcxent", train="*", epochs=5)
    assert accuracy(model) == result.before.accuracy < 0.7
    assert accuracy(result.model) == result.epochs[-1].validation.accuracy > 0.9
    assert result.saved_steps is None


def test_resuming_keeps_the_weights_that_it_does_not_train(make, tmp_path):
    model, file = make(AFFINE), tmp_path / "tuned"
    first = opdock.finetune(model, LINE, **FIT, output=file)
    second = opdock.finetune(model, LINE, loss="mse", train="shift", weights=file, output=file)
    assert second.trained == ["shift"]
    np.testing.assert_equal(opdock.read_weights(file)["scale"], first.weights["scale"])
    np.testing.assert_equal(second.model.run({}, "scale")["scale"], first.weights["scale"])


def test_an_output_keeps_the_weights_that_the_model_has_from_it(make, tmp_path):
    model, file = make(AFFINE), tmp_path / "tuned"
    first = opdock.finetune(model, LINE, **FIT, output=file)
    for tuned in (model.with_weights(file), first.model):
        opdock.finetune(tuned, LINE, loss="mse", train="shift", output=file)
        np.testing.assert_equal(opdock.read_weights(file)["scale"], first.weights["scale"])
    opdock.finetune(model, LINE, loss="mse", train="shift", output=file)
    assert list(opdock.read_weights(file)) == ["shift"]


@pytest.mark.parametrize("no", [False, np.False_])
def test_progress_sees_every_step_and_can_end_the_training(make, no):
    model, seen = make(AFFINE), []

    def progress(state):
        model.run({"x": LINE["x"]})  # The callback may use opdock.
        seen.append((state.epoch, state.batch, state.validation is not None))
        return no if state.epoch == 2 and state.ends_epoch else None

    result = opdock.finetune(model, LINE, **FIT, validation=LINE, epochs=99, progress=progress)
    assert seen == [(epoch, batch, batch == 4) for epoch in (1, 2) for batch in (1, 2, 3, 4)]
    np.testing.assert_equal(result.weights, opdock.finetune(model, LINE, **FIT, epochs=2).weights)


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_of_the_callback_passes_after_a_save(make, tmp_path, kind):
    def progress(state):
        if state.batch == 3:
            raise kind

    with pytest.raises(kind):
        opdock.finetune(make(AFFINE), LINE, **FIT, output=tmp_path / "tuned", progress=progress)
    assert saved_steps(tmp_path / "tuned") == 2


def hanging_arguments(output):
    data = LINE | {"x": floats([[0, 1], [1, 0], [2, 2], [999, 1]])}
    return FIT | {"data": data, "train": "scale", "shuffle": False, "output": output}


def test_ctrl_c_interrupts_a_step_while_other_threads_run(make, tmp_path):
    def progress(state):
        if state.batch == 3:
            # This thread needs the GIL during the step that never ends.
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt):
        opdock.finetune(make(HANGING), **hanging_arguments(tmp_path / "tuned"), progress=progress)
    assert saved_steps(tmp_path / "tuned") == 2


def test_a_timeout_raises_stopped_and_says_what_was_saved(make, tmp_path):
    with pytest.raises(opdock.Stopped, match="from after 2 steps, are in"):
        opdock.finetune(make(HANGING), **hanging_arguments(tmp_path / "tuned"), timeout=3)


def test_the_interpreter_can_exit_while_a_daemon_thread_trains():
    program = """
        import sys, threading, opdock
        started = threading.Event()
        options = dict(loss="mcxent", train="*", epochs=10**6, progress=lambda _: started.set())
        threading.Thread(None, opdock.finetune, None, sys.argv[1:], options, daemon=True).start()
        print(started.wait(60))
    """
    assert run_program(program, MODEL, DATA) == "True\n"


def test_doubtful_logits_give_a_warning(make):
    data = {"x": floats([[-0.4, 0.4], [-0.1, 0.6]]), "label": np.eye(2)}
    with pytest.warns(RuntimeWarning, match="looks like probabilities"):
        opdock.finetune(make(AFFINE), data, loss="sigm_cross_entropy_loss", train="*")


@pytest.mark.parametrize(
    ("change", "kind", "cause"),
    [
        ({"epoch": 2}, TypeError, "unexpected argument 'epoch'"),
        ({"epochs": 1.5}, TypeError, "integer"),
        ({"epochs": -1}, ValueError, "epochs"),
        ({"progress": True}, TypeError, "progress"),
        ({"data": [1, 2]}, TypeError, "data must be a dict"),
        ({"data": {"x": LINE["x"]}}, opdock.Error, "`data`: it has no labels"),
        ({"train": "scael"}, opdock.Error, "`train` 'scael' matches no weight"),
        ({"learning_rate": 1e30}, opdock.Error, "the loss is infinite"),
        ({"output": DATA}, opdock.Error, "left alone"),
    ],
)
def test_a_mistake_is_named(make, change, kind, cause):
    with pytest.raises(kind, match=cause):
        opdock.finetune(make(AFFINE), **({"data": LINE} | FIT | change))
