"""Gradients at the points where a spelled-out op's chain rule multiplies 0 by infinity."""

import numpy as np
import pytest
from support import ROOT, floats, placeholder, tensorflow_graph

INF = np.inf
NAN = np.nan
CONSTANTS = """<float zero = {0}, float one = {1}, float two = {2}, float three = {3},
    float half = {0.5}, float third = {0.33333334}, float minus_one = {-1}, float floor = {-100},
    int64[1] last = {-1}>"""
POINTS = [[0, 0], [3, 4]]
DIRECTIONS = [[0, 0], [0.6, 0.8]]

# The nodes, as exporters write them, x, and the gradient of the sum of y.
FINITE = {
    "norm": ("s = Mul(x, x) t = ReduceSum(s, last) y = Sqrt(t)", POINTS, DIRECTIONS),
    "norm by powers": (
        "s = Pow(x, two) t = ReduceSum(s, last) y = Pow(t, half)",
        POINTS,
        DIRECTIONS,
    ),
    "3-norm": (
        "a = Abs(x) s = Pow(a, three) t = ReduceSum(s, last) y = Pow(t, third)",
        [[0, 0], [0, -2]],
        [[0, 0], [0, -1]],
    ),
    "0.5-norm": (
        "a = Abs(x) s = Pow(a, half) t = ReduceSum(s, last) y = Pow(t, two)",
        [[0, 0], [0, -2]],
        [[0, 0], [0, -1]],
    ),
    "-1-norm": (
        "a = Abs(x) s = Pow(a, minus_one) t = ReduceSum(s, last) y = Pow(t, minus_one)",
        [[0, 1], [1, 1]],
        [[0, 0], [0.25, 0.25]],
    ),
    "deviation": (
        """m = ReduceMean(x, last) d = Sub(x, m) s = Mul(d, d) v = ReduceMean(s, last)
           size = Size(last) n = CastLike(size, x) w = Mul(v, two) u = Div(w, n) y = Sqrt(u)""",
        [[5, 5], [1, 3]],
        [[0, 0], [-(0.5**0.5), 0.5**0.5]],
    ),
    "product of norms": (
        "s = Mul(x, x) t = ReduceSum(s, last) u = Mul(t, t) y = Sqrt(u)",
        POINTS,
        [[0, 0], [6, 8]],
    ),
    "distances from a product": (
        "t = Transpose(x) p = MatMul(x, t) c = Clip(p, zero) y = Sqrt(c)",
        POINTS,
        DIRECTIONS,
    ),
    "xlogx": (
        "l = Log(x) p = Mul(x, l) c = Greater(x, zero) y = Where(c, p, zero)",
        [[0, -1], [1, np.e]],
        [[0, 0], [1, 2]],
    ),
    "sinc": (
        "s = Sin(x) q = Div(s, x) c = Equal(x, zero) y = Where(c, one, q)",
        [[0, np.pi]],
        [[0, -1 / np.pi]],
    ),
    "softplus with a threshold": (
        "e = Exp(x) s = Add(e, one) l = Log(s) c = Greater(x, three) y = Where(c, x, l)",
        [[200, 0]],
        [[1, 0.5]],
    ),
    "clamped logarithm": ("l = Log(x) y = Max(l, floor)", [[0, 2]], [[0, 0.5]]),
    "angle": (
        "rise, run = Split<num_outputs = 2>(x) q = Div(rise, run) y = Atan(q)",
        [[2, -4, 1], [0, 0, 1]],
        [[0, 0, 0.5], [-0.5, 0.25, -0.5]],
    ),
    "safe softmax": (
        "s = Softmax(x) c = IsNaN(s) w = Where(c, zero, s) y = Mul(w, w)",
        [[-INF, -INF], [0, np.log(3)]],
        [[0, 0], [-3 / 16, 3 / 16]],
    ),
    "softmax that is masked afterwards": (
        "s = Softmax(x) c = Greater(x, floor) w = Where(c, s, zero) y = Mul(w, w)",
        [[-INF, -INF], [0, np.log(3)]],
        [[0, 0], [-3 / 16, 3 / 16]],
    ),
}
# PyTorch's are not finite either, and 0 would be wrong.
NOT_FINITE = {
    "root": ("y = Sqrt(x)", [[0, 4]], [[INF, 0.25]]),
    "root of a clamp": ("c = Clip(x, zero) y = Sqrt(c)", [[0, -1]], [[INF, 0]]),
    "squared root": ("r = Sqrt(x) y = Mul(r, r)", [[0, 4]], [[NAN, 1]]),
    "exponential of a logarithm": ("l = Log(x) y = Exp(l)", [[0, 4]], [[NAN, 1]]),
    "chosen logarithm": ("l = Log(x) c = Less(x, one) y = Where(c, l, x)", [[0, 4]], [[INF, 1]]),
    "norm of NaN": ("s = Mul(x, x) t = ReduceSum(s) y = Sqrt(t)", [[0, NAN]], [[NAN, NAN]]),
    "softmax of nothing": ("y = Softmax(x)", [[-INF, -INF]], [[NAN, NAN]]),
}


