"""TensorFlow 1 graphs, in which only edges order the assignments, and a run makes those that its
fetches depend on."""

from functools import partial

import numpy as np
import tensorflow as tf

from .recording import Call, Recording, drawn

v1 = tf.compat.v1
after = tf.control_dependencies
SCENARIOS = {}


def new_session():
    """Grappler is off, since it drops and reorders the control edges of reference variables."""
    config = v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return v1.Session(config=config)


def save(session, folder, form, inputs, runs):
    """Returns the model's path. In a SavedModel each run is a signature."""
    if form == "graph":
        tf.io.write_graph(session.graph, str(folder), "model.pb", as_text=False)
        return folder / "model.pb"
    if form == "meta":
        v1.train.Saver().save(session, str(folder / "model"), write_state=False)
        return folder / "model.meta"
    utils = v1.saved_model

    def info(item):
        if isinstance(item, tf.Operation):
            return v1.TensorInfo(name=item.name, dtype=tf.bool.as_datatype_enum)
        return utils.build_tensor_info(item)

    signatures = {
        f"run{number}": utils.build_signature_def(
            {x.op.name: info(x) for x in inputs}, {each.name: info(each) for each in fetches}
        )
        for number, fetches in enumerate(runs)
    }
    builder = utils.Builder(str(folder / "model"))
    main_op = tf.group(v1.get_collection("main") or v1.local_variables_initializer())
    builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=main_op)
    builder.save()
    session.run(main_op)
    return folder / "model"


def record_session(build, form, is_resource, folder):
    """build(variable, x) returns lists of fetches, which are run in turn three times."""
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), new_session() as session:
            v1.set_random_seed(1)
            x = v1.placeholder(tf.float32, [3], name="x")
            runs = build(partial(v1.Variable, use_resource=is_resource), x)
            session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
            model = save(session, folder, form, [x], runs)
            random = np.random.default_rng(1)
            calls = []
            for number, fetches in [*enumerate(runs)] * 3:
                value = drawn(random, x)
                results = zip(fetches, session.run(fetches, {x: value}), strict=True)
                expected = {each.name: np.array(y) for each, y in results if y is not None}
                signature = f"run{number}" if form == "saved" else None
                fetch = None if signature else [each.name for each in fetches]
                calls.append(Call(signature, fetch, {"x": value}, expected))
            return Recording(model, calls)
    finally:
        v1.enable_control_flow_v2()


def scenario(*forms, name=None):
    """Registers it with both kinds of variable, for each form of file."""

    def register(build):
        for form in forms or ("graph", "meta", "saved"):
            for kind in ("reference", "resource"):
                record = partial(record_session, build, form, kind == "resource")
                SCENARIOS[f"session_{name or build.__name__}_{form}_{kind}"] = record
        return build

    return register


def read(variable):
    """A copy of its value now. An Identity of a reference variable shares its memory."""
    return variable.read_value() + 0


@scenario()
def control_edges(variable, x):
    v = variable([1.0, 2, 3])
    before = read(v)
    with after([before]):
        step = v1.assign_add(v, x)
    with after([step]):
        later, converted = read(v), v * 2
    with after([later, converted]):
        halve = v1.assign(v, later * 0.5)
    with after([halve]):
        unrelated = x + 1
    return [
        [before],
        [later, before],
        [converted],
        [unrelated],
        [before],
        [tf.group(halve)],
        [before],
    ]


@scenario()
def unordered(variable, x):
    v, n = variable([1.0, 2, 3]), variable(0)
    first, second = tf.group(v1.assign_add(v, x)), tf.group(v1.assign_sub(v, [0.5, 1, 2]))
    both = tf.group(first, second, v1.scatter_add(v, [1], [x[0]]))
    with after([both]):
        joined = read(v)
    counts = [n.count_up_to(100) for _ in range(3)]
    now = read(v)
    return [
        [first],
        [now],
        [second],
        [now],
        [first, second],
        [now],
        [both],
        [joined],
        [sum(counts)],
    ]


