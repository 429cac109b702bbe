"""A network's memory while it trains, padded to whole vectors. The padding of weights stays 0."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mlp.nn.activations import ACTIVATIONS, Array
from mlp.nn.compiling import inlined
from mlp.nn.losses import LOSSES, Loss
from mlp.nn.network import Network
from mlp.nn.task import ERRORS, Task
from mlp.nn.vectors import BYTES, SPARE_ROWS, view

CHUNK_ROWS = 256
"""The most rows that pass through the network together. A larger batch takes several turns."""
LINE = 64
UNITS, STEP, WEIGHTS, BIAS, SUMS, OUTPUTS, DELTA = range(7)


class Net(NamedTuple):
    """`activation`, `loss` and `error` are places in ACTIVATIONS, LOSSES and ERRORS."""

    depth: int
    activation: int
    loss: int
    error: int
    places: Array
    """For the inputs and then each layer: its UNITS, the STEP between its rows, and where its
    WEIGHTS and BIAS start in `weights`, and its SUMS, OUTPUTS and DELTA in `values`."""
    weights: Array
    gradient: Array
    total: Array
    """The gradient so far, of a batch that takes several turns."""
    values: Array
    others: int
    """Where the targets start in `values`. The spare rows and each unit's error scale follow."""
    by_row: Array
    """For each row of a turn: 1, its share of the gradient, its loss and its error."""


class Layer(NamedTuple):
    """`inputs` is (rows, inputs), `weights` (inputs, units), `bias` (1, units), and the last three
    (rows, units). A gradient is shaped like what it belongs to."""

    inputs: Array
    weights: Array
    gradient: Array
    bias: Array
    bias_gradient: Array
    sums: Array
    outputs: Array
    delta: Array


class Batch(NamedTuple):
    rows: int
    targets: Array
    ones: Array
    shares: Array
    losses: Array
    errors: Array
    spare: Array
    error_scale: Array


@inlined
def layer_of(net: Net, number: int, rows: int) -> Layer:
    places, values, own = net.places, net.values, number + 1
    inputs, units, step = places[number, UNITS], places[own, UNITS], places[own, STEP]
    return Layer(
        view(values, places[number, OUTPUTS], rows, inputs, places[number, STEP]),
        view(net.weights, places[own, WEIGHTS], inputs, units, step),
        view(net.gradient, places[own, WEIGHTS], inputs, units, step),
        view(net.weights, places[own, BIAS], 1, units, step),
        view(net.gradient, places[own, BIAS], 1, units, step),
        view(values, places[own, SUMS], rows, units, step),
        view(values, places[own, OUTPUTS], rows, units, step),
        view(values, places[own, DELTA], rows, units, step),
    )


@inlined
def batch_of(net: Net, rows: int) -> Batch:
    units, step = net.places[net.depth, UNITS], net.places[net.depth, STEP]
    spare = net.others + CHUNK_ROWS * step
    return Batch(
        rows,
        view(net.values, net.others, rows, units, step),
        view(net.by_row, 0, 1, rows, CHUNK_ROWS),
        view(net.by_row, CHUNK_ROWS, rows, 1, 1)[:, 0],
        view(net.by_row, 2 * CHUNK_ROWS, rows, 1, 1)[:, 0],
        view(net.by_row, 3 * CHUNK_ROWS, rows, 1, 1)[:, 0],
        view(net.values, spare, SPARE_ROWS, units, step),
        view(net.values, spare + SPARE_ROWS * step, rows, units, 0),
    )


def zeros(size: int, dtype: Any) -> Array:
    """Starting on a cache line."""
    spare = np.zeros(size + LINE, dtype)
    start = -spare.ctypes.data % LINE // spare.itemsize
    return spare[start : start + size]


def allocate(network: Network, loss: Loss, task: Task, dtype: Any) -> Net:
    size = np.dtype(dtype).itemsize
    lanes, depth = BYTES // size, len(network.sizes) - 1
    places = np.zeros((depth + 1, 7), np.int64)
    places[:, UNITS] = network.sizes
    padded = -(-places[:, UNITS] // lanes) * lanes
    # Rows that lie a large power of two apart would crowd a few places of the cache.
    steps = places[:, STEP] = padded + (padded * size % 512 == 0) * (LINE // size)
    # The backward pass reads a hidden layer's outgoing weights in squares of whole vectors.
    heights = [network.sizes[0], *padded[1:-1]]
    ends = np.cumsum([0, *(heights * steps[1:]), *steps[1:]])
    places[1:, WEIGHTS], places[1:, BIAS] = ends[:depth], ends[depth:-1]
    starts = CHUNK_ROWS * np.cumsum([0, steps[0], *np.repeat(steps[1:], 3)])
    places[1:, SUMS:] = starts[1:-1].reshape(depth, 3)
    values = zeros(starts[-1] + (CHUNK_ROWS + SPARE_ROWS + 1) * steps[-1], dtype)
    values[-steps[-1] :][: network.sizes[-1]] = error_scales(task, network.sizes[-1])[0]
    kind = "labels" if task.kind == "classes" and network.sizes[-1] == 1 else task.kind
    return Net(
        depth,
        list(ACTIVATIONS).index(network.activation),
        list(LOSSES.values()).index(loss),
        list(ERRORS).index(kind),
        places,
        zeros(ends[-1], dtype),
        zeros(ends[-1], dtype),
        zeros(ends[-1], dtype),
        values,
        int(starts[-1]),
        np.ones(4 * CHUNK_ROWS, dtype),
    )


def error_scales(task: Task, units: int) -> tuple[Array, float]:
    """Each unit's weight in a row's error, and a common factor that might not fit a float32."""
    squares = np.square(task.scale or np.ones(units))
    return squares / squares.max() / units, float(squares.max())


def stored_places(net: Net) -> Array:
    """For each weight in the order of `Network`, its place in `net.weights`."""
    found = []
    for below, own in pairwise(net.places):
        rows = np.append(own[WEIGHTS] + own[STEP] * np.arange(below[UNITS]), own[BIAS])
        found.append(np.add.outer(np.arange(own[UNITS]), rows).ravel())
    return np.concatenate(found)
