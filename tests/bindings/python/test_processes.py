"""Signals, forks and the interpreter's exit, each in a process of its own."""

import pytest
from support import DIGITS, ENDLESS, run_program

PRODUCT = "g (float[n, 256] x, float[256, 256] w) => (y) { p = MatMul(x, w) y = Relu(p) }"

FORKING = """
    import multiprocessing, os, sys, threading
    import numpy as np
    import opdock

    def is_right(model):
        x = np.arange(512 * 256, dtype=np.float32).reshape(512, 256) % 7 - 3
        y = model.run({"x": x, "w": np.eye(256, dtype=np.float32)})["y"]
        return np.array_equal(y, np.maximum(x, 0))

    def both_are_right(_=None):
        return is_right(inherited) and is_right(opdock.load(sys.argv[1], threads=2))

    def fork_and_check():
        global inherited
        if os.fork() == 0:
            verdict = both_are_right()
            del inherited
            sys.exit(0 if verdict else 1)
        assert os.wait()[1] == 0

    inherited = opdock.load(sys.argv[1], threads=2)
"""


def test_a_child_runs_the_parents_model_and_its_own(save):
    program = """
    fork_and_check()
    for _ in range(5):
        assert is_right(inherited)
        fork_and_check()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.map(both_are_right, range(4)), is_right(inherited))
    """
    assert run_program(FORKING + program, save(PRODUCT)) == "[True, True, True, True] True\n"


def test_a_fork_while_other_threads_compile_and_run(save):
    program = """
    def keep_compiling():
        global inherited
        while True:
            inherited = runtime.load(sys.argv[1])
            assert is_right(inherited)

    runtime = opdock.Runtime(threads=2)
    worker = threading.Thread(target=keep_compiling, daemon=True)
    worker.start()
    for _ in range(10):
        fork_and_check()
    print(worker.is_alive())
    """
    assert run_program(FORKING + program, save(PRODUCT)) == "True\n"


def test_a_child_inherits_a_session_that_another_thread_was_using(save):
    program = """
    import os, sys, threading
    import opdock

    session = opdock.load(sys.argv[1]).session({"y": "x"})

    def keep_running():
        while True:
            session.run()

    threading.Thread(target=keep_running, daemon=True).start()
    for _ in range(10):
        if os.fork() == 0:
            os._exit(int(session.state("x") + 1 != session.run(fetch="y")["y"]))
        assert os.wait()[1] == 0
    """
    run_program(program, save("g (int64 x) => (int64 y) <int64 one = {1}> { y = Add(x, one) }"))


INTERRUPTED = """
    import os, signal, sys, threading
    import opdock

    model = opdock.load(sys.argv[1])

    def interrupt(handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            model.run({"go": True, "x": 1})
        except (KeyboardInterrupt, opdock.Error) as error:
            print(type(error).__name__, model.run({"go": False, "x": 1})["y"])
"""


def test_a_signals_handler_ends_an_endless_run(save):
    program = """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    interrupt(lambda *_: os.kill(os.getpid(), signal.SIGINT))
    interrupt(lambda *_: model.run({"go": False, "x": 1}))
    """
    assert (
        run_program(INTERRUPTED + program, save(ENDLESS))
        == "KeyboardInterrupt 1.0\nStateError 1.0\n"
    )


@pytest.mark.parametrize("attempt", range(3))
def test_exit_while_daemon_threads_work(save, attempt):
    program = """
    import atexit, sys, threading, time
    atexit.register(lambda: print(endless.run({"go": False, "x": 1})["y"]))
    import numpy as np
    import opdock

    endless, digits = opdock.load(sys.argv[1]), opdock.load(sys.argv[2])
    images = np.zeros((512, 1, 8, 8))

    session = digits.session()

    def repeat(work):
        while True:
            try:
                work()
            except opdock.Error:
                pass

    for work in [
        lambda: endless.run({"go": True, "x": 1}),
        lambda: digits.run({"image": images[::2]}),
        lambda: digits.run({"image": images[0]}),
        lambda: opdock.load(sys.argv[2]),
        lambda: endless.session().run({"go": True, "x": 1}),
        lambda: session.bind_input("image", images.astype(np.float32)),
    ]:
        threading.Thread(target=repeat, args=[work], daemon=True).start()
    time.sleep(0.1)
    """
    assert run_program(program, save(ENDLESS), DIGITS / "digits.onnx") == "1.0\n"


def test_a_plugin_that_could_not_be_opened_is_tried_again():
    program = """
    import resource
    import opdock

    runtime = opdock.Runtime()
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, usual[1]))
    try:
        runtime.op("top_k")
    except opdock.Error as error:
        print("Too many open files" in str(error))
    resource.setrlimit(resource.RLIMIT_NOFILE, usual)
    print(runtime.op("top_k").plugin)
    """
    assert run_program(program) == "True\nops_indexing\n"
