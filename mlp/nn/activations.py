"""Hidden-layer activations, each with its derivative beside it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Activation:
    """An elementwise function and its derivative, both in place.

    `slope` turns the function's output, which the forward pass already holds, into the
    derivative there. `steepest` is the largest value that the derivative takes.
    """

    apply: Callable[[Array], object]
    slope: Callable[[Array], object]
    steepest: float = 1.0


def _tanh_slope(y: Array) -> None:
    np.square(y, y)
    np.subtract(1, y, y)


def sigmoid(x: Array) -> None:
    """1 / (1 + exp(-x)), by way of tanh, which cannot overflow."""
    x *= 0.5
    np.tanh(x, x)
    x *= 0.5
    x += 0.5


def sigmoid_slope(y: Array) -> None:
    y *= 1 - y


def softplus(x: Array) -> None:
    """log(1 + exp(x)), in a form that cannot overflow."""
    tail = np.log1p(np.exp(-np.abs(x)))
    np.maximum(x, 0, out=x)
    x += tail


def _softplus_slope(y: Array) -> None:
    np.negative(np.expm1(-y), y)


ACTIVATIONS = {
    "linear": Activation(lambda x: None, lambda y: y.fill(1)),
    "sigmoid": Activation(sigmoid, sigmoid_slope, steepest=0.25),
    "tanh": Activation(lambda x: np.tanh(x, x), _tanh_slope),
    "relu": Activation(lambda x: x.clip(0, np.inf, out=x), lambda y: np.copyto(y, y > 0)),
    "softplus": Activation(softplus, _softplus_slope),
}