@pytest.mark.parametrize("case", FINITE | NOT_FINITE)
def test_gradient_at_a_singular_point(each_runtime, save, case):
    nodes, x, expected = (FINITE | NOT_FINITE)[case]
    file = save(f"case (float[n, m] x) => (float[] y) {CONSTANTS} {{ {nodes} }}")
    gradient = each_runtime.load(file).gradients({"x": floats(x)}, "y", "x").gradients["x"]
    np.testing.assert_allclose(gradient, expected, atol=1e-5)


def test_queries_that_see_no_key_count_for_nothing(each_runtime, save):
    model = each_runtime.load(
        save(f"""
        attend (float[n, 4] q, float[m, 4] k, float[m, 4] v, float[n, m] mask) => (float[n, 4] y)
        {CONSTANTS} {{
            columns = Transpose(k)
            products = MatMul(q, columns)
            scores = Add(products, mask)
            weights = Softmax(scores)
            lost = IsNaN(weights)
            kept = Where(lost, zero, weights)
            y = MatMul(kept, v)
        }}""")
    )
    q, k, v = np.random.default_rng(0).standard_normal((3, 5, 4), np.float32)
    mask = floats(np.where(np.tri(5, dtype=bool) & (np.arange(5) >= 2), 0, -INF))
    names = ["q", "k", "v"]
    padded = model.gradients({"q": q, "k": k, "v": v, "mask": mask}, "y", names)
    bare = model.gradients({"q": q[2:], "k": k[2:], "v": v[2:], "mask": mask[2:, 2:]}, "y", names)
    for name in names:
        expected = np.pad(bare.gradients[name], ((2, 0), (0, 0)))
        np.testing.assert_allclose(padded.gradients[name], expected, atol=1e-6)


# An op's inputs, the cotangent of its result, and TensorFlow 2.22's gradients.
TENSORFLOW = {
    "Maximum": ([[1, 1], [1, 2]], [1, 1], [[1, 0], [0, 1]]),
    "Minimum": ([[1, 2], [1, 1]], [1, 1], [[1, 0], [0, 1]]),
    "Relu6": ([[0, 3, 6]], [1, 1, 1], [[0, 1, 0]]),
    "Selu": ([[0]], [1], [[1.050701]]),
    "Sqrt": ([[0, 0, 4]], [0, 1, 1], [[0, INF, 0.25]]),
    "Pow": ([[-2, 2], [2, 2]], [1, 1], [[-4, 4], [0, 4 * np.log(2)]]),
    "Xlogy": ([[0, 2], [np.e, 1]], [1, 1], [[1, 0], [0, 2]]),
    "Xlog1py": ([[0, 2], [np.e - 1, 0]], [1, 1], [[1, 0], [0, 2]]),
}


@pytest.mark.parametrize("op", TENSORFLOW)
def test_tensorflows_ops_follow_its_conventions(each_runtime, tmp_path, op):
    values, cotangent, expected = TENSORFLOW[op]
    inputs = {f"x{index}": floats(value) for index, value in enumerate(values)}
    file = tensorflow_graph(tmp_path, *map(placeholder, inputs), ("y", op, inputs, {}))
    result = each_runtime.load(file).gradients(inputs, "y", inputs, {"y": floats(cotangent)})
    np.testing.assert_allclose([result.gradients[name] for name in inputs], expected, atol=1e-5)


def test_pytorchs_gradients_of_the_shared_cases(each_runtime):
    cases = sorted((ROOT.parent / "shared/cases/gradients").glob("*/model.onnx"))
    if not cases:
        pytest.skip("there are no cases beside the repository")
    for file in cases:
        inputs = dict(np.load(file.with_name("inputs.npz")))
        expected = dict(np.load(file.with_name("gradient.npz")))
        gradients = each_runtime.load(file).gradients(inputs, "y", expected).gradients
        for name, gradient in expected.items():
            np.testing.assert_allclose(gradients[name], gradient, 1e-3, 1e-4, err_msg=str(file))
