"""Making a fold from raw rows, in memory or as files."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mlp import limits
from mlp.data.dataset import Part, Schema
from mlp.data.preprocessing import Preprocessor
from mlp.errors import MlpError
from mlp.files import write_json, writing
from mlp.grid import ALL_ROWS
from mlp.nn.activations import Array
from mlp.nn.task import Rows, Task
from mlp.search.folds import Fold, Shape


@dataclass(frozen=True)
class Scaling:
    """All that was fitted on a fold's training rows. Target values are standardized."""

    inputs: Preprocessor
    task: Task
    centre: list[float]

    def to_json(self) -> dict[str, Any]:
        return {
            "schema": self.inputs.schema.to_json(),
            "inputs": self.inputs.to_json(),
            "scale": self.task.scale,
            "centre": self.centre,
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        schema = Schema.from_json(values["schema"])
        task = Task(schema.target.kind, schema.target.size, tuple(values["scale"]))
        return cls(Preprocessor.from_json(schema, values["inputs"]), task, values["centre"])


def fold_numbers(folds: int | None) -> list[int]:
    """The folds that a sweep trains on, then the one that the final model trains on if apart."""
    return [*range(folds), ALL_ROWS] if folds else [0]


def make_fold(schema: Schema, part: Part, number: int, normalize: str) -> tuple[Scaling, Fold]:
    made: dict[str, Rows] = {}

    def keep(name: str, width: int, chunks: Iterator[Array], y: Array) -> None:
        x, start = np.empty((len(y), width), np.float32), 0
        for chunk in chunks:
            x[start : start + len(chunk)] = chunk
            start += len(chunk)
        made[name] = Rows(x, y)

    scaling, shape = _scale(schema, part, number, normalize, keep)
    return scaling, Fold(shape, made["training"], made.get("validation", made["training"]))


def write_fold(schema: Schema, part: Part, number: int, normalize: str, folder: Path) -> None:
    def keep(name: str, width: int, chunks: Iterator[Array], y: Array) -> None:
        with writing(folder / f"{name}.float32") as file:
            file.writelines(chunk.data for chunk in chunks)
        with writing(folder / f"{name}.npy") as file:
            np.save(file, y)

    scaling, shape = _scale(schema, part, number, normalize, keep)
    write_json(folder / "scaling.json", scaling.to_json())
    write_json(folder / "shape.json", asdict(shape))


def _scale(
    schema: Schema,
    part: Part,
    number: int,
    normalize: str,
    keep: Callable[[str, int, Iterator[Array], Array], None],
) -> tuple[Scaling, Shape]:
    validates = (part.fold == number) & (number != ALL_ROWS)
    answers = part.y[~validates]
    inputs = Preprocessor.fit(schema, normalize, part.frame, part.at[~validates], answers)
    if not inputs.n_inputs:
        raise MlpError("No input is left once split.time is set aside; add a column to learn from.")
    limits.require_memory(
        4 * len(part) * inputs.n_inputs,
        f"data.source, as {len(part):,} rows of {inputs.n_inputs:,} inputs,",
        "use a sample of its rows, or list columns with many categories under data.drop.",
    )
    y, centre, scale = part.y, np.empty(0), np.empty(0)
    if schema.target.kind == "values":
        centre, scale = answers.mean(0), np.where(answers.std(0) > 0, answers.std(0), 1)
        y = ((y - centre) / scale).astype(np.float32)
    task = Task(schema.target.kind, schema.target.size, tuple(scale.tolist()))
    content = hashlib.sha256(repr((task, inputs.n_inputs, int(validates.sum()))).encode())

    def hashed(chunks: Iterator[Array]) -> Iterator[Array]:
        for chunk in chunks:
            content.update(chunk.data)
            yield chunk

    for name, rows in (("training", ~validates), ("validation", validates)):
        if rows.any():
            content.update(y[rows].tobytes())
            chunks = hashed(inputs.transform(part.frame, part.at[rows]))
            keep(name, inputs.n_inputs, chunks, y[rows])
    shape = Shape(
        task, inputs.n_inputs, len(answers), int(validates.sum()), content.hexdigest()[:16]
    )
    return Scaling(inputs, task, centre.tolist()), shape
