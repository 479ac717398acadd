"""Fits each tree ensemble to seeded data, and keeps it in the cache as ONNX and in its own form."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

FEATURES = 50
CATEGORICAL = [0, 1, 2, 3]
TRAINING_ROWS = 8000
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opdock" / "trees"

Rows = npt.NDArray[Any]


@dataclass(frozen=True)
class Ensemble:
    """`fit` takes rows, targets and the file for the library's own form, and gives the ONNX one."""

    fit: Callable[[Rows, Rows, Path], Any]
    classes: int = 0
    has_gaps: bool = False
    dtype: type = np.float32

    def rows(self, count: int, seed: int) -> Rows:
        """With gaps, a tenth of the values are missing, and the first columns are categories."""
        random = np.random.default_rng(seed)
        rows = random.standard_normal((count, FEATURES))
        if self.has_gaps:
            rows[random.random(rows.shape) < 0.1] = np.nan
            rows[:, CATEGORICAL] = random.integers(0, 30, (count, len(CATEGORICAL)))
        return rows.astype(self.dtype)

    def targets(self, rows: Rows) -> Rows:
        random = np.random.default_rng(0)
        weights = random.standard_normal(FEATURES) / np.sqrt(np.arange(1, FEATURES + 1))
        signal = np.sin(1.5 * np.nan_to_num(rows)) @ weights + random.normal(0, 0.2, len(rows))
        ranks = signal.argsort().argsort()
        return np.asarray(ranks * self.classes // len(rows) if self.classes else signal)


def scikit_learn(kind: str, rows: Rows, targets: Rows, _own: Path, **options: Any) -> Any:
    import skl2onnx
    from sklearn import ensemble

    converting = {"zipmap": options.pop("zipmap", False)} if "Classifier" in kind else None
    model = getattr(ensemble, kind)(random_state=0, **options).fit(rows, targets)
    opsets = {"": 17, "ai.onnx.ml": 3}
    converted = skl2onnx.to_onnx(model, rows[:1], options=converting, target_opset=opsets)
    if rows.dtype == np.float64:
        # skl2onnx declares a float64 result, which the op does not give and ONNX Runtime refuses.
        converted.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    return converted


def input_types() -> list[Any]:
    from onnxmltools.convert.common.data_types import FloatTensorType

    return [("X", FloatTensorType([None, FEATURES]))]


def xgboost_model(kind: str, rows: Rows, targets: Rows, own: Path, **options: Any) -> Any:
    import onnxmltools
    import xgboost

    model = getattr(xgboost, kind)(**options).fit(rows, targets)
    model.get_booster().save_model(own.with_suffix(".ubj"))
    return onnxmltools.convert_xgboost(model, initial_types=input_types())


def lightgbm_model(kind: str, rows: Rows, targets: Rows, own: Path, **options: Any) -> Any:
    import lightgbm
    import onnxmltools

    categorical = options.pop("categorical", "auto")
    model = getattr(lightgbm, kind)(verbose=-1, **options)
    model.fit(rows, targets, categorical_feature=categorical)
    model.booster_.save_model(own.with_suffix(".txt"))
    return onnxmltools.convert_lightgbm(model, initial_types=input_types(), zipmap=False)


FOREST = partial(scikit_learn, "RandomForestClassifier")
REGRESSION_FOREST = partial(scikit_learn, "RandomForestRegressor", max_features="sqrt")
BOOSTING = partial(scikit_learn, "GradientBoostingClassifier", max_features="sqrt")

ENSEMBLES = {
    "forest": Ensemble(partial(FOREST, n_estimators=50), classes=10),
    "forest_pruned": Ensemble(partial(FOREST, max_depth=8, n_estimators=50), classes=26),
    "forest_zipmap": Ensemble(partial(FOREST, max_depth=10, zipmap=True), classes=2),
    "forest_float64": Ensemble(partial(REGRESSION_FOREST, n_estimators=30), dtype=np.float64),
    "boosting": Ensemble(BOOSTING, classes=2),
    "isolation_forest": Ensemble(partial(scikit_learn, "IsolationForest")),
    "xgboost": Ensemble(partial(xgboost_model, "XGBClassifier", n_estimators=300), 2, True),
    "xgboost_classes": Ensemble(partial(xgboost_model, "XGBClassifier", n_estimators=50), 5),
    "xgboost_deep": Ensemble(partial(xgboost_model, "XGBRegressor", max_depth=10, eta=0.05)),
    "lightgbm": Ensemble(partial(lightgbm_model, "LGBMClassifier", n_estimators=300), 2),
    "lightgbm_categories": Ensemble(
        partial(lightgbm_model, "LGBMRegressor", num_leaves=127, categorical=CATEGORICAL), 0, True
    ),
}


def onnx_file(name: str) -> Path:
    file = CACHE / f"{name}.onnx"
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        ensemble = ENSEMBLES[name]
        rows = ensemble.rows(TRAINING_ROWS, seed=1)
        file.write_bytes(ensemble.fit(rows, ensemble.targets(rows), file).SerializeToString())
    return file


def own_predictor(name: str, threads: int) -> Callable[[Rows], Any] | None:
    if (file := CACHE / f"{name}.ubj").exists():
        import xgboost

        return partial(xgboost.Booster({"nthread": threads}, model_file=file).inplace_predict)
    if (file := CACHE / f"{name}.txt").exists():
        import lightgbm

        return partial(lightgbm.Booster(model_file=file).predict, num_threads=threads)
    return None
