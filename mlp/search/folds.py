"""A fold: the scaled rows that runs train and validate on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mlp.files import read_json
from mlp.nn.task import Rows, Task


@dataclass(frozen=True)
class Shape:
    """All that planning needs to know of a fold. `digest` covers its rows."""

    task: Task
    inputs: int
    training_rows: int
    validation_rows: int
    digest: str

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        task = Task(**{**values["task"], "scale": tuple(values["task"]["scale"])})
        return cls(**{**values, "task": task})


@dataclass(frozen=True)
class Fold:
    """With no validation part, `validation` is the training rows."""

    shape: Shape
    training: Rows
    validation: Rows


def read_shape(folder: Path) -> Shape:
    return Shape.from_json(read_json(folder / "shape.json"))


def read_fold(folder: Path) -> Fold:
    """The inputs are mapped into memory, so all jobs share one copy."""
    shape = read_shape(folder)

    def rows(part: str) -> Rows:
        x = np.memmap(folder / f"{part}.float32", np.float32, "r").view(np.ndarray)
        return Rows(x.reshape(-1, shape.inputs), np.load(folder / f"{part}.npy"))

    training = rows("training")
    return Fold(shape, training, rows("validation") if shape.validation_rows else training)
