"""What a study's stages have left in its workspace, read back for the later ones."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlp.data.dataset import Part
from mlp.files import read_json
from mlp.grid import Run, Setting, by_setting, swept_keys
from mlp.model.predictor import Model
from mlp.nn.activations import Array
from mlp.nn.task import Task
from mlp.provenance import file_name, host_name
from mlp.search.result import Result
from mlp.search.scaling import Scaling
from mlp.search.selection import Comparison
from mlp.search.store import RunStore
from mlp.workspace import Workspace


class Outcome:
    """Each attribute is read when first used, so a stage can use those that exist by then."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.study = workspace, workspace.study
        self.store = RunStore(workspace.runs)
        self._scalings: dict[int, Scaling] = {}

    @cached_property
    def data(self) -> dict[str, Any]:
        content: dict[str, Any] = read_json(self.workspace.folder / "data.json")
        return content

    @property
    def source_name(self) -> str:
        """The file's name or, of an address that does not end in one, the host."""
        source = self.study.data.source
        if "://" in source:
            return file_name(source) or host_name(source)
        return Path(source).name

    @cached_property
    def development(self) -> Part:
        return Part.load(self.workspace.part("development"))

    @cached_property
    def test(self) -> Part:
        """The test rows that are no copies of other rows."""
        return Part.load(self.workspace.part("test")).new()

    @property
    def task(self) -> Task:
        return self.workspace.shapes[0].task

    @cached_property
    def runs(self) -> dict[str, Run]:
        """Today's grid, by id."""
        return {run["id"]: Run.from_json(run) for run in self.workspace.notes("plan-0")["runs"]}

    @cached_property
    def settings(self) -> dict[Setting, list[Run]]:
        """In the order of the rows of `summary`."""
        return by_setting(self.runs.values())

    @cached_property
    def swept(self) -> list[str]:
        return swept_keys(list(self.settings))

    @cached_property
    def cuts(self) -> dict[str, float]:
        """For each run, the epoch at which the search cut it off."""
        return {
            run["id"]: until or math.inf
            for rung, until in enumerate(self.workspace.plan["rungs"])
            for run in self.workspace.notes(f"plan-{rung}")["runs"]
        }

    def result(self, run: Run) -> Result:
        return self.store.require(run.id, self.cuts[run.id])

    @cached_property
    def comparison(self) -> Comparison:
        runs = list(self.runs.values())
        return Comparison(runs, self.result, self.development, self.task, self.study.metric)

    @cached_property
    def chosen(self) -> Run:
        return self.runs[self.workspace.notes("select")["run_id"]]

    @cached_property
    def runs_table(self) -> pd.DataFrame:
        return read_csv(self.workspace.folder / "runs.csv")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return read_csv(self.workspace.folder / "summary.csv")

    @cached_property
    def selected(self) -> dict[str, Any]:
        content: dict[str, Any] = read_json(self.workspace.folder / "selected.json")
        return content

    @cached_property
    def test_outputs(self) -> Array:
        outputs: Array = np.load(self.workspace.work / "test_outputs.npy")
        return outputs

    def scaling(self, fold: int) -> Scaling:
        if fold not in self._scalings:
            content = read_json(self.workspace.fold(fold) / "scaling.json")
            self._scalings[fold] = Scaling.from_json(content)
        return self._scalings[fold]

    def model(self, result: Result) -> Model:
        return Model(result.run.setting, self.scaling(result.run.fold), result.weights)


def read_csv(path: object) -> pd.DataFrame:
    return pd.read_csv(
        path, dtype={"run_id": "str", "hidden": "str", "batch_size": "str", "patience": "Int64"}
    )
