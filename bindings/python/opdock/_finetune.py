"""Trains some of a model's weights. docs/gradients.md gives the rules."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._arguments import PathName, checked_count, checked_name, name_list, path_text
from ._model import Model
from ._properties import to_property
from ._runtime import as_model
from ._tensors import from_tensors, named_items


@dataclass(frozen=True)
class ValidationScore:
    loss: float
    accuracy: float | None
    """`correct / total` if the labels are class indices."""
    correct: int
    total: int


@dataclass(frozen=True)
class TrainingProgress:
    """The state after a step. Epochs and batches count from 1."""

    epoch: int
    batch: int
    batch_count: int
    loss: float
    """The mean of this epoch's batches so far."""
    validation: ValidationScore | None
    """Set at the end of an epoch, if there are held-out examples."""

    @property
    def ends_epoch(self) -> bool:
        return self.batch == self.batch_count


@dataclass(frozen=True)
class FinetuneResult:
    model: Model
    """The model with the new weights."""
    weights: dict[str, Any]
    """What `output` holds: the trained weights, and the others that training resumed from."""
    trained: list[str]
    left_out: dict[str, list[str]]
    """The names that only wildcards matched and that were not trained, by the reason."""
    batch_size: int
    before: ValidationScore | None
    epochs: list[TrainingProgress]
    """The progress at the end of each finished epoch."""
    saved_steps: int | None
    """The number of steps behind the weights in `output`, if there is one."""


def finetune(
    model: Model | PathName,
    data: Mapping[str, Any] | PathName,
    *,
    loss: str,
    train: str | Iterable[str],
    freeze: str | Iterable[str] = (),
    loss_properties: Mapping[str, Any] | None = None,
    of: str | None = None,
    labels: str | None = None,
    inputs: Mapping[str, Any] | None = None,
    validation: Mapping[str, Any] | PathName | None = None,
    optimizer: str = "adam",
    learning_rate: float = 1e-3,
    momentum: float = 0,
    weight_decay: float = 0,
    epochs: int = 1,
    batch_size: int | None = None,
    shuffle: bool = True,
    seed: int = 0,
    weights: PathName | None = None,
    output: PathName | None = None,
    checkpoint_every: int | None = None,
    timeout: float | None = None,
    progress: Callable[[TrainingProgress], object] | None = None,
    **load_arguments: Any,
) -> FinetuneResult:
    """Does what `opdock finetune` does, with its options as keywords. `model` is left unchanged.

    `data` and `validation` are .npz files or dicts of arrays. `progress` is called after each step,
    and ends the training there by returning False. After any exception, Ctrl-C included, `output`
    holds the last weights that gave a finite loss. Other arguments are those of `load`.
    """
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not {type(progress).__name__}")
    model = as_model(model, load_arguments)
    properties = named_items(loss_properties or {}, "loss_properties")
    fields = {
        "data": _dataset(model, data, "data"),
        "loss": checked_name(loss),
        "train": name_list(train),
        "freeze": name_list(freeze),
        "loss_properties": {
            name: to_property(value) for name, value in properties.items() if value is not None
        },
        "of": None if of is None else checked_name(of),
        "labels": None if labels is None else checked_name(labels),
        "inputs": model._feeds(inputs or {}),
        "validation": None if validation is None else _dataset(model, validation, "validation"),
        "optimizer": checked_name(optimizer),
        "learning_rate": float(learning_rate),
        "momentum": float(momentum),
        "weight_decay": float(weight_decay),
        "epochs": checked_count("epochs", epochs),
        "batch_size": checked_count("batch_size", batch_size or 0),
        "shuffle": bool(shuffle),
        "seed": checked_count("seed", seed),
        "weights": None if weights is None else path_text(weights),
        "output": None if output is None else path_text(output),
        "checkpoint_every": checked_count("checkpoint_every", checkpoint_every or 0),
        "timeout": None if timeout is None else float(timeout),
    }
    training = _native.Training(model._native, fields)
    for text in training.warnings():
        warnings.warn(text, RuntimeWarning, stacklevel=2)
    try:
        while not training.is_done():
            state = training.step()
            answer = None if progress is None else progress(_progress(state))
            if answer is False or answer is np.False_:
                break
        result = training.finish()
    except BaseException:
        training.save()
        raise
    result["weights"] = from_tensors(result["weights"])
    result["before"] = _score(result["before"])
    result["epochs"] = [_progress(state) for state in result["epochs"]]
    return FinetuneResult(model=model.with_weights(result["weights"]), **result)


def _dataset(
    model: Model, data: Mapping[str, Any] | PathName, what: str
) -> str | dict[str, _native.Tensor]:
    if isinstance(data, str | os.PathLike):
        return path_text(data)
    return model._feeds(named_items(data, what))


def _score(fields: tuple[Any, ...] | None) -> ValidationScore | None:
    return None if fields is None else ValidationScore(*fields)


def _progress(fields: tuple[Any, ...]) -> TrainingProgress:
    epoch, batch, batch_count, loss, validation = fields
    return TrainingProgress(epoch, batch, batch_count, loss, _score(validation))
