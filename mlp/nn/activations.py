"""Hidden-layer activations. To add one, add an entry: its name is then a value of `activation`.

The formulas take plain numbers or arrays alike, so they choose with `np.where` and not with `if`.
vectors.py lists the NumPy functions that they can use.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Activation:
    """y = function(a), and the derivative slope(a, y), which may use whichever is cheaper."""

    function: Callable[[Any], Any]
    slope: Callable[[Any, Any], Any]
    steepest: float = 1.0
    can_die: bool = False
    """Flat half the time by design, so a unit is in trouble only if it is flat on every row."""


def sigmoid(a: Any) -> Any:
    return 1 / (1 + np.exp(-a))


def softplus(a: Any) -> Any:
    """log(1 + exp(a)), in a form that cannot overflow."""
    return np.maximum(a, 0) + np.log(1 + np.exp(-np.abs(a)))


def _gelu_gate(a: Any) -> Any:
    """Hendrycks and Gimpel's approximation of the normal distribution function."""
    return sigmoid(a * (1.595769122 + 0.071354816 * a * a))


def _gelu_slope(a: Any, y: Any) -> Any:
    gate = _gelu_gate(a)
    return gate + y * (1 - gate) * (1.595769122 + 3 * 0.071354816 * a * a)


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda a, y: 1 - y * y),
    "sigmoid": Activation(sigmoid, lambda a, y: y * (1 - y), steepest=0.25),
    "relu": Activation(lambda a: np.maximum(a, 0), lambda a, y: y > 0, can_die=True),
    "leaky_relu": Activation(
        lambda a: np.maximum(a, 0.01 * a), lambda a, y: np.where(a > 0, 1, 0.01), can_die=True
    ),
    "softplus": Activation(softplus, lambda a, y: sigmoid(a), can_die=True),
    "silu": Activation(
        lambda a: a * sigmoid(a), lambda a, y: y + sigmoid(a) * (1 - y), can_die=True
    ),
    "gelu": Activation(lambda a: a * _gelu_gate(a), _gelu_slope, can_die=True),
    "linear": Activation(lambda a: a, lambda a, y: 1),
}
