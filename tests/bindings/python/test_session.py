"""Sessions: carried state, failures, threads and warm-up."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import AFFINE, ROOT, assert_same, floats, run_program

import opdock

RUNNING_SUM = """
    g (float[2] x, float[2] total) => (float[2] y, float[2] next) {
        next = Add(total, x)
        y = Neg(next)
    }"""

# It appends to its history, and then fails for an index out of range, or never ends if `go` is set.
FALLIBLE = """
    g (float[n] history, float[1] x, int64 index, bool go) => (float y, float[m] longer) {
        longer = Concat<axis = 0>(history, x)
        chosen = Gather(longer, index)
        y = Loop("", go, chosen) <body = step (int64 i, bool c, float v) => (bool again, float w) {
            again = Identity(c)
            w = Sin(v)
        }>
    }"""
APPEND = {"x": [7], "index": -1, "go": False}


@pytest.fixture
def summing(make):
    return make(RUNNING_SUM).session({"next": "total"})


@pytest.fixture
def appending(make):
    return make(FALLIBLE).session({"longer": "history"}, initial={"history": [1, 2]})


def test_an_output_is_carried_and_starts_as_zeros(summing):
    results = [summing.run({"x": [1, step]}) for step in range(3)]
    assert [list(result) for result in results] == [["y"]] * 3
    assert [result["y"].tolist() for result in results] == [[-1, 0], [-2, -1], [-3, -3]]
    assert_same(summing.state("total"), floats([3, 3]))
    assert summing.states == [opdock.TensorInfo("total", "float32", (2,), None, True)]


def test_results_come_in_the_order_asked_for(make):
    session = opdock.Session(make(RUNNING_SUM))
    inputs = {"x": [1, 2], "total": [1, 1]}
    assert list(session.run(inputs)) == ["y", "next"]
    assert list(session.run(inputs, ["next", "x", "y"])) == ["next", "x", "y"]


def test_fetching_nothing_still_runs(summing):
    assert summing.run({"x": [1, 2]}, []) == {}
    assert_same(summing.state("total"), floats([1, 2]))


def test_no_array_is_shared_with_the_state(make):
    given = floats([10, 20])
    session = make(RUNNING_SUM).session({"next": "total"}, initial={"total": given})
    given[:] = 0
    session.state("total")[:] = 0
    fetched = session.run({"x": [1, 1]}, "next")["next"]
    session.run({"x": [1, 1]}, "next")["next"][:] = 0
    assert_same(fetched, floats([11, 21]))
    assert_same(session.state("total"), floats([12, 22]))
    for replace in (
        lambda: session.set_state("total", given),
        lambda: session.run({"x": [0, 0], "total": given}),
    ):
        given[:] = 5
        replace()
        session.run({"x": [1, 1]})
        session.run({"x": [1, 1]})
        assert_same(given, floats([5, 5]))
        assert_same(session.state("total"), floats([7, 7]))


@pytest.mark.parametrize("name", [None, "history"])
def test_reset_gives_the_initial_value(appending, name):
    for _ in range(2):
        appending.run(APPEND)
        assert appending.states[0].shape == (3,)
        appending.reset(name)
        assert_same(appending.state("history"), floats([1, 2]))


@pytest.mark.parametrize("duplicate", [opdock.Session.clone, copy.copy, copy.deepcopy])
def test_a_copy_is_independent(summing, duplicate):
    summing.run({"x": [1, 2]})
    other = duplicate(summing)
    assert other.model is summing.model
    assert_same(other.run({"x": [10, 10]})["y"], floats([-11, -12]))
    assert_same(summing.run({"x": [1, 1]})["y"], floats([-2, -3]))


def test_strings_are_carried(make):
    model = make("g (string[n] a, string[1] b) => (string[m] c) { c = Concat<axis = 0>(a, b) }")
    session = model.session({"c": "a"}, initial={"a": []})
    for word in ("one", "two"):
        session.run({"b": [word]})
    assert session.state("a").tolist() == ["one", "two"]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda s: s.run(APPEND | {"index": 9}), opdock.InvalidArgumentError, "9"),
        (lambda s: s.run(APPEND | {"go": True}, timeout=0.02), opdock.Stopped, "deadline"),
        (lambda s: s.run(APPEND | {"history": [0], "index": 9}), opdock.Error, "9"),
        (lambda s: s.run(APPEND | {"index": 0.5}), opdock.InvalidArgumentError, "index"),
        (lambda s: s.run(APPEND, "nothing"), opdock.InvalidArgumentError, "nothing"),
        (lambda s: s.run(APPEND, timeout=-1), opdock.InvalidArgumentError, "timeout"),
        (lambda s: s.run(), opdock.InvalidArgumentError, "'(x|index|go)'"),
        (lambda s: s.run([1]), TypeError, "dict"),
        (lambda s: s.state("nothing"), opdock.Error, "nothing"),
        (lambda s: s.reset("nothing"), opdock.Error, "nothing"),
        (lambda s: s.set_state("history", [[1]]), opdock.Error, "history"),
        (lambda s: s.set_state("history", ["a"]), opdock.Error, "history"),
        (lambda s: s.set_state("history", None), TypeError, "history"),
        (lambda s: s.truncate("history", 0, 4), opdock.Error, "history"),
        (lambda s: s.truncate("history", 0, -1), opdock.Error, "-1"),
        (lambda s: s.truncate("history", 1, 0), opdock.Error, "axis"),
        (lambda s: s.truncate("history", 0, 2**70), opdock.InvalidArgumentError, "length"),
        (lambda s: s.truncate("history", 0, 1.0), TypeError, "integer"),
        (lambda s: s.carry("nothing", "x"), opdock.InvalidArgumentError, "nothing"),
        (lambda s: s.carry("y", "nothing"), opdock.InvalidArgumentError, "nothing"),
        (lambda s: s.signature("nothing"), opdock.InvalidArgumentError, "nothing"),
        (lambda s: s.model.session(initial={"x": [1]}), opdock.InvalidArgumentError, "'x'"),
        (lambda s: opdock.Session("model.onnx"), TypeError, "Model"),
        (pickle.dumps, TypeError, "pickle"),
    ],
)
def test_a_failed_call_leaves_the_state(appending, call, error, cause):
    appending.run(APPEND)
    with pytest.raises(error, match=cause):
        call(appending)
    assert_same(appending.state("history"), floats([1, 2, 7]))
    assert appending.run(APPEND | {"x": [8]})["y"] == 8
    assert_same(appending.state("history"), floats([1, 2, 7, 8]))


def test_ctrl_c_ends_a_run_and_leaves_the_state(save):
    program = """
    import signal, sys
    import opdock

    session = opdock.load(sys.argv[1]).session({"longer": "history"}, initial={"history": [1]})
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        session.run({"x": [2], "index": 0, "go": True})
    except KeyboardInterrupt:
        session.run({"x": [3], "index": 0, "go": False})
        print(session.state("history"))
    """
    assert run_program(program, save(FALLIBLE)) == "[1. 3.]\n"


def test_threads_that_share_a_session_get_an_error_or_their_own_result(summing):
    def add_ones(_):
        totals = []
        for _ in range(2000):
            try:
                totals.append(summing.run({"x": floats([1, 1])})["y"])
                summing.bind_input("x", floats([0, 0]))
                summing.clone().state("total")
            except opdock.StateError as error:
                assert "another thread" in str(error)
        return totals

    with ThreadPoolExecutor(4) as pool:
        totals = sorted(-y[0] for each in pool.map(add_ones, range(4)) for y in each)
    assert totals == list(range(1, len(totals) + 1))
    assert_same(summing.state("total"), floats([len(totals)] * 2))


def test_a_session_in_a_run_refuses_other_threads(appending):
    has_been_refused = threading.Event()

    def keep_running():
        while not has_been_refused.is_set():
            with pytest.raises((opdock.Stopped, opdock.StateError)):
                appending.run(APPEND | {"go": True}, timeout=0.1)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_running)
        try:
            with pytest.raises(opdock.StateError, match="another thread"):
                while not running.done():
                    appending.reset()
        finally:
            has_been_refused.set()
        running.result()


def test_warm_up_runs_nothing(appending):
    appending.warm_up()
    appending.warm_up({"history": (100,)}, "chosen")
    assert_same(appending.state("history"), floats([1, 2]))
    appending.model.warm_up({"history": [5]})
    assert appending.run(APPEND)["y"] == 7


@pytest.mark.parametrize(
    ("shapes", "error", "cause"),
    [
        (None, opdock.InvalidArgumentError, "'x'"),
        ({"x": (1, 3)}, opdock.InvalidArgumentError, "'x'"),
        ({"x": (-1, 2)}, opdock.InvalidArgumentError, "-1|negative"),
        ({"z": (1, 2)}, opdock.InvalidArgumentError, "'z'"),
        ({"x": ("n", 2)}, TypeError, "integer"),
        ([(1, 2)], TypeError, "dict"),
    ],
)
def test_warm_up_checks_its_shapes(make, shapes, error, cause):
    model = make(AFFINE)
    for subject in (model, model.session()):
        with pytest.raises(error, match=cause):
            subject.warm_up(shapes)


@pytest.fixture
def accumulator(runtime):
    """Its variable `total` starts as ones, and `add` gives twice the new total."""
    folder = ROOT / "tests/plugins/importers/tensorflow/cases/saved_signatures/model"
    return runtime.load(folder, signature="add")


def test_a_models_signatures_share_its_variables(accumulator, make):
    assert (make(AFFINE).signatures, make(AFFINE).signature_name) == ([], None)
    assert accumulator.signatures == ["add", "log", "peek", "reset"]
    peek = accumulator.signature("peek")
    assert (accumulator.signature_name, peek.signature_name, peek.inputs) == ("add", "peek", [])
    accumulator.run({"x": [[1, 2, 3]]})
    assert_same(peek.run({})["y"], floats([2, 3, 4]))
    assert accumulator.signature("reset").run({}) == {}
    assert_same(peek.run({})["y"], floats([0, 0, 0]))
    with pytest.raises(opdock.InvalidArgumentError, match="peek"):
        accumulator.signature("peak")


def test_a_sessions_signatures_share_its_state_but_not_its_bindings(accumulator):
    session, seen = accumulator.session(), floats([0, 0, 0])
    session.signature("peek").bind_output("y", seen)
    session.set_state("total", [10, 10, 10])
    assert_same(session.run({"x": [[1, 2, 3]]})["y"], floats([22, 24, 26]))
    assert not seen.any()
    assert session.signature("peek").run()["y"] is seen
    assert_same(seen, floats([11, 12, 13]))
    assert session.signature("peek").model.signature_name == "peek"
    assert_same(accumulator.signature("peek").run({})["y"], floats([1, 1, 1]))


def test_a_carried_optional_starts_empty(make):
    model = make(
        """g (optional(float[2]) last, float[2] x) => (optional(float[2]) next, bool had) {
            next = Optional(x)
            had = OptionalHasElement(last)
        }"""
    )
    session = model.session({"next": "last"}, initial={"last": None})
    assert [bool(session.run({"x": [1, 2]})["had"]) for _ in range(2)] == [False, True]
    session.reset()
    assert session.state("last") is None


def test_two_outputs_cannot_be_carried_to_one_input(make):
    model = make("g (float[2] x) => (a, b) { a = Neg(x) b = Abs(x) }")
    with pytest.raises(opdock.InvalidArgumentError, match="several outputs for input 'x'"):
        model.session({"a": "x", "b": "x"})
