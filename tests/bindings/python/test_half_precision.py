"""float16 and bfloat16 are formats for storage: the values between ops are float32."""

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper
from support import assert_same, parse

import opdock

CONFIGS = {
    "tuned": {},
    "unoptimised": {"optimize": False},
    "portable": {"optimize": False, "backend": "reference"},
}


@pytest.fixture(params=CONFIGS, scope="module")
def runtime(request):
    return opdock.Runtime(**CONFIGS[request.param])


def halves(values):
    return np.array(values, np.float16)


def with_weights(graph, **weights):
    model = parse(graph)
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    return model


def test_a_square_does_not_overflow_between_ops(make):
    model = make("""norm (float16[n] x) => (float16[1] y) {
        squares = Mul(x, x)
        sum = ReduceSum(squares)
        y = Sqrt(sum)
    }""")
    x = halves([3000, 4000])
    assert_same(model.run({"x": x})["y"], halves([5000]))
    both = model.run({"x": x}, fetch=["squares", "y"])
    assert_same(both["squares"], halves([np.inf, np.inf]))
    assert_same(both["y"], halves([5000]))


def test_bfloat16_keeps_its_low_bits_between_ops(make):
    model = make("""sum (bfloat16[1] x, bfloat16[1] small) => (bfloat16[1] y) {
        more = Add(x, small)
        y = Sub(more, x)
    }""")
    x, small = (np.array([value], ml_dtypes.bfloat16) for value in (1024, 0.5))
    assert_same(model.run({"x": x, "small": small})["y"], small)


@pytest.mark.parametrize("cast", ["Cast <to = 10> (more)", "CastLike(more, small)"])
def test_a_cast_in_the_file_rounds(make, cast):
    model = make(f"""sum (float[1] x, float16[1] small) => (float y) {{
        wide = Cast <to = 1> (small)
        more = Add(x, wide)
        rounded = {cast}
        back = Cast <to = 1> (rounded)
        y = Sub(back, x)
    }}""")
    y = model.run({"x": np.float32([4096]), "small": halves([0.5])})["y"]
    assert_same(y, np.float32([0]))


def test_arithmetic_reads_past_a_converters_cast(make):
    model = make("""converted (float[1] x, int64[1] position, float16[1] k) => (float16[1] y) {
        large = Cast <to = 10> (x)
        odd = Cast <to = 10> (position)
        quotient = Div(large, k)
        rest = Sub(odd, k)
        y = Add(quotient, rest)
    }""")
    inputs = {"x": np.float32([204800]), "position": [2049], "k": halves([2048])}
    results = model.run(inputs, fetch=["y", "large", "odd"])
    assert [result.item() for result in results.values()] == [101, np.inf, 2048]
    assert_same(model.gradients(inputs, of="y", wrt=["k"]).values["y"], halves([101]))


def test_a_cache_is_extended_without_being_widened(save):
    path = save("""cache (float16[n] past, float16[1] x) => (float16[m] present, float16[1] y) {
        square = Mul(x, x)
        present = Concat <axis = 0> (past, square)
        total = ReduceSum(present)
        y = Sqrt(total)
    }""")
    results = opdock.load(path).run({"past": halves([0]), "x": halves([3000])})
    assert_same(results["present"], halves([0, np.inf]))
    assert_same(results["y"], halves([3000]))
    model = opdock.load(path, config=opdock.Config(limits=opdock.Limits(memory=3_000_000)))
    inputs = {"past": np.zeros(1_000_000, np.float16), "x": halves([3])}
    assert model.run(inputs, fetch=["present"])["present"][-1] == 9


def test_constants_are_folded_without_rounding(make):
    graph = """folded (float16[1] x) => (float16[1] y) {
        square = Mul(w, w)
        y = Div(square, x)
    }"""
    model = make(with_weights(graph, w=halves([1000])))
    assert_same(model.run({"x": halves([2000])})["y"], halves([500]))


