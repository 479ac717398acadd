"""Tree ensembles, which are fitted on first use, and rows for them."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import skl2onnx
from lightgbm import LGBMClassifier
from onnxmltools import convert_lightgbm, convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sessions import Arrays
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier
from sources import Source
from xgboost import XGBClassifier

FEATURES = 50
FITTED_ROWS = 20_000
INPUTS = [("X", FloatTensorType([None, FEATURES]))]


def digits(count: int) -> Arrays:
    """Images that the forest was not fitted to, repeated with noise where there are too few."""
    images = np.resize(load_digits().data[1200:], (count, 64))
    return {"X": (images + np.random.default_rng(0).normal(size=images.shape)).astype(np.float32)}


def random_forest(zipmap: bool) -> Source:
    def fit(file: Path) -> None:
        images, labels = load_digits(return_X_y=True)
        images = images[:1200].astype(np.float32)
        # Votes of 1/128 add up exactly, so rounding cannot break a tie between two classes.
        forest = RandomForestClassifier(128, random_state=0).fit(images, labels[:1200])
        model = skl2onnx.to_onnx(forest, images, options={"zipmap": zipmap})
        file.write_bytes(model.SerializeToString())

    return fit


@cache
def table() -> tuple[npt.NDArray[np.float32], npt.NDArray[Any]]:
    """Synthetic rows of two classes, and their labels."""
    features, labels = make_classification(
        FITTED_ROWS + 10_000, FEATURES, n_informative=30, random_state=0
    )
    return features.astype(np.float32), labels


def table_rows(count: int) -> Arrays:
    return {"X": table()[0][-count:]}


def fitted(classifier: Any) -> Any:
    return classifier.fit(*(part[:FITTED_ROWS] for part in table()))


def boosted_by_lightgbm(file: Path) -> None:
    trees = fitted(LGBMClassifier(n_estimators=300, num_leaves=63, n_jobs=1, verbose=-1))
    model = convert_lightgbm(trees, initial_types=INPUTS, zipmap=False)
    # The converter declares a single label, however many rows there are.
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    file.write_bytes(model.SerializeToString())


def boosted_by_xgboost(file: Path) -> None:
    trees = fitted(XGBClassifier(n_estimators=300, max_depth=6, n_jobs=1))
    file.write_bytes(convert_xgboost(trees, initial_types=INPUTS).SerializeToString())
