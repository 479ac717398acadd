"""Random programs of reads, assignments, branches, loops and calls on three variables."""

import random
from functools import partial

import tensorflow as tf

from .functions import VECTOR, taking
from .recording import record_functions
from .sessions import after, read, record_session, v1

UPDATES = [
    lambda v, x: v1.assign(v, x),
    lambda v, x: v1.assign_add(v, x),
    lambda v, x: v1.assign_sub(v, x),
    lambda v, x: v1.scatter_update(v, [2, 0], x[:2]),
    lambda v, x: v1.scatter_nd_add(v, [[1]], x[:1]),
]


def draw_block(source: random.Random, depth: int) -> list[tuple]:
    block = []
    for _ in range(source.randint(1, 4)):
        kinds = ["read", "read", "assign", "assign"] + ["cond", "while", "call"] * (depth > 0)
        kind = source.choice(kinds)
        if kind in ("read", "assign"):
            block.append((kind, source.randrange(3), source.choice(UPDATES)))
        else:
            block.append((kind, draw_block(source, depth - 1), draw_block(source, depth - 1)))
    return block


def run_block(block, variables, x):
    """Each statement waits for the last, so a session has only one order to run them in."""
    for kind, first, second in block:
        run = partial(run_block, variables=variables)
        with after([x]):
            if kind == "read":
                x = tf.sin(x + read(variables[first]))
            elif kind == "assign":
                with after([second(variables[first], x * 0.5)]):
                    x = x + 0
            elif kind == "cond":
                x = tf.cond(x[0] > 0, partial(run, first, x=x), partial(run, second, x=x))
            elif kind == "while":
                count = tf.cast(x[1] > 0, tf.int32) * 2

                def body(i, y, inner=first, run=run):
                    with after([y := run(inner, x=y)]):
                        return i + 1, y

                x = tf.while_loop(lambda i, _, n=count: i < n, body, (0, x))[1]
            elif tf.inside_function():
                x = tf.function(lambda y, inner=first, run=run: run(inner, x=y), autograph=False)(x)
    return x


def record_module(seed, folder):
    source = random.Random(seed)
    module = tf.Module()
    module.kept = [tf.Variable([number, 1.0, -1]) for number in range(3)]

    def function_of(block):
        return taking(VECTOR)(lambda x: {"y": run_block(block, module.kept, x)})

    functions = {name: function_of(draw_block(source, 2)) for name in ("first", "second")}
    functions["values"] = taking()(lambda: {"values": tf.stack(module.kept)})
    return record_functions(folder, module, functions, rounds=3)


def record_graph(seed, folder):
    source = random.Random(seed)

    def build(variable, x):
        variables = [variable([number, 1.0, -1]) for number in range(3)]
        runs = [[run_block(draw_block(source, 2), variables, x) + 0] for _ in range(2)]
        return [*runs, [read(each) for each in variables]]

    return record_session(build, source.choice(["graph", "meta", "saved"]), seed % 2 == 0, folder)


def scenarios(seeds):
    kinds = {"module": record_module, "graph": record_graph}
    return {f"random_{kind}_{s}": partial(kinds[kind], s) for kind in kinds for s in seeds}
