"""Second-order methods: SciPy's minimizers on our gradient."""

from collections.abc import Callable

import numpy as np

from mlp.nn.activations import Array
from mlp.nn.state import RUNNING
from mlp.nn.training import Trainer


class Objective:
    """The mean loss over all rows, with its L2 penalty, as a function of the weights."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._total = trainer, trainer.run.total_weight
        self._decay = trainer.run.recipe.l2 * trainer.network.penalized()
        self._last = np.empty(0), np.empty(0)

    def __call__(self, weights: Array) -> tuple[float, Array]:
        """The value and the gradient."""
        value, gradient = self._trainer.gradient(weights)
        shrink = self._decay * weights
        penalty = 0.5 * (shrink * weights).sum()
        return float(value + penalty) / self._total, (gradient + shrink) / self._total

    def curvature(self, weights: Array, direction: Array) -> Array:
        """The Hessian times `direction`, as a difference of gradients: no Hessian is stored."""
        if not np.array_equal(self._last[0], weights):
            self._last = weights.copy(), self(weights)[1]
        step = 1e-7 * (1 + np.linalg.norm(weights)) / max(np.linalg.norm(direction), 1e-30)
        product: Array = (self(weights + step * direction)[1] - self._last[1]) / step
        return product


def minimize(
    trainer: Trainer, method: str, on_epoch: Callable[[float], None], **options: float
) -> None:
    """Train until the run ends or the minimizer converges. An iteration counts as an epoch."""
    # Imported here: it costs more than a small sweep takes to train.
    from scipy import optimize

    def callback(intermediate_result: optimize.OptimizeResult) -> None:
        trainer.end_epoch(intermediate_result.x, intermediate_result.fun)
        on_epoch(trainer.now.epoch)
        if trainer.now.status != RUNNING:
            raise StopIteration

    objective, start = Objective(trainer), trainer.state().weights.astype(float)
    with np.errstate(all="ignore"):  # Overflow is an outcome here.
        optimize.minimize(
            objective,
            start,
            jac=True,
            hessp=objective.curvature if method == "trust-ncg" else None,
            method=method,
            callback=callback,
            options={"maxiter": trainer.run.recipe.epochs + 1, "gtol": 1e-6, **options},
        )
    if not trainer.now.epoch:
        trainer.end_epoch(start, objective(start)[0])
    trainer.stop()
