"""Training a stack of a study's runs on the engine, and what each run leaves behind."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby

import numpy as np
from threadpoolctl import ThreadpoolController

from mlp.grid import Run, Setting
from mlp.nn.activations import Array
from mlp.nn.losses import LOSSES, Loss
from mlp.nn.network import Network
from mlp.nn.products import SMALL_KERNELS
from mlp.nn.progress import RUNNING, STATUSES, Progress
from mlp.nn.recipe import Method, Recipe
from mlp.nn.scoring import Scorer, layer_health
from mlp.nn.task import Task
from mlp.nn.training import arithmetic, train
from mlp.search.folds import Fold


def _nothing() -> Array:
    return np.empty(0)


@dataclass(frozen=True)
class Result:
    """A run as it stands. Its scores are those of its best epoch; a checkpoint has none."""

    run: Run
    progress: Progress
    train_error: float = math.nan
    row_losses: Array = field(default_factory=_nothing)
    row_errors: Array = field(default_factory=_nothing)
    """Both for each validation row."""
    health: Array = field(default_factory=_nothing)
    """(2, layers, 2): `layer_health` at the start and at the best epoch."""

    @property
    def status(self) -> str:
        return STATUSES[int(self.progress.status[0])]

    @property
    def ended(self) -> bool:
        return bool(self.progress.status[0] != RUNNING)

    @property
    def epochs(self) -> int:
        return int(self.progress.epoch[0])

    @property
    def best_epoch(self) -> int:
        return int(self.progress.best_epoch[0])

    @property
    def weights(self) -> Array:
        best: Array = self.progress.best_weights[0]
        return best

    @property
    def curves(self) -> Array:
        curves: Array = self.progress.curves[0]
        return curves

    @property
    def val_loss(self) -> float:
        return float(self.curves[self.best_epoch - 1, 1]) if self.best_epoch else math.nan

    @property
    def val_error(self) -> float:
        return float(self.curves[self.best_epoch - 1, 2]) if self.best_epoch else math.nan


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def build(setting: Setting, task: Task, inputs: int) -> tuple[Network, Loss]:
    loss = LOSSES[setting.loss, setting.output](task)
    return Network((inputs, *setting.layers, loss.units), setting.activation or "linear"), loss


def stack_key(run: Run) -> tuple[object, ...]:
    """Runs can train together if this is the same for them."""
    shared = ("hidden", "activation", "solver", "loss", "output", "batch_size", "class_weight")
    return (run.fold, *(getattr(run.setting, key) for key in shared))


def initial_weights(network: Network, runs: Sequence[Run]) -> Array:
    drawn = {
        (init, seed): network.initial_weights(init, np.random.default_rng([seed, 0, 1]))
        for init, seed in {(run.setting.init, run.seed) for run in runs}
    }
    return np.array([drawn[run.setting.init, run.seed] for run in runs], np.float32)


def train_stack(
    runs: Sequence[Run],
    fold: Fold,
    until: float = math.inf,
    resume: Mapping[str, Progress] | None = None,
    pause_after: float = math.inf,
    on_epoch: Callable[[Progress], None] | None = None,
) -> Iterator[Result]:
    """Train runs of one `stack_key` until they end or reach epoch `until`.

    A run whose id is in `resume` goes on from there. Checkpoints come every `pause_after` seconds.
    """
    setting, resume = runs[0].setting, resume or {}
    network, loss = build(setting, fold.shape.task, fold.shape.inputs)
    network = replace(network, tiled=_blas().select(architecture=list(SMALL_KERNELS)).info() != [])
    size = setting.batch_size if isinstance(setting.batch_size, int) else len(fold.training)
    method = Method(network, loss, setting.solver, size)
    if setting.class_weight == "balanced":
        counts = np.bincount(fold.training.y, minlength=loss.task.size)
        shares = (counts.sum() / np.count_nonzero(counts) / counts.clip(1)).astype(np.float32)
        parts = (replace(rows, weight=shares[rows.y]) for rows in (fold.training, fold.validation))
        fold = Fold(fold.shape, *parts)

    def epoch(run: Run) -> int:
        return int(resume[run.id].epoch[0]) if run.id in resume else 0

    # Threads could change the order of a product's sums, and the other cores have their own work.
    with _blas().limit(limits=1):
        for start, same in groupby(sorted(runs, key=lambda run: (epoch(run), run.seed)), epoch):
            stack = list(same)
            recipes = [_recipe(run) for run in stack]
            if start:
                progress = Progress.join([resume[run.id] for run in stack])
            else:
                progress = Progress.start(initial_weights(network, stack), method, recipes)
            for positions, left in train(
                method,
                recipes,
                progress,
                fold.training,
                fold.validation,
                until=until,
                pause_after=pause_after,
                on_epoch=on_epoch,
            ):
                done = (left.status != RUNNING) | (left.epoch >= until)
                for index in np.flatnonzero(~done).tolist():
                    yield Result(stack[positions[index]], left.take([index]))
                if done.any():
                    yield from _scored(
                        [stack[at] for at in positions[done]], left.take(done), method, fold
                    )


def train_all(
    runs: Sequence[Run],
    fold: Fold,
    until: float = math.inf,
    resume: Mapping[str, Progress] | None = None,
) -> list[Result]:
    """`train_stack` as one call, which another process can make."""
    return list(train_stack(runs, fold, until, resume))


def _recipe(run: Run) -> Recipe:
    keys = ("learning_rate", "momentum", "l2", "epochs", "patience", "tolerance", "schedule")
    given = {key: value for key in keys if (value := getattr(run.setting, key)) is not None}
    return Recipe(seed=run.seed, **given)


def _scored(runs: list[Run], progress: Progress, method: Method, fold: Fold) -> Iterator[Result]:
    network, loss, best = method.network, method.loss, progress.best_weights
    with arithmetic():
        train_errors = Scorer(network, loss, best, fold.training.x).scores(fold.training)[1]
        chunks = Scorer(network, loss, best, fold.validation.x).row_scores(fold.validation)
        losses, errors = (np.hstack(parts) for parts in zip(*chunks, strict=True))
        health = [
            layer_health(network, loss, weights, fold.training)
            for weights in (initial_weights(network, runs), best)
        ]
    for index, run in enumerate(runs):
        own = progress.take([index])
        if own.status[0] != RUNNING:
            own.weights = own.velocity = own.variance = np.empty((1, 0), np.float32)
        yield Result(
            run,
            own,
            float(train_errors[index]) if own.best_epoch[0] else math.nan,
            losses[index],
            errors[index],
            np.array([stage[index] for stage in health]),
        )


def replay(run: Run, fold: Fold, epochs: Sequence[int]) -> list[Array]:
    """The run's weights after each of `epochs`, in rising order, by training it again."""
    network, _ = build(run.setting, fold.shape.task, fold.shape.inputs)
    seen = [initial_weights(network, [run])[0]] if 0 in epochs else []

    def keep(progress: Progress) -> None:
        if progress.epoch[0] in epochs:
            seen.append(progress.weights[0].copy())

    if max(epochs):
        short = replace(run, setting=replace(run.setting, epochs=max(epochs)))
        list(train_stack([short], fold, on_epoch=keep))
    return seen
