"""The gradient of a loop that reads a little of a large tensor in each iteration."""

import numpy as np
import pytest
from support import placeholder, tensorflow_graph

import opdock

CONSTANTS = """<int64 zero = {0}, int64 two = {2}, int64[1] first = {0}, int64[1] second = {1},
    int64[1] end = {3}, int64[2] both = {0, 1}, int64[2] flip = {2, -1}, int64[2] far = {3, -3},
    int64[2] box = {2, 3}, int64[2] halves = {-1, 2}, float scale = {0.01}>"""
BRANCH = """
    rest = Mod(i, two)
    is_even = Equal(rest, zero)
    piece = If(is_even) <
        then_branch = even () => (float[] row) { row = Gather(x, i) },
        else_branch = odd () => (float[] column) { column = Gather<axis = 1>(x, i) }>"""

# Nodes that read `piece` from `x` in iteration `i`, and the same in NumPy. `at` is [i].
READS = {
    "row": ("piece = Gather(x, i)", lambda x, i: x[i]),
    "row from the end": ("j = Neg(i) piece = Gather(x, j)", lambda x, i: x[-i]),
    "column": ("piece = Gather<axis = 1>(x, at)", lambda x, i: x[:, i]),
    "row twice": ("j = Concat<axis = 0>(at, at) piece = Gather(x, j)", lambda x, i: x[[i, i]]),
    "row of a view": (
        "pairs = Reshape(x, halves) piece = Gather(pairs, i)",
        lambda x, i: x.reshape(-1, 2)[i],
    ),
    "window": ("to = Add(at, two) piece = Slice(x, at, to)", lambda x, i: x[i : i + 2]),
    "strided box": (
        """from = Concat<axis = 0>(at, end) to = Add(far, from)
           piece = Slice(x, from, to, both, flip)""",
        lambda x, i: x[i : i + 3 : 2, 3:0:-1],
    ),
    "fixed box": ("piece = Slice(x, both, box)", lambda x, i: x[0:2, 1:3]),
    "element": ("j = Concat<axis = 0>(at, second) piece = GatherND(x, j)", lambda x, i: x[i, 1]),
    "elements": (
        "j = Expand(at, box) piece = GatherElements(x, j)",
        lambda x, i: x[[i, i], :3],
    ),
    "two reads": (
        "a = Gather(x, i) b = Gather(x, zero) piece = Concat<axis = 0>(a, b)",
        lambda x, i: x[[i, 0]],
    ),
    "branch": (BRANCH, lambda x, i: x[:, i] if i % 2 else x[i]),
}
READS_OF_ALL = {
    "a read and the whole": (
        "a = Gather(x, at) piece = Concat<axis = 0>(a, x)",
        lambda x, i: np.concatenate([x[[i]], x]),
    ),
    "the whole in a branch": (
        BRANCH.replace("Gather<axis = 1>(x, i)", "Transpose(x)"),
        lambda x, i: x if i % 2 else x[i],
    ),
}
STEP = """
    at = Unsqueeze(i, first)
    READ
    squares = ReduceSumSquare<keepdims = 0>(piece)
    scaled = Mul(squares, scale)
    halved = Mul(sum, half)
    next = Add(halved, scaled)"""
LOOPS = {
    "captured": """y = Loop(count, "", start) <
        body = step (int64 i, bool c, float sum) => (bool c, float next) { STEP }>""",
    "carried": """y, same = Loop(count, "", start, table) <
        body = step (int64 i, bool c, float sum, float[] x) => (bool c, float next, float[] kept) {
            STEP kept = Identity(x)
        }>""",
    "scanned": """one = Constant<value_int = 1>() steps = Range(zero, count, one)
        y = Scan<num_scan_inputs = 1, body = step (float sum, int64 i) => (float next) { STEP }>(
            start, steps)""",
}


def reading(loop, read):
    name = "table" if loop == "carried" else "x"
    nodes = LOOPS[loop].replace("STEP", STEP).replace("READ", read)
    graph = f"""reading (float[n, m] {name}, int64 count) => (float y) {CONSTANTS} {{
        start = Constant<value_float = 0.0>() half = Constant<value_float = 0.5>() {nodes} }}"""
    return name, graph


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("read", READS | READS_OF_ALL)
def test_each_read_gets_its_gradient(each_runtime, save, loop, read):
    nodes, same_read = (READS | READS_OF_ALL)[read]
    name, graph = reading(loop, nodes)
    x = np.random.default_rng(0).standard_normal((7, 6), np.float32)
    expected = np.zeros(x.size)
    for i in range(5):
        places = np.ravel(same_read(np.arange(x.size).reshape(x.shape), i))
        np.add.at(expected, places, 0.02 * x.ravel()[places] * 0.5 ** (4 - i))
    model = each_runtime.load(save(graph))
    for _ in range(2):
        gradient = model.gradients({name: x, "count": np.array(5)}, "y", name).gradients[name]
        np.testing.assert_allclose(gradient.ravel(), expected, atol=1e-7)


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("read", READS)
def test_no_iteration_makes_a_gradient_of_the_whole(save, loop, read, optimize):
    """The limit leaves room for the sum before, in and after the loop, for a copy of a carried
    table, and for no other tensor of that size."""
    name, graph = reading(loop, READS[read][0])
    x = np.ones((512, 512), np.float32)
    copies = 1 if loop == "carried" else 0
    limits = opdock.Limits(memory=int((3.5 + copies) * x.nbytes))
    model = opdock.Runtime(opdock.Config(optimize=optimize, limits=limits)).load(save(graph))
    assert model.gradients({name: x, "count": np.array(4)}, "y", name).gradients[name].any()


def test_a_16_bit_table_is_never_widened_whole(save):
    file = save("""
        reading (float16[n, m] x, int64 count, float16 start) => (float16 y) {
            y = Loop(count, "", start) <
                body = step (int64 i, bool c, float16 sum) => (bool c, float16 next) {
                    row = Gather(x, i)
                    squares = ReduceSumSquare<keepdims = 0>(row)
                    next = Add(sum, squares)
                }>
        }""")
    x = np.full((512, 512), 0.25, np.float16)
    model = opdock.Runtime(opdock.Config(limits=opdock.Limits(memory=5 * x.nbytes))).load(file)
    inputs = {"x": x, "count": np.array(3), "start": np.float16(0)}
    expected = np.pad(2 * x[:3], ((0, 509), (0, 0)))
    assert np.array_equal(model.gradients(inputs, "y", "x").gradients["x"], expected)


def test_tensorflows_subscript_reads_its_index_before_its_range(tmp_path):
    def constant(name, *numbers, shape=""):
        values = " ".join(f"int_val: {number}" for number in numbers)
        tensor = f"tensor {{ dtype: DT_INT32 tensor_shape {{ {shape} }} {values} }}"
        return name, "Const", [], {"dtype": "type: DT_INT32", "value": tensor}

    file = tensorflow_graph(
        tmp_path,
        placeholder("x"),
        placeholder("i", "INT32"),
        constant("one", 1),
        constant("ones", 1, 1, shape="dim { size: 2 }"),
        ("begin", "Pack", ["i", "one"], {}),
        (
            "y",
            "StridedSlice",
            ["x", "begin", "ones", "ones"],
            {"shrink_axis_mask": 1, "end_mask": 2},
        ),
    )
    x = np.arange(512 * 512, dtype=np.float32).reshape(512, 512)
    model = opdock.Runtime(opdock.Config(limits=opdock.Limits(memory=x.nbytes // 4))).load(file)
    assert np.array_equal(model.run({"x": x, "i": np.int32(-2)})["y"], x[-2, 1:])
