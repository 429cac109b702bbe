"""The select stage, and the model that it leads to. No test row comes here."""

from functools import cached_property

from mlp.config import grid
from mlp.config.grid import Run
from mlp.config.study import Study
from mlp.model.predictor import Model
from mlp.results.run_store import RunStore
from mlp.search import schedule
from mlp.search.result import Result
from mlp.search.selection import Choice, Comparison, choose
from mlp.stages.normalize import Folds
from mlp.stages.train import train_runs


class Search:
    """A study whose rungs have all been trained."""

    def __init__(self, study: Study, folds: Folds, store: RunStore) -> None:
        self.study, self.folds, self.store = study, folds, store

    @cached_property
    def cuts(self) -> dict[Run, float]:
        """For each run, in the grid's order, the epoch at which the search cut it off."""
        return {
            run: until
            for rung, until in enumerate(grid.rungs(self.study))
            for run in schedule.rung_runs(self.study, self.folds.shapes, self.store.require, rung)
        }

    def result(self, run: Run) -> Result:
        return self.store.require(run.id, self.cuts[run])

    @cached_property
    def comparison(self) -> Comparison:
        task, metric = self.folds.shapes[0].task, self.study.metric
        return Comparison(list(self.cuts), self.result, self.folds.part, task, metric)

    def select(self) -> Choice:
        return choose(self.comparison, self.study.select, bool(self.study.split.folds))

    def model(self, result: Result) -> Model:
        return Model(result.run.setting, self.folds.scalings[result.run.fold], result.weights)

    def final_model(self, chosen: Run, extra: RunStore, cores: int) -> Model:
        """The chosen run's network; with folds, its setting trained again on all rows."""
        if not self.study.split.folds:
            return self.model(self.result(chosen))
        epochs = (self.result(run).best_epoch for run in self.comparison.runs[chosen.setting])
        refitted = self.extra_model(schedule.refit(chosen, epochs, self.folds.shapes), extra, cores)
        return Model(chosen.setting, refitted.scaling, refitted.weights)

    def extra_model(self, run: Run, extra: RunStore, cores: int) -> Model:
        """Of a run that is no part of the sweep, and so is kept in the store `extra`."""
        train_runs([] if extra.get(run.id) else [run], self.folds, extra, cores)
        return self.model(schedule.require_sound(extra.require(run.id)))
