"""A fold: the scaled rows that runs train and validate on."""

from dataclasses import dataclass
from typing import Any, Self

from mlp.nn.task import Rows, Task


@dataclass(frozen=True)
class Shape:
    """All that planning needs to know of a fold. `digest` covers its rows and their scaling."""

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
