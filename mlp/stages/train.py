"""The train stage: a rung of the search at a time. A grid has one rung."""

import math
from collections.abc import Callable
from functools import partial

from mlp.config import grid
from mlp.config.grid import Run
from mlp.config.study import Study
from mlp.results.run_store import RunStore
from mlp.search import schedule
from mlp.search.cost import epoch_seconds
from mlp.stages.normalize import Folds

Progress = Callable[[int, float], None]
"""Is told the number of runs that are being trained, and the share of the work that is done."""


def train_rung(
    study: Study,
    folds: Folds,
    store: RunStore,
    rung: int,
    cores: int,
    share: slice = slice(None),
    afresh: bool = False,
    progress: Progress | None = None,
) -> list[Run]:
    """Train this `share` of a rung's runs, and return them. Those in the store are passed over,
    unless the rung is to be trained `afresh`."""
    ends = [0, *grid.rungs(study)]
    since, until = ends[rung], ends[rung + 1]
    runs = schedule.rung_runs(study, folds.shapes, store.require, rung)
    runs = sorted(runs, key=lambda run: -epoch_seconds(run.setting, folds.shapes[run.fold]))[share]
    needed = [run for run in runs if not store.get(run.id, since if afresh else until)]
    train_runs(needed, folds, store, cores, until, since, progress)
    return runs


def train_runs(
    runs: list[Run],
    folds: Folds,
    store: RunStore,
    cores: int,
    until: float = math.inf,
    since: float = 0,
    progress: Progress | None = None,
) -> None:
    """Each run goes on from its checkpoint, or from its pause at epoch `since`."""
    if not runs:
        return
    from mlp.search.runner import train_all  # Loading the engine takes a moment.

    resume = partial(store.resume, since=since, until=until)
    report = partial(progress, len(runs)) if progress else None
    for result in train_all(
        runs, folds.shapes, folds.fold, cores, until, resume, store.checkpoint, report
    ):
        store.put(result)
