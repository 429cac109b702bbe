"""Where runs stand after an epoch: enough to judge them, and to resume them bit for bit."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from mlp.nn.activations import Array
from mlp.nn.recipe import Method, Recipe

STATUSES = ("pruned", "stopped", "max_epochs", "diverged")
"""By code. A run that could still go on is `pruned` if nothing resumes it."""
RUNNING, STOPPED, MAX_EPOCHS, DIVERGED = range(4)
CURVES = ("train_loss", "val_loss", "val_error")
LOWEST_RATE = 1e-6


@dataclass
class Progress:
    """Arrays whose first axis is the run."""

    weights: Array
    best_weights: Array
    velocity: Array
    variance: Array
    rate: Array
    epoch: Array
    steps: Array
    clock: Array
    stale: Array
    best_score: Array
    best_epoch: Array
    status: Array
    curves: Array
    """(runs, epochs, 3): the `CURVES`, valid up to `epoch`."""

    @classmethod
    def start(cls, weights: Array, method: Method, recipes: Sequence[Recipe]) -> Self:
        runs = len(weights)
        counters = ("epoch", "steps", "clock", "stale", "best_epoch", "status")
        return cls(
            weights=weights,
            best_weights=weights.copy(),
            velocity=np.zeros_like(weights),
            variance=np.zeros_like(weights if method.solver == "adam" else weights[:, :0]),
            rate=np.array([recipe.learning_rate for recipe in recipes], float),
            best_score=np.full(runs, np.inf),
            curves=np.zeros((runs, 0, len(CURVES))),
            **{name: np.zeros(runs, np.int64) for name in counters},
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One stack from runs that stand at the same epoch."""
        names = [field.name for field in fields(cls)]
        return cls(**{n: np.concatenate([getattr(part, n) for part in parts]) for n in names})

    def take(self, runs: Array | list[int]) -> Self:
        """A copy of some runs, with their curves cut to the epochs trained."""
        arrays = {**vars(self), "curves": self.curves[:, : self.epoch.max()]}
        return type(self)(**{name: array[runs] for name, array in arrays.items()})


class Referee:
    """Applies early stopping, the learning-rate schedule and the test for divergence.

    A run has diverged when its loss is not finite, or if it ends without its score ever having
    come below `ceiling`.
    """

    def __init__(self, method: Method, recipes: Sequence[Recipe], ceiling: float) -> None:
        self._method, self._ceiling = method, ceiling
        self._rate, self._epochs, self._patience, self._tolerance, schedule = (
            np.array([getattr(recipe, name) for recipe in recipes])
            for name in ("learning_rate", "epochs", "patience", "tolerance", "schedule")
        )
        self._adaptive, self._inverse = schedule == "adaptive", schedule == "inverse_scaling"

    def record(self, progress: Progress, point: Array) -> None:
        """Close an epoch whose `CURVES` values are `point`, (runs, 3)."""
        epoch = int(progress.epoch[0])
        if epoch == progress.curves.shape[1]:
            progress.curves = np.pad(progress.curves, ((0, 0), (0, epoch + 64), (0, 0)))
        progress.curves[:, epoch] = np.where(np.isfinite(point), point, np.nan)
        progress.epoch += 1
        progress.clock += self._method.tick

        score = self._method.watch(point)
        gained = score < progress.best_score - self._tolerance
        progress.stale = np.where(gained, 0, progress.stale + 1)
        for run in np.flatnonzero(score < progress.best_score):
            progress.best_weights[run] = progress.weights[run]
            progress.best_score[run], progress.best_epoch[run] = score[run], epoch + 1

        stuck = progress.stale >= self._patience
        slowed = stuck & self._adaptive & (progress.rate > LOWEST_RATE)
        progress.rate[slowed] /= 5
        progress.stale[slowed] = 0
        decayed = self._rate / (int(progress.clock[0]) + 1) ** self._method.power
        progress.rate = np.where(self._inverse, decayed, progress.rate)

        self.end(progress, progress.epoch >= self._epochs, MAX_EPOCHS)
        self.end(progress, stuck & ~slowed, STOPPED)
        progress.status[~np.isfinite(score + point[:, 0])] = DIVERGED

    def end(self, progress: Progress, runs: Array, status: int) -> None:
        if runs.any():
            learnt = progress.best_score[runs] < self._ceiling
            progress.status[runs] = np.where(learnt, status, DIVERGED)
