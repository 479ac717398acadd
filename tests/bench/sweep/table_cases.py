"""Classical models on tables, and ops on text."""

from typing import Any

import numpy as np
from one_node import Case, f32, i64, words
from onnx import numpy_helper

FEATURES = 30
TABLE = f32(2000, FEATURES)
TREES = 100
DEPTH = 6
BRANCHES = 2**DEPTH - 1
VOCABULARY = [f"word {index}" for index in range(100)]


def numbers(count: int) -> list[float]:
    values: list[float] = np.random.default_rng(count).uniform(-1, 1, count).tolist()
    return values


def features(count: int) -> list[int]:
    values: list[int] = np.random.default_rng(count).integers(0, FEATURES, count).tolist()
    return values


def forest(leaf_prefix: str, classes: int) -> dict[str, Any]:
    """Complete trees, whose nodes are numbered level by level. Each votes for one class."""
    nodes = range(2 * BRANCHES + 1)
    leaves = nodes[BRANCHES:]
    return {
        "nodes_treeids": [tree for tree in range(TREES) for _ in nodes],
        "nodes_nodeids": [*nodes] * TREES,
        "nodes_featureids": features(TREES * len(nodes)),
        "nodes_values": numbers(TREES * len(nodes)),
        "nodes_modes": (["BRANCH_LEQ"] * BRANCHES + ["LEAF"] * len(leaves)) * TREES,
        "nodes_truenodeids": [2 * n + 1 if n < BRANCHES else 0 for n in nodes] * TREES,
        "nodes_falsenodeids": [2 * n + 2 if n < BRANCHES else 0 for n in nodes] * TREES,
        f"{leaf_prefix}_treeids": [tree for tree in range(TREES) for _ in leaves],
        f"{leaf_prefix}_nodeids": [*leaves] * TREES,
        f"{leaf_prefix}_ids": [tree % classes for tree in range(TREES) for _ in leaves],
        f"{leaf_prefix}_weights": numbers(TREES * len(leaves)),
    }


def ensemble() -> dict[str, Any]:
    """The same trees for TreeEnsemble, which numbers branches and leaves apart."""
    attributes: dict[str, Any] = {
        "tree_roots": [tree * BRANCHES for tree in range(TREES)],
        "nodes_featureids": features(TREES * BRANCHES),
        "nodes_splits": numpy_helper.from_array(np.array(numbers(TREES * BRANCHES), "f")),
        "nodes_modes": numpy_helper.from_array(np.zeros(TREES * BRANCHES, np.uint8)),
        "leaf_targetids": [0] * TREES * 2**DEPTH,
        "leaf_weights": numpy_helper.from_array(np.array(numbers(TREES * 2**DEPTH), "f")),
    }
    for side, first in (("true", 1), ("false", 2)):
        children = range(first, 2 * BRANCHES + 1, 2)
        attributes[f"nodes_{side}leafs"] = [int(child >= BRANCHES) for child in children] * TREES
        attributes[f"nodes_{side}nodeids"] = [
            tree * BRANCHES + child if child < BRANCHES else tree * 2**DEPTH + child - BRANCHES
            for tree in range(TREES)
            for child in children
        ]
    return attributes


SUPPORT: dict[str, Any] = {
    "kernel_type": "RBF",
    "kernel_params": [0.03, 0.0, 3.0],
    "support_vectors": numbers(200 * FEATURES),
    "coefficients": numbers(200),
    "rho": [0.1],
}

TREE_MODELS = [
    *(
        Case("ml.TreeEnsembleRegressor", x, n_targets=1, **forest("target", 1))
        for x in (TABLE, f32(1, FEATURES))
    ),
    Case(
        "ml.TreeEnsembleClassifier",
        TABLE,
        outputs=2,
        classlabels_int64s=[0, 1, 2],
        post_transform="SOFTMAX",
        **forest("class", 3),
    ),
    Case("ml.TreeEnsemble", TABLE, version=5, n_targets=1, **ensemble()),
]

TABLES = [
    Case("ml.LinearRegressor", TABLE, coefficients=numbers(FEATURES), intercepts=[0.5]),
    Case(
        "ml.LinearClassifier",
        TABLE,
        outputs=2,
        coefficients=numbers(3 * FEATURES),
        intercepts=numbers(3),
        classlabels_ints=[0, 1, 2],
        post_transform="SOFTMAX",
    ),
    Case("ml.SVMRegressor", TABLE, n_supports=200, **SUPPORT),
    Case(
        "ml.SVMClassifier",
        TABLE,
        outputs=2,
        vectors_per_class=[100, 100],
        classlabels_ints=[0, 1],
        **SUPPORT,
    ),
    Case("ml.Scaler", TABLE, offset=numbers(FEATURES), scale=numbers(FEATURES)),
    *(Case("ml.Normalizer", TABLE, norm=norm) for norm in ("L1", "L2", "MAX")),
    Case("ml.Binarizer", TABLE, threshold=0.5),
    Case("ml.Imputer", TABLE, imputed_value_floats=numbers(FEATURES), replaced_value_float=np.nan),
    Case("ml.ArrayFeatureExtractor", TABLE, [1, 4, 9, 16]),
    Case("ml.FeatureVectorizer", TABLE, TABLE, inputdimensions=[FEATURES] * 2),
    Case("ml.OneHotEncoder", i64(2000, 1).within(0, 20), cats_int64s=[*range(20)]),
    Case("ml.OneHotEncoder", words(2000, 1), cats_strings=VOCABULARY),
    Case("ml.LabelEncoder", i64(2000), keys_int64s=[*range(100)], values_floats=numbers(100)),
    Case("ml.LabelEncoder", words(2000), keys_strings=VOCABULARY, values_int64s=[*range(100)]),
    Case("ml.CategoryMapper", words(2000), cats_strings=VOCABULARY, cats_int64s=[*range(100)]),
    Case("ml.ZipMap", f32(2000, 3), classlabels_int64s=[0, 1, 2]),
]

TEXT = [
    Case("StringConcat", words(2000), words(2000)),
    Case("StringSplit", words(2000), outputs=2),
    Case("StringNormalizer", words(2000), case_change_action="UPPER", locale="C"),
    Case("RegexFullMatch", words(2000), pattern=r"\w+ [1-4]\d"),
    Case(
        "TfIdfVectorizer",
        i64(100, 200),
        mode="TF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=0,
        ngram_counts=[0, 50],
        ngram_indexes=[*range(75)],
        pool_int64s=[*range(100)],
    ),
]

SUBJECTS = {"trees": TREE_MODELS, "tables": TABLES, "text": TEXT}
