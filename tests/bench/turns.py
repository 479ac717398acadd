"""Times one runtime's turn. Runtimes take turns so that a machine's drift affects all alike."""

import statistics
import sys
import time

from engines import Engine

SECONDS_PER_TURN = 0.5
LEAST_RUNS_PER_TURN = 3
SECONDS_PER_SHORT_TURN = 0.1


def wait_until_idle() -> None:
    """A runtime's threads spin for a while after a run, which would slow the next runtime."""
    pause = 0.02
    for _ in range(250):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 20:
            return
    sys.exit("threads keep spinning after a run, so timings would be unfair")


def timed_run(engine: Engine) -> float:
    """In ms, as are all times here."""
    start = time.perf_counter()
    engine.run()
    return 1000 * (time.perf_counter() - start)


def timed_runs(engine: Engine, seconds: float, least: int) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        times.append(timed_run(engine))
    return times


def take_turn(engine: Engine) -> list[float]:
    """For runtimes that share this process."""
    wait_until_idle()
    engine.run()  # wakes its threads and refills the caches
    return timed_runs(engine, SECONDS_PER_TURN, LEAST_RUNS_PER_TURN)


def take_short_turn(engine: Engine) -> float:
    """The first run wakes the threads and refills the caches, so it counts only if it fills the
    turn, beside which that cost is small."""
    times = timed_runs(engine, SECONDS_PER_SHORT_TURN, least=1)
    return statistics.median(times[1:] or times)
