"""A network's shape, and the forward and backward pass of many such networks at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mlp.nn.activations import ACTIVATIONS, Array
from mlp.nn.products import aligned, column_tiles, pieces

Call = tuple[Callable[..., object], tuple[Array, ...]]
Random = np.random.Generator | np.random.RandomState


@dataclass(frozen=True)
class Network:
    """Layer sizes from the inputs to the outputs. A run's weights are one flat vector."""

    sizes: tuple[int, ...]
    activation: str
    tiled: bool = False
    """Whether to cut products for BLAS's small kernels; see `products`."""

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
    """View (units, groups, runs, rows) as the matrices (groups, runs, units, rows)."""
    return array.transpose(1, 2, 0, 3)


class Pass:
    """Backpropagation for a stack of runs, as a list of NumPy calls on buffers allocated once.

    `weights` is (groups, runs, weights) and is read afresh by every call. The runs of a group
    see the same batch: the caller fills `inputs`, (groups, 1, rows, inputs + 1). `rows` must be
    at least 2: with one, NumPy sums in an order that depends on the size of the stack.

        hidden[l]    = activation(weights[l] @ hidden[l - 1])
        gradient[l]  = delta[l] @ hidden[l - 1].T
        delta[l - 1] = (weights[l].T @ delta[l]) * slope(hidden[l - 1])
    """

    def __init__(self, network: Network, weights: Array, rows: int) -> None:
        shape, dtype = (*weights.shape[:2], rows), weights.dtype
        activation, self._tiled = ACTIVATIONS[network.activation], network.tiled and rows >= 16
        self.inputs = aligned((shape[0], 1, rows, network.sizes[0] + 1), dtype)
        self.gradient = aligned(weights.shape, dtype)

        def layer(units: int, gap: int = 16) -> tuple[Array, Array]:
            """A buffer, whole and by run. The gap between its units keeps them from crowding a
            few places of the cache. It also keeps BLAS's matrix-vector products from taking, for
            a run alone, a shortcut with other rounding."""
            whole = aligned((units, math.prod(shape) + gap), dtype)
            return whole, whole[:, : math.prod(shape)].reshape(units, *shape, copy=False)

        self.sums = layer(network.sizes[-1], gap=0)[1]
        self.delta = layer(network.sizes[-1], gap=16 * (network.sizes[-2] == 1))[1]
        # Each hidden layer ends in a unit that stays 1 and feeds the next layer's biases.
        values = [layer(units + 1) for units in network.sizes[1:-1]]
        errors = [layer(units) for units in network.sizes[1:-1]]
        for whole, _ in values:
            whole[-1] = 1
        self.hidden = [view[:-1] for _, view in values]
        below = [self.inputs.swapaxes(-1, -2), *(by_run(view) for _, view in values)]
        sums = [by_run(view) for view in (*self.hidden, self.sums)]
        deltas = [*(by_run(view) for _, view in errors), by_run(self.delta)]
        layers, gradients = network.layers(weights), network.layers(self.gradient)

        self._forward = self._product(layers[0], below[0], sums[0])
        self._backward = self._gradient(deltas[0], below[0], gradients[0])
        for at, ((value, _), (error, _)) in enumerate(zip(values, errors, strict=True), 1):
            self._forward += [
                (activation.apply, (value[:-1],)),
                *self._product(layers[at], below[at], sums[at]),
            ]
            self._backward[:0] = [
                *self._gradient(deltas[at], below[at], gradients[at]),
                *self._product(layers[at][..., :-1].swapaxes(-1, -2), deltas[at], deltas[at - 1]),
                (activation.slope, (value[:-1],)),
                (np.multiply, (error, value[:-1], error)),
            ]

    def forward(self) -> None:
        """From `inputs` to the last layer's `sums`."""
        for call, arguments in self._forward:
            call(*arguments)

    def backward(self) -> None:
        """From the output `delta` to `gradient`, summed over rows. `hidden` becomes slopes."""
        for call, arguments in self._backward:
            call(*arguments)

    def _product(self, left: Array, right: Array, out: Array) -> list[Call]:
        if not self._tiled:
            return [(np.matmul, (left, right, out))]
        calls: list[Call] = []
        tiles = column_tiles(right)
        if right.strides[-1] != right.itemsize:  # The fast kernels read along rows.
            calls.append((np.copyto, (copy := aligned(tiles.shape, tiles.dtype), tiles)))
            tiles = copy
        return calls + [(np.matmul, (a, tiles, c)) for a, c in pieces(left, out)]

    def _gradient(self, delta: Array, below: Array, out: Array) -> list[Call]:
        """delta @ below.T. In a hidden layer one of the two must be transposed: the smaller."""
        inputs, transposed = below.shape[-2], below.swapaxes(-1, -2)
        if transposed.strides[-1] == below.itemsize:
            return self._product(delta, transposed, out)
        if inputs > 40:
            return self._product(below, delta.swapaxes(-1, -2), out.swapaxes(-1, -2))
        return [(np.matmul, (delta, transposed, out))]
