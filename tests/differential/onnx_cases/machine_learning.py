"""The domain ai.onnx.ml."""

from collections import defaultdict

import numpy as np
from drawing import WORDS

from .node import ML, Node, draws

TRANSFORMS = [None, None, "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
BRANCHES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def reals(n: Node, count: int, style: str = "tame") -> list[float]:
    return n.draw.values([count], style=style).tolist()


def rows(n: Node, parameter: str = "T") -> tuple[np.ndarray, int]:
    """An input, and its number of features."""
    features = n.draw.integer(1, 5)
    shape = [features] if "Tree" not in n.op and n.draw.chance(0.1) else [n.draw.size(), features]
    dtype = n.dtype(parameter, ["float32", "float64", "int32", "int64"])
    return n.draw.values(shape, dtype), features


def labels(n: Node, count: int, integer_name: str) -> dict:
    if n.draw.chance():
        return {"classlabels_strings": [f"class {number}" for number in range(count)]}
    return {integer_name: n.draw.choice([list(range(count)), list(range(5, 5 + count))])}


@draws("Scaler Binarizer Normalizer", ML)
def preprocessing(n: Node):
    x, features = rows(n)
    count = n.draw.choice([1, features]) + n.draw.mistake()
    norm, threshold = n.draw.choice([None, "MAX", "L1", "L2"]), n.draw.choice([None, 0.5, -1.0])
    return n.case(x, offset=reals(n, count), scale=reals(n, count), norm=norm, threshold=threshold)


@draws("Imputer", ML)
def imputer(n: Node):
    x, features = rows(n)
    count = n.draw.choice([1, features])
    if x.dtype.kind == "i":
        imputed = n.draw.integers(count, 10, 20)
        return n.case(x, imputed_value_int64s=imputed, replaced_value_int64=n.draw.integer(0, 2))
    replaced = n.draw.choice([0.0, 0.5, float("nan")])
    return n.case(x, imputed_value_floats=reals(n, count), replaced_value_float=replaced)


@draws("ArrayFeatureExtractor", ML)
def feature_extractor(n: Node):
    x = n.tensor(1, 3)
    return n.case(x, n.draw.indices(n.draw.shape(0, 2), x.shape[-1], negative=False))


@draws("FeatureVectorizer", ML)
def feature_vectorizer(n: Node):
    count, widths, dtype = n.draw.integer(1, 4), n.draw.integers(2, 1, 4), n.dtype("T1")
    parts = [
        n.draw.values([count, max(w + n.draw.choice([0, 0, -1, 1]), 1)], dtype) for w in widths
    ]
    return n.case(*parts, inputdimensions=widths)


@draws("ZipMap", ML)
def zip_map(n: Node):
    classes = n.draw.integer(1, 4)
    scores = n.draw.values([n.draw.integer(1, 3), classes + n.draw.mistake()])
    return n.case(scores, **labels(n, classes, "classlabels_int64s"))


def keys_of(n: Node, dtype: str, count: int) -> list:
    known = {"object": WORDS, "int64": range(-3, 6), "float32": [0.0, 0.5, -1.0, 1.0, float("nan")]}
    keys = n.draw.shuffled(known[dtype])[:count]
    return [*keys[:-1], keys[0]] if n.draw.chance(0.1) else keys


@draws("LabelEncoder CategoryMapper", ML)
def encoder(n: Node):
    count = n.draw.integer(1, 5)
    defaults = {
        "default_string": n.draw.maybe("other"),
        "default_int64": n.draw.maybe(99),
        "default_float": n.real(),
    }
    if not n.has("keys_strings"):
        x = n.draw.values(n.draw.shape(0, 2), n.draw.choice(["object", "int64"]))
        strings, integers = keys_of(n, "object", count), keys_of(n, "int64", count)
        return n.case(
            x, classes_strings=strings, cats_strings=strings, cats_int64s=integers, **defaults
        )
    suffixes = {"object": "strings", "int64": "int64s", "float32": "floats"}
    source, target = n.draw.choice(suffixes), n.draw.choice(suffixes)
    table = {
        f"keys_{suffixes[source]}": keys_of(n, source, count),
        f"values_{suffixes[target]}": keys_of(n, target, count),
    }
    return n.case(n.draw.values(n.draw.shape(0, 2), source), **table, **defaults)


@draws("OneHotEncoder", ML)
def one_hot_encoder(n: Node):
    x = n.draw.values(n.draw.shape(1, 2), n.dtype())
    name, dtype = ("cats_strings", "object") if x.dtype == object else ("cats_int64s", "int64")
    return n.case(x, zeros=n.flag(), **{name: keys_of(n, dtype, n.draw.integer(1, 9))})


@draws("LinearRegressor", ML)
def linear_regressor(n: Node):
    (x, features), targets = rows(n), n.draw.integer(1, 3)
    weights, intercepts = reals(n, targets * features), n.draw.maybe(reals(n, targets), 0.8)
    transform = n.draw.choice(TRANSFORMS)
    return n.case(
        x, targets=targets, coefficients=weights, intercepts=intercepts, post_transform=transform
    )


@draws("LinearClassifier", ML)
def linear_classifier(n: Node):
    (x, features), classes = rows(n, "T1"), n.draw.integer(2, 4)
    columns = n.draw.integer(1, 2) if classes == 2 else classes
    return n.case(
        x,
        coefficients=reals(n, columns * features),
        intercepts=reals(n, columns),
        post_transform=n.draw.choice(TRANSFORMS),
        multi_class=n.flag(),
        outputs=2,
        **labels(n, classes, "classlabels_ints"),
    )


def kernel_attributes(n: Node, vectors: int, features: int) -> dict:
    return {
        "kernel_type": n.draw.choice(["LINEAR", "POLY", "RBF", "SIGMOID"]) if vectors else "LINEAR",
        "kernel_params": [n.draw.number(0.1, 1), n.draw.number(0, 1), float(n.draw.integer(1, 4))],
        "support_vectors": reals(n, vectors * features) or None,
        "post_transform": n.draw.choice(TRANSFORMS),
    }


@draws("SVMRegressor", ML)
def svm_regressor(n: Node):
    (x, features), vectors = rows(n), n.draw.integer(0, 4)
    weights, kernel = reals(n, vectors or features), kernel_attributes(n, vectors, features)
    return n.case(
        x, n_supports=vectors, coefficients=weights, rho=reals(n, 1), one_class=n.flag(), **kernel
    )


@draws("SVMClassifier", ML)
def svm_classifier(n: Node):
    (x, features), classes = rows(n, "T1"), n.draw.integer(2, 4)
    counts, pairs = n.draw.maybe(n.draw.integers(classes, 1, 3), 0.8), classes * (classes - 1) // 2
    vectors = sum(counts or [])
    attributes = kernel_attributes(n, vectors, features) | labels(n, classes, "classlabels_ints")
    if counts and n.draw.chance(0.4):
        attributes |= {"prob_a": reals(n, pairs), "prob_b": reals(n, pairs), "post_transform": None}
    weights = reals(n, (classes - 1) * vectors or classes * features)
    rho = reals(n, pairs if counts else 1)
    return n.case(
        x, vectors_per_class=counts, coefficients=weights, rho=rho, outputs=2, **attributes
    )


def numbered_trees(n: Node, features: int, prefix: str, targets_of_leaf) -> dict:
    """The attributes of the classifier's and the regressor's trees."""
    table = defaultdict(list)
    modes = n.draw.choice([BRANCHES, BRANCHES[:1], [n.draw.choice(BRANCHES)]])
    lowest_weight = n.draw.choice([0, -1])

    def grow(tree: int, depth: int) -> int:
        row, number = len(table["nodes_treeids"]), table["nodes_treeids"].count(tree)
        is_leaf = depth == 0 or n.draw.chance(0.2)
        entries = {
            "treeids": tree,
            "nodeids": number,
            "featureids": n.draw.integer(0, features - 1),
            "modes": "LEAF" if is_leaf else n.draw.choice(modes),
            "values": reals(n, 1, "halves")[0],
            "missing_value_tracks_true": n.draw.integer(0, 1),
            "truenodeids": 0,
            "falsenodeids": 0,
        }
        for name, value in entries.items():
            table[f"nodes_{name}"].append(value)
        if not is_leaf:
            table["nodes_truenodeids"][row] = grow(tree, depth - 1)
            table["nodes_falsenodeids"][row] = grow(tree, depth - 1)
        for target in targets_of_leaf() if is_leaf else []:
            weight = n.draw.number(lowest_weight, 1)
            for name, value in zip(
                ("treeids", "nodeids", "ids", "weights"),
                (tree, number, target, weight),
                strict=True,
            ):
                table[prefix + name].append(value)
        return number

    for tree in range(n.draw.integer(1, 3)):
        grow(tree, 3)
    return {**table, "post_transform": n.draw.choice(TRANSFORMS)}


def leaf_targets(n: Node, count: int):
    """Every leaf weighs all targets, or some of them, which may repeat."""
    if n.draw.chance():
        return lambda: range(count)
    return lambda: n.draw.integers(n.draw.integer(1, 3), 0, count - 1)


@draws("TreeEnsembleRegressor", ML)
def tree_regressor(n: Node):
    (x, features), targets = rows(n), n.draw.integer(1, 3)
    return n.case(
        x,
        n_targets=targets,
        aggregate_function=n.draw.choice([None, "SUM", "AVERAGE", "MIN", "MAX"]),
        base_values=n.draw.maybe(reals(n, targets)),
        **numbered_trees(n, features, "target_", leaf_targets(n, targets)),
    )


@draws("TreeEnsembleClassifier", ML)
def tree_classifier(n: Node):
    (x, features), classes = rows(n, "T1"), n.draw.choice([2, 2, 3, 4])
    only = [n.draw.choice([0, 0, 1])]
    has_one_score = classes == 2 and n.draw.chance(0.6)
    return n.case(
        x,
        base_values=n.draw.maybe(reals(n, n.draw.integer(1, 2) if classes == 2 else classes)),
        outputs=2,
        **labels(n, classes, "classlabels_int64s"),
        **numbered_trees(
            n, features, "class_", (lambda: only) if has_one_score else leaf_targets(n, classes)
        ),
    )


@draws("TreeEnsemble", ML)
def tree_ensemble(n: Node):
    features, targets, dtype = (
        n.draw.integer(1, 4),
        n.draw.integer(1, 3),
        n.dtype(among=["float32", "float64"]),
    )
    table, members, weights = defaultdict(list), [], []

    def grow(depth: int) -> int:
        row, mode = len(table["nodes_modes"]), n.draw.integer(0, 6)
        table["nodes_modes"].append(mode)
        if mode == 6:
            members.extend([*n.draw.integers(n.draw.integer(1, 3), -2, 2), np.nan])
        for side in ("true", "false"):
            table[f"nodes_{side}leafs"].append(int(depth == 0 or n.draw.chance(0.3)))
            table[f"nodes_{side}nodeids"].append(0)
        for side in ("true", "false"):
            if table[f"nodes_{side}leafs"][row]:
                table[f"nodes_{side}nodeids"][row] = len(weights)
                weights.append(n.draw.number(-1, 1))
            else:
                table[f"nodes_{side}nodeids"][row] = grow(depth - 1)
        return row

    roots = [grow(2) for _ in range(n.draw.integer(1, 3))]
    modes = np.array(table.pop("nodes_modes"), np.uint8)
    x = n.draw.values([n.draw.size(), features], dtype)
    return n.case(
        np.round(x) if members else x,  # Sets are for categories.
        n_targets=targets,
        tree_roots=roots,
        nodes_modes=modes,
        nodes_splits=n.draw.values(modes.shape, dtype, "halves"),
        nodes_featureids=n.draw.integers(len(modes), 0, features - 1),
        nodes_missing_value_tracks_true=n.draw.maybe(n.draw.integers(len(modes), 0, 1)),
        membership_values=np.array(members, dtype) if members else None,
        leaf_weights=np.array(weights, dtype),
        leaf_targetids=n.draw.integers(len(weights), 0, targets - 1),
        aggregate_function=n.draw.maybe(n.draw.integer(0, 3)),
        post_transform=n.draw.maybe(n.draw.integer(0, 4)),
        **table,
    )
