"""A network's shape, and the forward and backward pass of many such networks at once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mlp.nn.activations import ACTIVATIONS, Array

Random = np.random.Generator | np.random.RandomState


@dataclass(frozen=True)
class Network:
    """Layer sizes from the inputs to the outputs. A run's weights are one flat vector."""

    sizes: tuple[int, ...]
    activation: str

    @property
    def n_weights(self) -> int:
        return sum(units * (inputs + 1) for inputs, units in pairwise(self.sizes))

    def layers(self, weights: Array) -> list[Array]:
        """Views (..., units, inputs + 1) of flat weights; each unit's last weight is its bias."""
        views, start = [], 0
        for inputs, units in pairwise(self.sizes):
            end = start + units * (inputs + 1)
            views.append(weights[..., start:end].reshape(*weights.shape[:-1], units, inputs + 1))
            start = end
        return views

    def penalized(self) -> Array:
        """True for the weights that L2 shrinks: all but the biases."""
        mask = np.ones(self.n_weights, bool)
        for layer in self.layers(mask):
            layer[:, -1] = False
        return mask

    def initial_weights(self, init: str, rng: Random, gain: float = 1.0) -> Array:
        """Uniform weights and biases within Glorot's bound, He's, or 0.5, times `gain`."""
        weights = np.empty(self.n_weights)
        for layer, (inputs, units) in zip(self.layers(weights), pairwise(self.sizes), strict=True):
            squared = {"glorot": 6 / (inputs + units), "he": 6 / inputs, "uniform": 0.25}[init]
            bound = gain * squared**0.5
            layer[:, :-1] = rng.uniform(-bound, bound, (inputs, units)).T
            layer[:, -1] = rng.uniform(-bound, bound, units)
        return weights


def by_run(array: Array) -> Array:
    """View (..., units, groups, runs, rows) as the matrices (..., groups, runs, units, rows)."""
    return array.swapaxes(-4, -3).swapaxes(-3, -2)


class Pass:
    """Backpropagation for a stack of runs, in buffers allocated once.

    `weights` is (groups, runs, weights) and is read afresh by every call. The runs of a group
    see the same batch, so inputs are (groups, 1, rows, inputs + 1). `rows` must be at least 2:
    with one row NumPy sums in an order that depends on the size of the stack.
    """

    def __init__(self, network: Network, weights: Array, rows: int) -> None:
        shape, dtype = (*weights.shape[:2], rows), weights.dtype
        self._activation = ACTIVATIONS[network.activation]
        self._layers = network.layers(weights)
        self.gradient = np.empty_like(weights)
        self._gradients = network.layers(self.gradient)
        # Each hidden layer ends in a unit that stays 1 and feeds the next layer's biases.
        padded = [np.ones((units + 1, *shape), dtype) for units in network.sizes[1:-1]]
        self.hidden = [layer[:-1] for layer in padded]
        deltas = [np.empty((units, *shape), dtype) for units in network.sizes[1:]]
        self.delta = deltas[-1]
        self._first_delta = by_run(deltas[0])
        self._forward = [
            (self._layers[i], by_run(self.hidden[i]), self.hidden[i], by_run(padded[i]))
            for i in range(len(padded))
        ]
        self._backward = [
            (
                by_run(deltas[i + 1]),
                by_run(padded[i]).swapaxes(-1, -2),
                self._gradients[i + 1],
                self._layers[i + 1][..., :-1].swapaxes(-1, -2),
                by_run(deltas[i]),
                deltas[i],
                self.hidden[i],
            )
            for i in reversed(range(len(padded)))
        ]

    def forward(self, x: Array, sums: Array) -> None:
        """Write the last layer's sums to `sums`, a `by_run` view."""
        below = x.swapaxes(-1, -2)
        for layer, products, hidden, padded in self._forward:
            np.matmul(layer, below, products)
            self._activation.apply(hidden)
            below = padded
        np.matmul(self._layers[-1], below, sums)

    def backward(self, x: Array) -> None:
        """Turn the output `delta` into `gradient`, summed over rows; `hidden` becomes slopes.

        gradient[l] = delta[l] @ hidden[l - 1].T
        delta[l - 1] = (weights[l].T @ delta[l]) * slope(hidden[l - 1])
        """
        for above, inputs, gradient, transposed, products, delta, hidden in self._backward:
            np.matmul(above, inputs, gradient)
            np.matmul(transposed, above, products)
            self._activation.slope(hidden)
            delta *= hidden
        np.matmul(self._first_delta, x, self._gradients[0])
