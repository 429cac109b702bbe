"""Losses. Each owns its output function, its targets and its output delta.

All arrays have the unit as their first axis. `squash` turns the last layer's sums into
whatever `delta`, `value` and `predict` can best share; they all take its result.
"""

from abc import ABC, abstractmethod

import numpy as np

from mlp.nn.activations import Array, sigmoid, softplus
from mlp.nn.task import Task


class Loss(ABC):
    """A loss on a task. `off` and `on` are the targets for "not this class" and "this class"."""

    off, on = 0.0, 1.0

    def __init__(self, task: Task) -> None:
        self.task = task
        self.units = task.size

    def targets(self, y: Array, dtype: np.dtype[np.floating]) -> Array:
        """(units, ...) targets for class numbers (...) or for values (..., units)."""
        if self.task.kind == "classes":
            # A single unit stands for the second of two classes.
            classes = np.arange(self.task.size, dtype=y.dtype)[-self.units :]
            targets: Array = np.equal.outer(classes, y).astype(dtype)
        else:
            targets = np.ascontiguousarray(np.moveaxis(y, -1, 0), dtype)
        if self.task.kind == "values" or (self.off, self.on) == (0, 1):
            return targets
        return targets * (self.on - self.off) + self.off

    def squash(self, z: Array) -> None:
        """In place. Most losses work on the sums as they are."""
        return

    def output(self, a: Array) -> Array:
        """What the output units give."""
        return a

    def delta(self, a: Array, t: Array, out: Array) -> None:
        """The derivative of `value` by the last layer's sums."""
        np.subtract(self.output(a), t, out)

    @abstractmethod
    def value(self, a: Array, t: Array) -> Array:
        """The loss of each row."""

    def constant(self, mean: Array) -> Array:
        """The sums of a network that always gives the `mean` target."""
        return mean

    def predict(self, a: Array) -> Array:
        """Values, a probability per label, or a probability per class that sums to 1."""
        y = self.output(a)
        if self.task.kind == "values":
            return y
        if self.task.kind == "labels":
            return y.clip(0, 1)
        if self.units < self.task.size:
            return np.concatenate([1 - y, y])
        y = y.clip(np.finfo(y.dtype).tiny)
        shares: Array = y / y.sum(0)
        return shares


def _softmax(z: Array) -> None:
    z -= np.maximum.reduce(z)
    np.exp(z, z)
    z /= np.add.reduce(z)


def _sigmoid(z: Array) -> Array:
    y = z.copy()
    sigmoid(y)
    return y


def _logit(p: Array) -> Array:
    p = p.clip(1e-6, 1 - 1e-6)
    odds: Array = np.log(p / (1 - p))
    return odds


class Softmax(Loss):
    """Cross-entropy of a softmax: -log p[class], with delta p - t."""

    def squash(self, z: Array) -> None:
        _softmax(z)

    def value(self, a: Array, t: Array) -> Array:
        # The floor keeps a confident mistake finite where its probability rounds to 0.
        loss: Array = -np.log(np.add.reduce(self.output(a) * t) + np.finfo(a.dtype).tiny)
        return loss

    def constant(self, mean: Array) -> Array:
        sums: Array = np.log(mean.clip(1e-6))
        return sums


class TanhSoftmax(Softmax):
    """The same after a tanh, whose bounded outputs keep the loss well above 0."""

    def squash(self, z: Array) -> None:
        np.tanh(z, z)

    def output(self, a: Array) -> Array:
        p = a.copy()
        _softmax(p)
        return p

    def delta(self, a: Array, t: Array, out: Array) -> None:
        super().delta(a, t, out)
        out *= 1 - a * a


class Logistic(Loss):
    """Cross-entropy of independent sigmoids: softplus(z) - t z. Two classes share one unit."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        if task.kind == "classes" and task.size == 2:
            self.units = 1

    def output(self, a: Array) -> Array:
        return _sigmoid(a)

    def value(self, a: Array, t: Array) -> Array:
        loss = a.copy()
        softplus(loss)
        total: Array = np.add.reduce(loss - t * a)
        return total

    def constant(self, mean: Array) -> Array:
        return _logit(mean)


class Squared(Loss):
    """Half the squared error of linear outputs, summed over them."""

    def value(self, a: Array, t: Array) -> Array:
        total: Array = 0.5 * np.add.reduce(np.square(a - t))
        return total


class DeltaRule(Squared):
    """Half the squared error of sigmoid outputs, with delta (y - t) y (1 - y).

    Targets of 0.05 and 0.95 can be reached without saturating the sigmoid.
    """

    off, on = 0.05, 0.95

    def squash(self, z: Array) -> None:
        sigmoid(z)

    def delta(self, a: Array, t: Array, out: Array) -> None:
        super().delta(a, t, out)
        out *= a * (1 - a)

    def constant(self, mean: Array) -> Array:
        return _logit(mean)


class Perceptron(Loss):
    """Step units, one against all. The delta y - t makes plain descent the perceptron rule.

    The step has no slope, so the value only counts the units that are wrong.
    """

    def output(self, a: Array) -> Array:
        return (a >= 0).astype(a.dtype)

    def value(self, a: Array, t: Array) -> Array:
        wrong: Array = np.add.reduce(np.abs(self.output(a) - t))
        return wrong

    def constant(self, mean: Array) -> Array:
        return mean - 0.5

    def predict(self, a: Array) -> Array:
        if self.task.kind == "labels":
            return self.output(a)
        return self.targets(a.argmax(0), a.dtype)


class Poisson(Loss):
    """Half the Poisson deviance of exponential outputs, for counts."""

    def output(self, a: Array) -> Array:
        rate: Array = np.exp(a)
        return rate

    def value(self, a: Array, t: Array) -> Array:
        total: Array = np.add.reduce(t * (np.log(np.where(t > 0, t, 1)) - a - 1) + np.exp(a))
        return total


LOSSES: dict[tuple[str, str], type[Loss]] = {
    ("cross_entropy", "softmax"): Softmax,
    ("cross_entropy", "tanh_softmax"): TanhSoftmax,
    ("cross_entropy", "sigmoid"): Logistic,
    ("squared", "linear"): Squared,
    ("squared", "sigmoid"): DeltaRule,
    ("perceptron", "step"): Perceptron,
}
"""A study's losses by (loss, output)."""
