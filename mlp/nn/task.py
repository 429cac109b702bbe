"""What is to be learnt, and the rows to learn it from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mlp.nn.activations import Array


@dataclass(frozen=True)
class Rows:
    """Examples. `x` is (rows, inputs + 1): its last column is 1, the input of every bias.

    `y` is (rows,) class numbers or (rows, outputs). `weight` is each row's share in the loss.
    """

    x: Array
    y: Array
    weight: Array | None = None

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True)
class Task:
    """One of `size` classes, `size` yes/no labels at once, or `size` values.

    Values are trained scaled; `scale` brings each back to the user's units.
    """

    kind: Literal["classes", "labels", "values"]
    size: int
    scale: tuple[float, ...] = ()

    def row_errors(self, z: Array, y: Array) -> Array:
        """The error of outputs `z` (units, runs, rows) in each row: wrong, or squared."""
        if self.kind == "classes" and len(z) > 1:
            runs, rows = z.shape[1:]
            right = z.take(y * np.intp(runs * rows) + np.arange(runs * rows).reshape(runs, rows))
            # A tie for first place, or a NaN, is no answer.
            ahead = (z >= right).view(np.uint8)
            return np.asarray(np.add.reduce(ahead, 0, np.min_scalar_type(len(z))) != 1)
        truth = y.T.reshape(len(z), 1, len(y)).astype(z.dtype)
        if self.kind == "values":
            scale = np.reshape(self.scale or np.ones(len(z)), (-1, 1, 1))
            return np.asarray(np.square((z - truth).astype(float) * scale).mean(0))
        return np.asarray(((z > 0) != (truth > 0)).astype(float).mean(0))

    def error(self, mean: Array) -> Array:
        """The misclassified fraction or the RMSE, from the mean of `row_errors`."""
        return np.sqrt(mean) if self.kind == "values" else mean


def row_errors(task: Task, outputs: Array, y: Array) -> Array:
    """For `Model.outputs`, whether each row is wrong, or its squared error."""
    if task.kind == "classes":
        return np.asarray(outputs.argmax(1) != y, float)
    cells = np.square(outputs - y) if task.kind == "values" else (outputs > 0.5) != y
    return np.asarray(cells.mean(1))
