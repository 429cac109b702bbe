"""First-order updates. Each advances every run of a stack by one step, in place."""

from collections.abc import Sequence

import numpy as np

from mlp.nn.activations import Array
from mlp.nn.progress import Progress
from mlp.nn.recipe import Method, Recipe


class Momentum:
    """Classical momentum, the generalized delta rule.

        velocity <- momentum * velocity - rate * gradient
        weights  <- weights + velocity

    `step` is handed `gain() * gradient`, (runs, weights), and may overwrite it. Backpropagation
    is linear in the output delta, so the gain is applied there, to far fewer numbers.
    """

    def __init__(self, progress: Progress, method: Method, recipes: Sequence[Recipe]) -> None:
        self.progress, self.method = progress, method
        self.weights, self.velocity = progress.weights, progress.velocity
        self.momentum = np.array([[recipe.momentum] for recipe in recipes], self.weights.dtype)

    def gain(self) -> Array:
        return -self.progress.rate

    def step(self, descent: Array, count: int) -> None:
        """Take the `count`-th step, from 1."""
        self.velocity *= self.momentum
        self.velocity += descent
        self.weights += self.velocity


class Nesterov(Momentum):
    """The same velocity, but  weights <- weights + momentum * velocity - rate * gradient."""

    def step(self, descent: Array, count: int) -> None:
        self.velocity *= self.momentum
        self.velocity += descent
        self.weights += descent
        self.weights += np.multiply(self.velocity, self.momentum, descent)


class Adam(Momentum):
    """Adam (Kingma and Ba, 2015), with the bias correction folded into the rate.

    velocity <- b1 * velocity + (1 - b1) * gradient
    variance <- b2 * variance + (1 - b2) * gradient ** 2
    weights  <- weights - rate * correction * velocity / (sqrt(variance) + epsilon)
    """

    def gain(self) -> Array:
        return np.full_like(self.progress.rate, 1 - self.method.betas[0])

    def step(self, descent: Array, count: int) -> None:
        (first, second), variance = self.method.betas, self.progress.variance
        self.velocity *= first
        self.velocity += descent
        np.square(descent, descent)
        descent *= (1 - second) / (1 - first) ** 2
        variance *= second
        variance += descent
        np.sqrt(variance, descent)
        descent += self.method.epsilon
        np.divide(self.velocity, descent, descent)
        rate = self.progress.rate * ((1 - second**count) ** 0.5 / (1 - first**count))
        descent *= rate.astype(descent.dtype)[:, np.newaxis]
        self.weights -= descent


OPTIMIZERS = {"sgd": Momentum, "nesterov": Nesterov, "adam": Adam, "perceptron": Momentum}
