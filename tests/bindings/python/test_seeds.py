"""Seeded random ops go on from their last draw, and a new model starts again."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import floats, parse, placeholder, tensorflow_graph

import opdock

ONES = np.ones((4, 16), np.float32)
DRAWS = {
    "RandomUniform": "y = RandomUniform<shape = [4, 16], seed = 3.0>()",
    "RandomNormal": "y = RandomNormal<shape = [4, 16], seed = 3.0>()",
    "RandomUniformLike": "y = RandomUniformLike<seed = 3.0>(x)",
    "RandomNormalLike": "y = RandomNormalLike<seed = 3.0>(x)",
    "Bernoulli": "p = Mul(x, half) y = Bernoulli<seed = 3.0>(p)",
    "Multinomial": "k = Multinomial<sample_size = 16, seed = 3.0>(x) y = Cast<to = 1>(k)",
    "Dropout": "y = Dropout<seed = 3>(x, half, yes)",
    "Dropout with a flag that varies": """
        most = ReduceMax<keepdims = 0>(x)
        trains = Greater(most, half)
        y = Dropout<seed = 3>(x, half, trains)""",
}
CONSTANTS = "<float half = {0.5}, bool yes = {1}, int64 three = {3}>"


def drawing(nodes):
    return f"draw (float[n, 16] x) => (float[n, 16] y) {CONSTANTS} {{ {nodes} }}"


def draws_of(model, count):
    return np.stack([model.run({"x": ONES})["y"] for _ in range(count)])


@pytest.mark.parametrize("op", DRAWS)
def test_runs_and_iterations_follow_one_sequence(runtime, each_runtime, save, op):
    file = save(drawing(DRAWS[op]))
    runs = draws_of(runtime.load(file), 6)
    assert len({draw.tobytes() for draw in runs}) == 6
    assert np.array_equal(draws_of(each_runtime.load(file), 6), runs)

    looped = each_runtime.load(
        save(f"""
        looped (float[n, 16] x) => (float[3, n, 16] all) {CONSTANTS} {{
            all = Loop(three, "") <body = step (int64 i, bool c) => (bool again, float[n, 16] y) {{
                again = Identity(c)
                {DRAWS[op]}
            }}>
        }}""")
    )
    assert np.array_equal(np.concatenate([looped.run({"x": ONES})["all"] for _ in "ab"]), runs)


@pytest.mark.parametrize("op", ["RandomNormalLike", "Dropout with a flag that varies"])
def test_another_compilation_goes_on(make, op):
    expected = draws_of(make(drawing(DRAWS[op])), 3)
    model = make(drawing(DRAWS[op]))
    model.run({"x": ONES})
    assert np.array_equal(model.run({"x": ONES}, ["y", "half"])["y"], expected[1])
    assert np.array_equal(model.gradients({"x": ONES}, "y", "x").values["y"], expected[2])


def test_a_derived_model_draws_by_itself(make):
    model = make(drawing(DRAWS["RandomNormal"]))
    first = draws_of(model, 2)
    assert np.array_equal(draws_of(model.with_weights({}), 2), first)
    assert np.array_equal(draws_of(model, 1)[0], draws_of(model.with_weights({}), 3)[2])


def test_concurrent_runs_share_out_the_sequence(make):
    model = make(drawing(DRAWS["RandomUniform"]))
    with ThreadPoolExecutor(4) as pool:
        drawn = pool.map(lambda _: model.run({"x": ONES})["y"].tobytes(), range(64))
    assert sorted(drawn) == sorted(map(np.ndarray.tobytes, draws_of(model.with_weights({}), 64)))


@pytest.mark.parametrize("op", ["Dropout", "Dropout with a flag that varies"])
def test_a_gradient_has_the_mask_of_its_forward_pass(each_runtime, save, op):
    model = each_runtime.load(save(drawing(DRAWS[op])))
    results = [model.gradients({"x": ONES}, "y", "x") for _ in range(2)]
    for result in results:
        assert np.array_equal(result.gradients["x"], result.values["y"])
    assert not np.array_equal(results[0].values["y"], results[1].values["y"])


def test_dropout_that_is_off_changes_nothing(each_runtime, save):
    model = each_runtime.load(save(drawing(DRAWS["Dropout with a flag that varies"])))
    result = model.gradients({"x": ONES / 3}, "y", "x")
    assert np.array_equal(result.values["y"], ONES / 3)
    assert np.array_equal(result.gradients["x"], ONES)


@pytest.mark.parametrize("seed", ["<seed = 3>", ""])
def test_an_output_and_a_gradient_node_share_one_mask(each_runtime, save, seed):
    proto = parse(f"""
        both (float[n, 16] x) => (float[n, 16] y, float[n, 16] slope) {CONSTANTS} {{
            y = Dropout{seed}(x, half, yes)
            slope = ai.onnx.preview.training.Gradient<xs = ["x"], y = "y">(x)
        }}""")
    proto.opset_import.add(domain="ai.onnx.preview.training", version=1)
    model = each_runtime.load(save(proto))
    for _ in range(2):
        results = model.run({"x": ONES})
        assert np.array_equal(results["y"], results["slope"])


def test_an_op_of_the_factory_draws_by_itself(runtime):
    def new_op():
        return runtime.factory.op("random_uniform").set_properties(seed=3.0).bind(np.array([8]))

    op = new_op()
    draws = [op.run(), op.run_all()[0], op.bind(np.array([2, 4])).run().ravel()]
    assert len({draw.tobytes() for draw in draws}) == 3
    again = new_op()
    assert np.array_equal([again.run() for _ in draws], draws)


SEEDS = {"seed": 1, "seed2": 2}
FLOAT = {"dtype": "type: DT_FLOAT"}
LOGITS = floats([[0, 1, 0, 1], [1, 0, -np.inf, 0]])
# Each op's attributes, its inputs, and the results of three calls in TensorFlow 2.22.
TENSORFLOW_DRAWS = {
    "RandomUniform": (
        SEEDS | FLOAT,
        [[2]],
        [[0.406397, 0.8576], [0.603865, 0.526108], [0.004966, 0.602198]],
    ),
    "TruncatedNormal": (
        SEEDS | FLOAT,
        [[2]],
        [[-1.046779, 0.839705], [-0.164025, -0.99091], [-1.950821, 0.696939]],
    ),
    "RandomUniformInt": (SEEDS, [[3], -5, 99], [[66, 22, 41], [82, 14, 61], [95, 34, -5]]),
    "RandomShuffle": (
        SEEDS,
        [range(6)],
        [[5, 1, 4, 0, 3, 2], [5, 1, 4, 0, 2, 3], [0, 3, 5, 1, 2, 4]],
    ),
    "Multinomial": (
        SEEDS,
        [LOGITS, 3],
        [[[1, 1, 1], [0, 3, 3]], [[1, 1, 1], [0, 0, 0]], [[2, 1, 0], [0, 1, 1]]],
    ),
    "StatelessMultinomial": ({}, [LOGITS, 3, [1, 2]], 3 * [[[3, 3, 1], [3, 0, 1]]]),
    "StatelessRandomUniform": (FLOAT, [[3], [1, 2]], 3 * [[0.84406, 0.19205, 0.99622]]),
}


@pytest.mark.parametrize("op", TENSORFLOW_DRAWS)
def test_tensorflows_ops_follow_its_sequence(each_runtime, tmp_path, op):
    attributes, values, expected = TENSORFLOW_DRAWS[op]
    inputs = {
        f"x{index}": value if value is LOGITS else np.array(value, np.int32)
        for index, value in enumerate(values)
    }
    nodes = [placeholder(name, "FLOAT" if x is LOGITS else "INT32") for name, x in inputs.items()]
    model = each_runtime.load(tensorflow_graph(tmp_path, *nodes, ("y", op, inputs, attributes)))
    np.testing.assert_allclose([model.run(inputs)["y"] for _ in expected], expected, atol=1e-5)


def test_draws_do_not_depend_on_the_threads(save):
    file = save("draw () => (float[50000] y) { y = RandomNormal<shape = [50000], seed = 1.0>() }")
    one, several = (opdock.Runtime(threads=count).load(file) for count in (1, 3))
    for _ in range(2):
        assert np.array_equal(one.run({})["y"], several.run({})["y"])