def test_a_composite_op_does_not_round_its_result(make):
    model = make("""norm (float16[n] x) => (float16[1] y) {
        sum = ReduceSumSquare(x)
        y = Sqrt(sum)
    }""")
    assert_same(model.run({"x": halves([3000, 4000])})["y"], halves([5000]))


def test_nothing_rounds_around_a_node_that_is_compiled_during_the_run(make):
    graph = """late (float16[1, 1, n] x, int64[1] k, int64[1] zero) => (float16[] y, int64[] at) {
        squares = Mul(x, x)
        normal = GroupNormalization <num_groups = 1> (squares, one, none)
        scaled = Mul(normal, large)
        again = Mul(scaled, large)
        largest, at = TopK(again, k)
        first = Div(largest, large)
        y = Div(first, large)
    }"""
    model = make(with_weights(graph, one=halves([1]), none=halves([0]), large=halves([4096])))
    results = model.run({"x": halves([[[300, 400]]]), "k": [1], "zero": [0]})
    assert_same(results["y"], halves([[[1]]]))
    assert_same(results["at"], np.int64([[[1]]]))


def test_a_subgraph_computes_in_float32_too(make):
    model = make("""branch (bool go, float16[1] x) => (float16[1] y) {
        y = If(go) <
            then_branch = root () => (float16[1] same) {
                square = Mul(x, x)
                same = Sqrt(square)
            },
            else_branch = negative () => (float16[1] other) { other = Neg(x) }>
    }""")
    assert_same(model.run({"go": True, "x": halves([3000])})["y"], halves([3000]))
    assert_same(model.run({"go": False, "x": halves([3000])})["y"], halves([-3000]))


def test_a_sequence_holds_the_declared_dtype(make):
    model = make("""pack (float16[1] x) => (seq(float16[1]) y) {
        twice = Add(x, x)
        y = SequenceConstruct(x, twice)
    }""")
    for item, expected in zip(model.run({"x": halves([3])})["y"], [3, 6], strict=True):
        assert_same(item, halves([expected]))


@pytest.mark.parametrize(
    ("name", "dtype"), [("float16", np.float16), ("bfloat16", ml_dtypes.bfloat16)]
)
def test_moving_values_keeps_every_bit_pattern(make, name, dtype):
    model = make(f"move ({name}[n, m] x) => ({name}[m, n] y) {{ y = Transpose(x) }}")
    bits = np.arange(1 << 16, dtype=np.uint16).reshape(256, 256)
    assert_same(model.run({"x": bits.view(dtype)})["y"].view(np.uint16), bits.T)


def test_mixed_dtypes_are_still_refused(make):
    model = make("mixed (float16[1] x, float[1] z) => (float[1] y) { y = Add(x, z) }")
    with pytest.raises(opdock.Error, match="float16 and float32"):
        model.run({"x": halves([1]), "z": np.float32([1])})


def test_large_weights_and_a_tied_table(make):
    table = np.random.default_rng(0).normal(size=(600, 128)).astype(np.float16)
    graph = """tied (int64[1, n] ids) => (float16[1, n, 600] y) {
        rows = Gather(table, ids)
        columns = Transpose(table)
        y = MatMul(rows, columns)
    }"""
    y = make(with_weights(graph, table=table)).run({"ids": [[5, 599]]})["y"]
    wide = table.astype(np.float64)
    assert y.dtype == np.float16
    np.testing.assert_allclose(y, [wide[[5, 599]] @ wide.T], rtol=1e-3, atol=1e-4)


def test_a_gradient_flows_in_float32_and_has_its_inputs_dtype(make):
    model = make("""norm (float16[n] x) => (float16[1] y) {
        squares = Mul(x, x)
        sum = ReduceSum(squares)
        y = Sqrt(sum)
    }""")
    values, gradients = model.gradients({"x": halves([3000, 4000])}, of="y", wrt=["x"])
    assert_same(values["y"], halves([5000]))
    assert_same(gradients["x"], halves([0.6, 0.8]))
    values, gradients = model.gradients({"x": halves([3000, 4000])}, of="y", wrt=["sum"])
    assert_same(values["y"], halves([5000]))
    assert_same(gradients["sum"], halves([1e-4]))
