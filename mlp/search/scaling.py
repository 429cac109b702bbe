"""What is fitted on a fold's training rows, and how it makes the engine's rows."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mlp.config import limits
from mlp.data.dataset import Part, Schema
from mlp.data.preprocessing import Preprocessor
from mlp.errors import MlpError
from mlp.nn.activations import Array
from mlp.nn.task import Rows, Sparse, Task
from mlp.results.provenance import code_digest, digest
from mlp.search.folds import Shape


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

    @classmethod
    def fit(cls, schema: Schema, normalize: str, part: Part, training: Array) -> Self:
        answers = part.y[training]
        inputs = Preprocessor.fit(schema, normalize, part.frame, part.at[training], answers)
        if not inputs.n_inputs:
            raise MlpError(
                "No input is left once split.time is set aside; add a column to learn from."
            )
        limits.require_memory(
            4 * len(part) * (inputs.n_dense + 3 * len(inputs.levels)),
            f"data.source, as {len(part):,} rows of {inputs.n_inputs:,} inputs,",
            "use a sample of its rows, or list some columns under data.drop.",
        )
        centre, scale = np.empty(0), np.empty(0)
        if schema.target.kind == "values":
            centre, scale = answers.mean(0), np.where(answers.std(0) > 0, answers.std(0), 1)
        task = Task(schema.target.kind, schema.target.size, tuple(scale.tolist()))
        return cls(inputs, task, centre.tolist())

    def shape(self, content: str, validates: Array) -> Shape:
        """`content` is a digest of the typed rows, of which these validate."""
        rows, code = (
            hashlib.sha256(validates.tobytes()).hexdigest(),
            code_digest("data/preprocessing.py"),
        )
        fold = digest(content, rows, self.inputs.to_json(), vars(self.task), self.centre, code)
        count = int(validates.sum())
        return Shape(self.task, self.inputs.n_inputs, len(validates) - count, count, fold)

    def rows(self, part: Part, chosen: Array) -> Rows:
        """Of a category, only the place of its 1 is kept; the engine spreads it out."""
        at, y, columns = part.at[chosen], part.y[chosen], len(self.inputs.levels)
        x, lit = (
            np.empty((len(at), self.inputs.n_dense), np.float32),
            np.empty((len(at), columns), np.int32),
        )
        start = 0
        for dense, places in self.inputs.encode(part.frame, at):
            x[start : start + len(dense)], lit[start : start + len(dense)] = dense, places
            start += len(dense)
        if self.task.kind == "values":
            y = ((y - self.centre) / self.task.scale).astype(np.float32)
        if not columns:
            return Rows(x, y)
        ones = (lit >= 0).astype(np.float32).ravel()
        return Rows(
            x, y, sparse=Sparse(columns * np.arange(len(at) + 1), lit.clip(0).ravel(), ones)
        )
