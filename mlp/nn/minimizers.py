"""Second-order methods: SciPy's minimizers on our gradient, a run at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlp.nn.activations import Array
from mlp.nn.progress import Progress
from mlp.nn.recipe import Method, Recipe
from mlp.nn.scoring import Scorer
from mlp.nn.task import Rows

MINIMIZERS = {"lbfgs": "L-BFGS-B", "cg": "CG", "newton": "trust-ncg"}
CHUNK_ROWS = 1024


class Objective:
    """The mean loss over all rows, with its L2 penalty, as a function of one run's weights."""

    def __init__(self, method: Method, l2: float, rows: Rows, dtype: np.dtype[Any]) -> None:
        self._weights = np.empty((1, method.network.n_weights), dtype)
        self._scorer = Scorer(method.network, method.loss, self._weights, rows.x, CHUNK_ROWS)
        self._rows, self._decay = rows, l2 * method.network.penalized()
        self._total = float(len(rows) if rows.weight is None else rows.weight.sum())
        self._last = np.empty(0), np.empty(0)

    def __call__(self, weights: Array) -> tuple[float, Array]:
        """The value and the gradient."""
        self._weights[0] = weights
        value, gradient = self._scorer.gradient(self._rows)
        shrink = self._decay * weights
        penalty = 0.5 * (shrink * weights).sum()
        return float(value[0] + penalty) / self._total, (gradient[0] + shrink) / self._total

    def curvature(self, weights: Array, direction: Array) -> Array:
        """The Hessian times `direction`, as a difference of gradients: no Hessian is stored."""
        if not np.array_equal(self._last[0], weights):
            self._last = weights.copy(), self(weights)[1]
        step = 1e-7 * (1 + np.linalg.norm(weights)) / max(np.linalg.norm(direction), 1e-30)
        product: Array = (self(weights + step * direction)[1] - self._last[1]) / step
        return product


def minimize(
    method: Method,
    recipe: Recipe,
    progress: Progress,
    rows: Rows,
    end_epoch: Callable[[Array], None],
) -> None:
    """Move one run until it ends or the minimizer converges. An iteration counts as an epoch."""
    # Imported here: it costs more than a small stack takes to train.
    from scipy import optimize

    newton = method.solver == "newton"
    # A difference of gradients needs float64.
    objective = Objective(method, recipe.l2, rows, np.dtype(float) if newton else rows.x.dtype)

    def callback(intermediate_result: optimize.OptimizeResult) -> None:
        progress.weights[0] = intermediate_result.x
        end_epoch(np.array([intermediate_result.fun]))
        if progress.status[0]:
            raise StopIteration

    start = progress.weights[0].astype(float)
    optimize.minimize(
        objective,
        start,
        jac=True,
        hessp=objective.curvature if newton else None,
        method=MINIMIZERS[method.solver],
        callback=callback,
        options={"maxiter": recipe.epochs + 1, "gtol": 1e-6, **(method.minimizer_options or {})},
    )
    if not progress.epoch[0]:
        end_epoch(np.array([objective(start)[0]]))
