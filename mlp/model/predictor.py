"""A trained network with its preprocessing: raw rows in, predictions out. Stored without pickle."""

import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlp.config.grid import Setting
from mlp.data.dataset import Schema
from mlp.data.files.memory import from_arrays
from mlp.errors import MlpError
from mlp.model.intake import Intake
from mlp.model.migration import migrated
from mlp.nn.activations import Array
from mlp.results.provenance import FORMAT, file_digest, require_known_format
from mlp.results.writing import read_json, write_json, writing
from mlp.search.scaling import Scaling

WEIGHTS = ("weights.npy", "weights.new.npy")


@dataclass(frozen=True, repr=False)
class Model:
    setting: Setting
    scaling: Scaling
    weights: Array
    text_classes: bool = False
    """Whether classes were given as text, and so stay text even if they spell numbers."""

    def __repr__(self) -> str:
        return f"Model(hidden={self.setting.hidden}, target={self.schema.target.names})"

    @property
    def schema(self) -> Schema:
        return self.scaling.inputs.schema

    @property
    def classes(self) -> Array:
        """The classes in the order of `predict_proba`, as numbers if that keeps their spelling."""
        spelt = self.schema.target.classes
        converters = (int, float, {"True": True, "False": False}.__getitem__)
        for convert in () if self.text_classes else converters:
            with suppress(ValueError, KeyError):
                values: list[Any] = [convert(text) for text in spelt]
                if list(map(str, values)) == spelt:
                    return np.array(values)
        return np.array(spelt, object)

    def predict(
        self, rows: object, *, decimal: str | None = None, day_first: bool | None = None
    ) -> Array:
        """For each row of a DataFrame or an array, its class or its value in the target's units.

        With several targets the result has a column for each. `decimal` and `day_first` settle
        cells of text that can be read in two ways.
        """
        return self.decide(self.outputs(self._features(rows, decimal, day_first)))

    def predict_proba(
        self, rows: object, *, decimal: str | None = None, day_first: bool | None = None
    ) -> Array:
        """A column for each of `classes` or, with several yes/no targets, for each target."""
        if self.schema.target.kind == "values":
            raise MlpError("This model predicts values, which have no probabilities; use predict.")
        return self.outputs(self._features(rows, decimal, day_first))

    def _features(self, rows: object, decimal: str | None, day_first: bool | None) -> pd.DataFrame:
        intake = Intake(self.scaling.inputs, decimal, day_first)
        features = intake.features(from_arrays(rows))
        for note in intake.notes():
            warnings.warn(note, stacklevel=3)
        return features

    def prediction_table(self, features: pd.DataFrame) -> pd.DataFrame:
        """`prediction` and a `probability_CLASS` for each class; with several targets, a
        `prediction_NAME` for each."""
        target, outputs = self.schema.target, self.outputs(features)
        single = len(target.names) == 1
        names = ["prediction"] if single else [f"prediction_{name}" for name in target.names]
        table = pd.DataFrame(self.decide(outputs), columns=names)
        if target.kind == "values":
            return table
        shares = [f"probability_{name}" for name in (target.classes if single else target.names)]
        return pd.concat([table, pd.DataFrame(outputs, columns=shares)], axis=1)

    def outputs(self, features: pd.DataFrame, at: Array | None = None) -> Array:
        """(rows, classes or targets): probabilities, or values in the target's units.

        Computed in float64, so that a row's class does not depend on the rows beside it.
        """
        task, inputs = self.scaling.task, self.scaling.inputs
        network, loss = self.setting.network(task, inputs.n_inputs), self.setting.loss_entry
        chunks = inputs.transform(features, np.arange(len(features)) if at is None else at)
        weights = self.weights.astype(float)
        with np.errstate(all="ignore"):
            parts = [loss.predict(network.sums(weights, x), task) for x in chunks]
        outputs = np.concatenate([np.empty((0, task.size)), *parts])
        return outputs * task.scale + self.scaling.centre if task.kind == "values" else outputs

    def decide(self, outputs: Array) -> Array:
        kind = self.schema.target.kind
        if kind == "values":
            return outputs[:, 0] if outputs.shape[1] == 1 else outputs
        places = (
            outputs.argmax(1)
            if kind == "classes"
            else 2 * np.arange(outputs.shape[1]) + (outputs > 0.5)
        )
        decided: Array = self.classes[places]
        return decided

    def save(self, folder: str | os.PathLike[str]) -> None:
        """A kill at any moment leaves the old model or the new: the new weights wait under another
        name until model.json, which names them by their digest, has been replaced."""
        final, waiting = (Path(folder) / name for name in WEIGHTS)
        with suppress(OSError, ValueError):  # Finish a save that was killed before its last step.
            if file_digest(waiting) == read_json(Path(folder) / "model.json").get("weights"):
                waiting.replace(final)
        with writing(waiting) as file:
            np.save(file, self.weights)
        content = {"format": FORMAT, "setting": vars(self.setting), **self.scaling.to_json()}
        content |= {"text_classes": self.text_classes, "weights": file_digest(waiting)}
        write_json(Path(folder) / "model.json", content)
        waiting.replace(final)


def load(folder: str | os.PathLike[str]) -> Model:
    """The model in a study's results folder, or in a folder that `Model.save` wrote."""
    place = Path(folder)
    place = place / "model" if (place / "model").is_dir() else place
    try:
        content = read_json(place / "model.json")
        require_known_format(content["format"], place)
        files = [place / name for name in WEIGHTS if (place / name).exists()]
        # Format 1 has no digest.
        named = [file for file in files if content.get("weights") in (None, file_digest(file))]
        weights = np.load(named[0], allow_pickle=False)
        content = migrated(content)
        setting, scaling = Setting(**content["setting"]), Scaling.from_json(content)
        return Model(setting, scaling, weights, content["text_classes"])
    except MlpError:
        raise
    except (OSError, ValueError, LookupError, EOFError):
        raise MlpError(
            f"{folder} holds no whole model; name a study's results folder, such as "
            "results/NAME, after `mlp run` has finished. That also mends a damaged one."
        ) from None