@scenario()
def conditions(variable, x):
    a, b = variable([1.0, 2, 3]), variable([0.0, 0, 0])
    positive = x[0] > 0
    first = tf.cond(positive, lambda: v1.assign_add(a, x) + 0, lambda: read(a))
    second = tf.cond(positive, lambda: read(b), lambda: v1.assign_sub(b, x) + 0)
    other = tf.cond(x[1] > 0, lambda: x, lambda: -x)

    def shared():
        step = v1.assign_add(b, x) + 0
        return step, step * other

    pair = tf.cond(positive, shared, lambda: (x, x))
    now = [read(a), read(b)]
    return [[first], now, [second], now, list(pair), now]


@scenario()
def loop(variable, x):
    total, tests = variable([0.0, 0, 0]), variable(0)

    def body(i, y):
        with after([y]):
            step = tf.cond(i > 0, lambda: v1.assign_add(total, y) + 0, lambda: y)
        with after([step]):
            return i + 1, y * 0.5 + read(total) * 0.25

    def condition(i, _):
        with after([i]):
            return i + 0 * v1.assign_add(tests, 1) < 3

    count, y = tf.while_loop(condition, body, (0, x), parallel_iterations=1)
    with after([count, y]):
        last = read(total)
    return [[y, last], [read(total), read(tests)]]


@scenario("meta", "saved")
def streaming_metric(variable, x):
    scale = variable([1.0, 2, 3])
    start = variable(tf.range(3.0) + 1, collections=["local_variables"])
    total = variable(start.initial_value * 2, collections=["local_variables"])
    mean, update = v1.metrics.mean(x * scale)
    return [[update, v1.assign_add(total, x) + 0], [mean], [v1.is_variable_initialized(total)]]


@scenario("saved")
def main_op_changes_a_restored_variable(variable, x):
    v = variable([1.0, 2, 3])
    v1.add_to_collection("main", v1.assign_add(v, [10.0, 10, 10]))
    return [[v * x], [v1.assign_sub(v, x) + 0]]


@scenario("saved")
def main_op_copies_a_variable(variable, x):
    source, kept, changed = (variable([1.0, 2, size]) for size in range(3))
    v1.add_to_collection("main", v1.assign(kept, source * 3))
    v1.add_to_collection("main", v1.assign(changed, source))
    updates = [[v1.scatter_add(v, [1], [x[0]]) + 0] for v in (source, changed)]
    return [*updates, [read(source), read(kept), read(changed)]]


@scenario("meta")
def forward_pass_of_a_trained_loop(variable, x):
    w = variable([1.0, 2, 3])
    loss = tf.reduce_mean(tf.scan(lambda h, row: tf.tanh(h * w + row), tf.stack([x, x])))
    v1.train.GradientDescentOptimizer(0.1).minimize(loss)
    return [[loss]]


@scenario("graph")
def initializers(variable, x):
    a = variable([1.0, 2, 3])
    b = variable(tf.cond(v1.is_variable_initialized(a), a.read_value, lambda: a.initial_value) * 2)
    return [[v1.assign_add(b, x) + a], [v1.global_variables_initializer()], [read(b)]]


@scenario()
def resized(variable, x):
    v = variable([1.0], validate_shape=False, shape=tf.TensorShape(None))
    longer = tf.concat([read(v), x], 0)
    return [[v1.assign(v, longer, validate_shape=False) + 0], [read(v)]]


def train_step(make_optimizer, variable, x):
    table = variable(tf.random.normal([4, 3]))
    weight = variable(tf.random.normal([3, 1]))
    rows = tf.gather(table, [tf.argmax(x), 0, 0]) * x
    loss = tf.reduce_mean((tf.matmul(tf.tanh(rows), weight) - 1) ** 2)
    step = v1.train.get_or_create_global_step()
    train = make_optimizer(0.1).minimize(loss, step)
    return [[loss, train], [train], [read(table), read(weight), read(step)]]


for _name, _make in {
    "descent": v1.train.GradientDescentOptimizer,
    "momentum": partial(v1.train.MomentumOptimizer, momentum=0.9),
    "adam": v1.train.AdamOptimizer,
    "adagrad": v1.train.AdagradOptimizer,
    "adadelta": v1.train.AdadeltaOptimizer,
    "rmsprop": v1.train.RMSPropOptimizer,
    "ftrl": v1.train.FtrlOptimizer,
}.items():
    scenario("meta", name=f"train_{_name}")(partial(train_step, _make))
scenario("saved", name="train_adam")(partial(train_step, v1.train.AdamOptimizer))
