"""Scores a Spark DataFrame with a model. docs/spark.md is the manual.

scored = opdock.spark.score(frame, "digits.onnx", inputs={"image": "pixels"})
"""

from ._score import score

__all__ = ["score"]
