"""The training loop. A single run is a stack of one."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from mlp.nn.activations import Array
from mlp.nn.minimizers import MINIMIZERS, minimize
from mlp.nn.progress import RUNNING, STOPPED, Progress, Referee
from mlp.nn.recipe import Method, Recipe
from mlp.nn.scoring import Scorer, constant_loss
from mlp.nn.stack import Stack
from mlp.nn.task import Rows

DIVERGED_FACTOR = 10


@contextmanager
def arithmetic() -> Iterator[None]:
    """Overflow is an outcome here, not a warning. And NumPy's copying of short broadcast rows
    into long buffers costs more than it saves at these sizes."""
    with np.errstate(all="ignore"):
        np.setbufsize(16)
        yield


def train(
    method: Method,
    recipes: Sequence[Recipe],
    progress: Progress,
    training: Rows,
    validation: Rows | None,
    *,
    until: float = math.inf,
    pause_after: float = math.inf,
    on_epoch: Callable[[Progress], None] | None = None,
) -> Iterator[tuple[Array, Progress]]:
    """Train runs that stand at the same epoch; yield (their positions, their progress) as they end.

    Runs that are still going at epoch `until` are yielded as they stand. So are all running ones
    every `pause_after` seconds, for the caller to save; those then carry on.
    """
    ceiling = math.inf
    if validation is not None:
        ceiling = DIVERGED_FACTOR * max(constant_loss(method.loss, training, validation), 1e-6)

    def closer(progress: Progress, referee: Referee) -> Callable[[Array], None]:
        if validation is not None:
            scorer = Scorer(method.network, method.loss, progress.weights, validation.x)

        def end_epoch(training_loss: Array) -> None:
            point = np.full((len(training_loss), 3), np.nan)
            point[:, 0] = training_loss
            if validation is not None:
                point[:, 1], point[:, 2] = scorer.scores(validation)
            referee.record(progress, point)
            if on_epoch:
                on_epoch(progress)

        return end_epoch

    if method.solver in MINIMIZERS:
        for index, recipe in enumerate(recipes):
            run, referee = progress.take([index]), Referee(method, [recipe], ceiling)
            with arithmetic():
                minimize(method, recipe, run, training, closer(run, referee))
            referee.end(run, run.status == RUNNING, STOPPED)
            yield np.array([index]), run.take([0])
        return

    positions, saved = np.arange(len(recipes)), time.monotonic()
    while len(positions):
        staying = [recipes[position] for position in positions.tolist()]
        stack = Stack(method, staying, progress, training)
        end_epoch = closer(progress, Referee(method, staying, ceiling))
        due = False
        with arithmetic():
            while not (due or progress.status.any() or progress.epoch[0] >= until):
                end_epoch(stack.epoch())
                due = time.monotonic() - saved > pause_after
        leaving = (progress.status != RUNNING) | (progress.epoch >= until)
        yield positions[leaving | due], progress.take(leaving | due)
        saved = time.monotonic() if due else saved
        positions, progress = positions[~leaving], progress.take(~leaving)
