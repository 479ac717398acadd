"""Arrow batches through a model, with no JVM."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from spark_models import write_model

import opdock
from opdock.spark._scorer import plan_scorer

FLOATS = pa.list_(pa.float32())
MATRICES = pa.list_(FLOATS)
SUMS = "(float[N, T] x) => (float[N] y) { a = Constant<value_ints = [1]>() "
SUMS += "y = ReduceSum<keepdims = 0>(x, a) }"
# No made-up row can run it, since those have 32 elements.
PAIRS = "(float[N, T] x) => (float[N, 3, 2] y) { s = Constant<value_ints = [0, 3, 2]>() "
PAIRS += "y = Reshape(x, s) }"


def identity(declaration):
    return f"({declaration} x) => ({declaration} y) {{ y = Identity(x) }}"


@pytest.fixture(scope="module")
def runtime():
    return opdock.Runtime(threads=1)


@pytest.fixture
def load(runtime, tmp_path):
    return lambda graph, **options: runtime.load(write_model(tmp_path / "m.onnx", graph, **options))


def plan(model, columns, fetch=("y",), batch_size=4):
    types = {name: column.type for name, column in columns.items()}
    return plan_scorer(model, types, fetch, batch_size, lambda: list(columns.values()))


def score(model, batch_size=4, **columns):
    """The column y. The batch has an offset, and is between empty ones."""
    scorer = plan(model, columns, batch_size=batch_size)
    longer = {name: pa.concat_arrays([rows[-1:], rows, rows[:1]]) for name, rows in columns.items()}
    batch = pa.RecordBatch.from_pydict(longer)[1:-1]
    count = len(columns)
    table = pa.Table.from_batches(
        scorer.score(model, [batch[:0], batch, batch[:0]], range(count), count)
    )
    table.validate(full=True)
    assert [column.combine_chunks() for column in table.columns[:count]] == list(columns.values())
    assert table.columns[-1].type == scorer.outputs["y"]
    return table.columns[-1].combine_chunks()


@pytest.mark.parametrize(
    ("declaration", "column", "expected"),
    [
        ("float[N]", pa.array([1.5, 2.5]), [1.5, 2.5]),
        ("float[N, 1]", pa.array([1, 2], pa.int8()), [[1], [2]]),
        ("float[N, A, B]", pa.array([True, False]), [[[1]], [[0]]]),
        ("double[N]", pa.array([Decimal("0.3"), Decimal("-7.1")]), [0.3, -7.1]),
        ("float[N]", pa.array([[1.0], [2.0]]), [1, 2]),
        ("int64[N, 2]", pa.array([[1, -2]], pa.list_(pa.int32())), [[1, -2]]),
        ("int64[N]", pa.array([2**62 + 1, None]), [2**62 + 1, None]),
        ("bool[N, 2]", pa.array([[True, False], [False, True]]), [[True, False], [False, True]]),
        ("float[N, 2, 2]", pa.array([[1.0, 2, 3, 4]]), [[[1, 2], [3, 4]]]),
        (
            "float[N, T, 2]",
            pa.array([[1.0, 2, 3, 4], [], [5, 6]]),
            [[[1, 2], [3, 4]], [], [[5, 6]]],
        ),
        ("float[N, T, 2]", pa.array([[[1.0, 2]], []]), [[[1, 2]], []]),
        ("float[N, A, B]", pa.array([[[1.0, 2]], [[3], [4]], [[]]]), [[[1, 2]], [[3], [4]], [[]]]),
        ("float[]", pa.array([[[1.0], [2]]]), [[[1], [2]]]),
        ("string[N]", pa.array(["é", "", None, "a\0"]), ["é", "", None, "a\0"]),
        ("string[N, T]", pa.array([["a"], []], pa.list_(pa.large_string())), [["a"], []]),
    ],
)
def test_columns_take_the_declared_dtype_and_shape(load, declaration, column, expected):
    assert score(load(identity(declaration)), x=column).to_pylist() == expected


@pytest.mark.parametrize("batch", ["N", 1, 3, 20])
@pytest.mark.parametrize("batch_size", [1, 4, 100])
def test_rows_keep_their_places_and_lengths(load, batch, batch_size):
    rows = [[1, 2], [3], None, [4, 5], [], [6, None], [7], [8, 9], [10, 11], None, None, None]
    result = score(load(SUMS.replace("N", str(batch))), batch_size, x=pa.array(rows, FLOATS))
    assert result.to_pylist() == [3, 3, None, 9, 0, None, 7, 17, 21, None, None, None]


def test_a_null_at_any_depth_of_any_input_gives_null(load):
    model = load("(float[N, 1, 1] x, float[N, 1, T] z) => (float[N, 1, T] y) { y = Add(x, z) }")
    x = pa.array([1, None, 3, 4, 5, 6], pa.float32())
    z = pa.array([[[1]], [[2]], [None], [[None]], None, [[1, 2]]], MATRICES)
    assert score(model, x=x, z=z).to_pylist() == [[[2]], None, None, None, None, [[7, 8]]]


def test_elements_that_a_null_row_hides_are_skipped(load):
    offsets, values = pa.array([0, 1, 3, 4], pa.int32()), pa.array([1, 50, 60, 2], pa.float32())
    x = pa.ListArray.from_arrays(offsets, values, mask=pa.array([False, True, False]))
    assert score(load(SUMS), x=x).to_pylist() == [1, None, 2]


@pytest.mark.parametrize(
    ("code", "value", "widened"),
    [
        (2, 255, pa.int16()),
        (4, 65535, pa.int32()),
        (12, 2**32 - 1, pa.int64()),
        (13, 2**64 - 1, pa.decimal128(20, 0)),
        (3, -1, pa.int8()),
        (10, -1, pa.float32()),
        (16, -1, pa.float32()),
        (8, "-1", pa.string()),
    ],
)
def test_dtypes_that_spark_lacks_are_widened(load, code, value, widened):
    graph = f"(int64[N] x) => (float[N] y) {{ y = Cast<to = {code}>(x) }}"
    assert score(load(graph, undeclared=True), x=pa.array([-1])) == pa.array([value], widened)


def test_the_model_counts_and_not_what_it_declares(load):
    model = load("(float[N, 2] x) => (int32[1, 5, 5] y) { y = Neg(x) }")
    assert score(model, x=pa.array([[1, 2]], FLOATS)) == pa.array([[-1, -2]], FLOATS)


def test_a_squeeze_may_take_a_batch_of_one(load):
    model = load("(float[N, 1] x) => (float[N] y) { y = Squeeze(x) }")
    assert score(model, batch_size=2, x=pa.array([1.0, 2, 3])).to_pylist() == [1, 2, 3]


@pytest.mark.parametrize("undeclared", [False, True])
def test_a_model_that_refuses_made_up_rows_runs(load, undeclared):
    x = pa.array([None, range(6)], FLOATS)
    result = score(load(PAIRS, undeclared=undeclared), x=x)
    assert result.to_pylist() == [None, [[0, 1], [2, 3], [4, 5]]]


def test_real_rows_are_read_only_as_the_last_resort(load):
    for model in (load(PAIRS), load(SUMS, undeclared=True)):
        plan_scorer(model, {"x": FLOATS}, ["y"], 4, lambda: pytest.fail("rows were read"))
    with pytest.raises(opdock.Error, match="Reshape"):
        plan(load(PAIRS, undeclared=True), {"x": pa.array([], FLOATS)})


def test_a_random_op_in_a_fixed_batch_is_not_taken_for_a_wrong_axis(load):
    model = load("(float[8] x) => (float[8] y) { y = RandomNormalLike(x) }")
    assert len(set(score(model, 8, x=pa.array(np.zeros(8))).to_pylist())) == 8


@pytest.mark.parametrize(
    ("graph", "types", "cause"),
    [
        (identity("float[N]"), {"z": pa.float32()}, r"no input 'z'; its inputs are \['x'\]"),
        (identity("float[N]"), {"x": pa.string()}, "'x': it takes float32, but .* string"),
        (identity("int64[N]"), {"x": pa.float64()}, "'x': it takes int64, but .* double"),
        (identity("string[N]"), {"x": pa.int32()}, "'x': it takes string"),
        (identity("float[N]"), {"x": pa.date32()}, "must hold numbers"),
        (identity("float"), {"x": pa.float32()}, "no axis for the rows"),
        (identity("float[N, 3]"), {"x": pa.float32()}, r"shape \[3\], but a row is one value"),
        (identity("float[N, A, B]"), {"x": FLOATS}, "use nested arrays"),
        (identity("float[N, 4]"), {"x": MATRICES}, "nested 2 deep"),
        (identity("float[N]").replace("y", "other"), {"x": pa.float32()}, "other|'y'"),
        ("(float[N] x) => (float[N] y) { y = test.Missing(x) }", {"x": pa.float32()}, "Missing"),
        ("(float[N] x, float[N] z) => (float[N] y) { y = Add(x, z) }", {"x": pa.int8()}, "'z'"),
        (
            "(float[N, 3] x, float[3] z) => (float[N, 3] y) { y = Mul(x, z) }",
            {"x": FLOATS, "z": pa.float32()},
            "not one batch",
        ),
        (
            "(float[N] x) => (seq(float[N]) y) { y = SequenceConstruct(x) }",
            {"x": pa.float32()},
            "sequence",
        ),
    ],
)
def test_wrong_names_and_types_are_refused_with_no_rows(load, graph, types, cause):
    with pytest.raises(opdock.Error, match=cause):
        plan_scorer(load(graph), types, ["y"], 4, lambda: pytest.fail("rows were read"))


@pytest.mark.parametrize(
    ("shape", "nodes"),
    [
        ("N, 2", "y = Transpose(x)"),
        ("N, 3", "y = Transpose(x)"),
        ("N, 2", "y = ReduceSum<keepdims = 0>(x)"),
        ("N, 2", "y = ReduceSum(x)"),
        ("N, 2", "t = Transpose(x) y = MatMul(x, t)"),
        ("4, 4", "y = Transpose(x)"),
        ("4, 4", "a = Constant<value_ints = [0]>() y = ReduceSum<keepdims = 0>(x, a)"),
        ("1, 4", "y = Transpose(x)"),
    ],
)
def test_an_output_must_have_a_row_for_each_row(load, shape, nodes):
    model = load(f"(float[{shape}] x) => (float[{shape}] y) {{ {nodes} }}")
    with pytest.raises(opdock.Error, match=r"output 'y': its .* the batch"):
        plan(model, {"x": pa.array([], FLOATS)})


def test_a_first_axis_that_equals_the_batch_by_chance_is_found_on_real_rows(load):
    model = load(PAIRS.replace("y = Reshape(x, s)", "r = Reshape(x, s) y = Transpose(r)"))
    with pytest.raises(opdock.Error, match="not the batch"):
        score(model, x=pa.array([range(6)] * 2, FLOATS))


@pytest.mark.parametrize(
    ("declaration", "column", "cause"),
    [
        (
            "float[N, 2]",
            pa.array([[1.0, 2, 3], [4]]),
            r"shape \[2\], but a row has the shape \[3\]",
        ),
        ("float[N, T, 2]", pa.array([[1.0, 2, 3]]), r"shape \[\?, 2\], but"),
        ("float[N, 2, 3]", pa.array([[[1.0, 2]] * 3]), r"has the shape \[3, 2\]"),
        ("float[N, A, B]", pa.array([[[1.0], [2, 3, 4]]]), "lengths 1 and 3"),
        ("int32[N]", pa.array([2**31]), "cannot hold"),
        ("float[N]", pa.array([1e300]), "cannot hold"),
    ],
)
def test_rows_that_do_not_fit_are_refused(load, declaration, column, cause):
    with pytest.raises(opdock.Error, match=f"'x'.*{cause}"):
        score(load(identity(declaration)), x=column)


def test_each_batch_starts_from_the_initial_variables(runtime):
    """The model adds a batch's first row to [2, 3, 4], and multiplies the batch by the sum."""
    cases = Path(__file__).parents[2] / "plugins/importers/tensorflow/cases"
    model = runtime.load(cases / "saved_assignment/model")
    rows = pa.array([[1, 1, 1]] * 3, FLOATS)
    assert score(model, batch_size=1, x=rows).to_pylist() == [[3, 4, 5]] * 3
