"""`mlp.sweep`: the workflow's checks, engine and selection on arrays in memory."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from mlp import grid, limits
from mlp.config.loading import parse_study
from mlp.config.study import Split, Study, Sweep
from mlp.data.dataset import Dataset
from mlp.data.files.memory import from_arrays
from mlp.data.preparation import prepare
from mlp.errors import MlpError, suggestion
from mlp.grid import Run
from mlp.model.evaluation import score
from mlp.model.predictor import Model
from mlp.search import schedule
from mlp.search.folds import Fold
from mlp.search.result import Result
from mlp.search.runner import train_all
from mlp.search.scaling import fold_numbers, make_fold
from mlp.search.selection import Comparison, choose

SECTIONS: dict[str, str | None] = {
    **dict.fromkeys(
        (
            "task",
            "drop",
            "keep",
            "categorical",
            "dates",
            "missing",
            "normalize",
            "decimal",
            "day_first",
        ),
        "data",
    ),
    **dict.fromkeys(Split.model_fields, "split"),
    **dict.fromkeys(Sweep.model_fields, "sweep"),
    **dict.fromkeys(("search", "select", "metric")),
}


@dataclass(frozen=True, repr=False)
class SweepResult:
    runs: pd.DataFrame
    """As runs.csv."""
    summary: pd.DataFrame
    """As summary.csv."""
    model: Model
    _dataset: Dataset

    @property
    def data(self) -> dict[str, Any]:
        """As data.json: the columns used and dropped, and the findings."""
        return self._dataset.describe()

    @cached_property
    def test_error(self) -> float | None:
        """The model's error on the test rows, which are not opened until this is asked for."""
        test = self._dataset.test.new()
        return score(self.model, test) if len(test) else None

    def __repr__(self) -> str:
        return f"SweepResult({len(self.runs)} runs, {self.model!r})"


def sweep(X: object, y: object, *, cores: int | None = None, **keys: Any) -> SweepResult:
    """Train a sweep on all cores and choose a setting, as the workflow does, writing nothing.

    `X` is an array or a DataFrame of raw rows. `keys` are a study's, without their sections:
    `hidden=[8, "64x32"]`, `momentum=[0, 0.9]`, `folds=5`, `normalize="standard"`.
    """
    study, cores = _study(keys), cores or limits.cores()
    dataset = prepare([from_arrays(X, y)], study.data, study.split)
    dataset.require_settled()
    made = {
        number: make_fold(dataset.schema, dataset.development, number, study.data.normalize)
        for number in fold_numbers(dataset.folds)
    }
    folds = {number: fold for number, (_, fold) in made.items()}
    shapes = {number: fold.shape for number, fold in folds.items()}
    task = shapes[0].task
    runs = alive = schedule.all_runs(grid.settings(study, task), study.sweep.seeds, shapes)
    results: dict[str, Result] = {}
    comparison = Comparison(
        runs, lambda run: results[run.id], dataset.development, task, study.metric
    )
    for until in grid.rungs(study):
        results |= _train(alive, folds, results, until, cores)
        if until < math.inf:
            alive = schedule.survivors(results[run.id] for run in alive)
    choice = choose(comparison, study.select, bool(dataset.folds))
    final = results[choice.run.id]
    if dataset.folds:
        epochs = (results[run.id].best_epoch for run in comparison.runs[choice.run.setting])
        (final,) = train_all([schedule.refit(choice.run, epochs, shapes)], folds, cores)
        schedule.require_sound(final)
    text = isinstance(np.asarray(y).flat[0], str)
    model = Model(choice.run.setting, made[final.run.fold][0], final.weights, text)
    return SweepResult(choice.runs, choice.summary, model, dataset)


def _study(keys: dict[str, Any]) -> Study:
    study: dict[str, Any] = {"data": {"source": "X"}}
    for key, value in keys.items():
        if key not in SECTIONS:
            raise MlpError(f"mlp.sweep takes no {key!r}; {suggestion(key, [*SECTIONS, 'cores'])}")
        section = SECTIONS[key]
        # As in scikit-learn, a tuple of sizes is one topology.
        value = [value] if key == "hidden" and isinstance(value, tuple) else value
        (study.setdefault(section, {}) if section else study)[key] = value
    return parse_study(study)


def _train(
    runs: list[Run], folds: dict[int, Fold], earlier: dict[str, Result], until: float, cores: int
) -> dict[str, Result]:
    going = [run for run in runs if run.id not in earlier or not earlier[run.id].ended]
    states = {key: result.state for key, result in earlier.items()}
    layout = "Training {desc} runs {bar:20} {percentage:.0f}%, {remaining} left"
    with tqdm(
        desc=f"{len(going):,}", total=1, bar_format=layout, delay=1, leave=False, smoothing=0.1
    ) as bar:
        results = train_all(
            going,
            folds,
            cores,
            until,
            resume=lambda run: states.get(run.id),
            progress=lambda share: bar.update(min(share, 1) - bar.n),
        )
        return {result.run.id: result for result in results}
