"""Ops that gather, scatter, select and sort."""

import numpy as np

from .node import Node, draws, int64


@draws("Gather")
def gather(n: Node):
    x = n.tensor(1)
    axis = n.draw.axis(x.ndim)
    indices = n.draw.indices(n.draw.shape(0, 2), x.shape[axis % x.ndim], n.dtype("Tind"))
    return n.case(x, indices, axis=axis)


def reduction_of(n: Node) -> str | None:
    return n.draw.choice([None, "none", "add", "mul", *["max", "min"] * (n.opset >= 18)])


@draws("GatherElements ScatterElements Scatter")
def elements(n: Node):
    x = n.tensor(1)
    axis = n.draw.axis(x.ndim)
    shape = [n.draw.choice([size, n.draw.integer(min(size, 1), size)]) for size in x.shape]
    shape[axis % x.ndim] = n.draw.size()
    indices = n.draw.indices(n.draw.near(shape), x.shape[axis % x.ndim], n.dtype("Tind"))
    updates = n.draw.values(n.draw.near(indices.shape), x.dtype)
    return n.case(x, indices, updates, axis=axis, reduction=reduction_of(n))


def index_tuples(n: Node, leading: list[int], sizes: tuple[int, ...]) -> np.ndarray:
    return np.stack([n.draw.indices(leading, size) for size in sizes], axis=-1)


@draws("GatherND")
def gather_nd(n: Node):
    x = n.tensor(1)
    batch = n.draw.integer(0, x.ndim - 1) if n.has("batch_dims") else 0
    indexed = x.shape[batch : n.draw.integer(batch + 1, x.ndim)]
    leading = n.draw.near(x.shape[:batch]) + n.draw.shape(0, 2)
    return n.case(x, index_tuples(n, leading, indexed), batch_dims=batch or None)


@draws("ScatterND")
def scatter_nd(n: Node):
    x = n.tensor(1)
    depth, leading = n.draw.integer(1, x.ndim), n.draw.shape(0, 2)
    updates = n.draw.values(n.draw.near([*leading, *x.shape[depth:]]), x.dtype)
    return n.case(x, index_tuples(n, leading, x.shape[:depth]), updates, reduction=reduction_of(n))


@draws("TensorScatter")
def tensor_scatter(n: Node):
    cache = n.tensor(2)
    axis, mode = n.draw.integer(1, cache.ndim - 1), n.draw.choice([None, "linear", "circular"])
    shape = list(cache.shape)
    shape[axis] = n.draw.integer(min(1, shape[axis]), shape[axis])
    places = 9 if mode == "circular" else cache.shape[axis] - shape[axis] + 1
    starts = n.draw.maybe(n.draw.indices(shape[:1], places, negative=False), 0.8)
    update = n.draw.values(n.draw.near(shape), cache.dtype)
    return n.case(cache, update, starts, axis=n.draw.choice([axis, axis - cache.ndim]), mode=mode)


@draws("OneHot")
def one_hot(n: Node):
    dtypes = n.draw.choice(
        [
            ("int64", "int64", "int64"),
            ("int64", "int64", "float32"),
            ("float32", "float32", "float32"),
            ("int32", "float32", "int32"),
            ("int64", "int64", "object"),
            ("int64", "int32", "float32"),
        ]
    )
    indices = n.draw.between(n.draw.shape(0, 3), -7, 7, dtypes[0])
    depth = np.array(n.draw.integer(0 if n.draw.mistake() else 1, 6), dtypes[1])
    values = n.draw.values(n.draw.near([2]), dtypes[2])
    axis = n.draw.maybe(n.draw.axis(indices.ndim + 1))
    return n.case(indices, depth.reshape(n.draw.choice([[], [1]])), values, axis=axis)


@draws("TopK")
def top_k(n: Node):
    x = n.tensor(1)
    axis = n.draw.axis(x.ndim)
    k = n.draw.indices([1], x.shape[axis % x.ndim] + 1, negative=False)
    return n.case(x, k, k=int(k[0]), axis=axis, largest=n.flag(), outputs=2)


@draws("Compress")
def compress(n: Node):
    x = n.tensor(1)
    axis = n.draw.maybe(n.draw.axis(x.ndim), 0.7)
    length = (x.size if axis is None else x.shape[axis % x.ndim]) + n.draw.choice([0, 0, -1, 1])
    return n.case(x, n.draw.values([max(length, 0)], "bool"), axis=axis)


@draws("Unique")
def unique(n: Node):
    x = n.draw.values(n.draw.shape(1, 3, largest=n.draw.choice([2, 5])), n.dtype())
    axis = n.draw.maybe(n.draw.axis(x.ndim))
    return n.case(x, axis=axis, sorted=n.flag(), outputs=n.draw.choice([1, 4, 4]))


@draws("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def class_loss(n: Node):
    scores = n.tensor(2)
    classes = scores.shape[1]
    shape = n.draw.near([scores.shape[0], *scores.shape[2:]])
    labels = n.draw.indices(shape, classes, n.dtype("Tind"), negative=False)
    ignored = n.draw.choice([None, None, 0, 1, -100])
    if ignored == -100:
        labels[n.draw.values(labels.shape, "bool")] = ignored
    weights = n.draw.maybe(abs(n.draw.tame([classes], scores.dtype)))
    reduction = n.draw.choice([None, "none", "sum", "mean"])
    outputs = n.draw.integer(1, 2)
    return n.case(
        scores, labels, weights, ignore_index=ignored, reduction=reduction, outputs=outputs
    )


@draws("Col2Im")
def col2im(n: Node):
    rank = n.draw.integer(1, 3)
    window, strides, dilations = (n.draw.integers(rank, 1, high) for high in (3, 2, 2))
    pads, image = n.draw.integers(2 * rank, 0, 2), n.draw.integers(rank, 5, 7)
    spans = (int64(window) - 1) * dilations + 1
    places = (int64(image) + pads[:rank] + pads[rank:] - spans) // strides + 1
    shape = [n.draw.size(2), n.draw.size(2) * np.prod(window), np.prod(places)]
    columns = n.draw.values(n.draw.near(shape), n.dtype())
    return n.case(
        columns, int64(image), int64(window), strides=strides, dilations=dilations, pads=pads
    )
