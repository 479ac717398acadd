"""The option skip_padding, by each way of asking for it."""

import numpy as np
import pytest
from support import parse

import opdock

ENCODER = """
g (float[b, n, 2] x, float[b, 1, n] mask) => (float[b, n, 2] y)
  <float[2, 2] w = {1, 2, -1, 0.5}> {
  h = MatMul(x, w)
  keys = Transpose<perm = [0, 2, 1]>(h)
  scores = MatMul(h, keys)
  logits = Add(scores, mask)
  weights = Softmax(logits)
  y = MatMul(weights, h)
}
"""
INPUTS = {
    "x": np.linspace(-1, 1, 8, dtype=np.float32).reshape(1, 4, 2),
    "mask": np.array([[[0, 0, -np.inf, -np.inf]]], np.float32),
}


def by_session_options(model):
    options = opdock.SessionOptions()
    options.skip_padding = True
    return opdock.InferenceSession(model, options).run(None, INPUTS)[0]


@pytest.mark.parametrize(
    "run",
    [
        lambda model: opdock.load(model, skip_padding=True).run(INPUTS)["y"],
        lambda model: opdock.load(model, opdock.Config(skip_padding=True)).run(INPUTS)["y"],
        by_session_options,
    ],
)
def test_padded_positions_are_zero_only_on_request(run):
    model = parse(ENCODER).SerializeToString()
    expected = opdock.load(model).run(INPUTS)["y"]
    assert expected[0, 2:].all()
    expected[0, 2:] = 0
    np.testing.assert_allclose(run(model), expected, rtol=1e-6)
