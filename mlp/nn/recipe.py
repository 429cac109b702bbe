"""How to train: what the runs of a stack share, and what each has of its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlp.nn.activations import Array
from mlp.nn.losses import Loss
from mlp.nn.network import Network


def seeded_order(seed: int, epoch: int, rows: int) -> Array:
    """The order of the rows in an epoch. It needs no state, so a run can resume anywhere."""
    return np.random.default_rng([seed, epoch]).permutation(rows)


def validation_loss(point: Array) -> Array:
    return point[:, 1]


@dataclass(frozen=True)
class Method:
    """What the runs of a stack have in common. The defaults are a study's."""

    network: Network
    loss: Loss
    solver: str
    batch_size: int
    order: Callable[[int, int, int], Array] = seeded_order
    watch: Callable[[Array], Array] = validation_loss
    """The score to minimize, from (runs, 3) training loss, validation loss and error."""
    batch_mean: bool = False
    """Divide a step by its batch's total weight. Otherwise by `batch_size`, so that the few
    rows left over at the end of an epoch do not count for a whole batch."""
    tick: int = 1
    power: float = 0.5
    """Inverse scaling divides the rate by (1 + epochs * tick) ** power."""
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8
    minimizer_options: dict[str, float] | None = None


@dataclass(frozen=True)
class Recipe:
    """What may differ between the runs of a stack."""

    seed: int = 0
    learning_rate: float = 0.0
    momentum: float = 0.0
    l2: float = 0.0
    epochs: int = 1
    patience: float = math.inf
    tolerance: float = 0.0
    schedule: str = "constant"
