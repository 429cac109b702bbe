"""Running fixed weights over rows: outputs, losses, errors and the health of each layer."""

from collections.abc import Iterator

import numpy as np

from mlp.nn.activations import ACTIVATIONS, Array
from mlp.nn.losses import Loss
from mlp.nn.network import Network, Pass
from mlp.nn.products import COLUMNS
from mlp.nn.task import Rows

CHUNK_ROWS = 256
FLAT = 0.05
"""A unit is saturated on a row where its slope is below this share of its steepest."""


class Scorer:
    """Forward passes of `weights` (runs, weights) over `x`, in chunks that stay in the cache."""

    def __init__(
        self, network: Network, loss: Loss, weights: Array, x: Array, chunk: int = CHUNK_ROWS
    ) -> None:
        self.loss, self._x = loss, x
        chunks = -(-len(x) // chunk)
        self._width = max(2, -(-len(x) // max(chunks, 1)))
        if network.tiled and self._width > COLUMNS:
            self._width += -self._width % COLUMNS
        self.network = Pass(network, weights[np.newaxis], self._width)

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        """Each chunk's rows and its output sums (units, runs, width).

        A short last chunk is filled with copies of the last row; see `padded`.
        """
        for start in range(0, len(self._x), self._width):
            rows = slice(start, min(start + self._width, len(self._x)))
            self.network.inputs[...] = self.padded(self._x, rows)
            self.network.forward()
            yield rows, self.network.sums[:, 0]

    def padded(self, array: Array, rows: slice) -> Array:
        if rows.stop - rows.start == self._width:
            return array[rows]
        places: Array = np.arange(rows.start, rows.start + self._width).clip(max=rows.stop - 1)
        return array[places]

    def row_scores(self, rows: Rows) -> Iterator[tuple[Array, Array]]:
        """Chunks (runs, rows) of each row's weighted loss and its error."""
        for part, z in self.chunks():
            y, real = self.padded(rows.y, part), slice(part.stop - part.start)
            errors = self.loss.task.row_errors(z, y)
            self.loss.squash(z)
            losses = self.loss.value(z, self.loss.targets(y, z.dtype)[:, np.newaxis])[:, real]
            yield losses if rows.weight is None else losses * rows.weight[part], errors[:, real]

    def scores(self, rows: Rows) -> tuple[Array, Array]:
        """Each run's mean loss and its error."""
        sums = sum(np.array(chunk, float).sum(-1) for chunk in self.row_scores(rows))
        loss, error = np.asarray(sums) / len(rows)
        return loss, self.loss.task.error(error)

    def gradient(self, rows: Rows) -> tuple[Array, Array]:
        """Each run's loss and its gradient, both summed over the rows."""
        delta = self.network.delta[:, 0]
        value, gradient = np.zeros(delta.shape[1]), np.zeros_like(self.network.gradient[0])
        for part, z in self.chunks():
            weight = np.zeros(self._width, z.dtype)
            weight[: part.stop - part.start] = 1 if rows.weight is None else rows.weight[part]
            t = self.loss.targets(self.padded(rows.y, part), z.dtype)[:, np.newaxis]
            self.loss.squash(z)
            value += (self.loss.value(z, t) * weight).astype(float).sum(-1)
            self.loss.delta(z, t, delta)
            delta *= weight
            self.network.backward()
            gradient += self.network.gradient[0]
        return value, gradient


def predict(network: Network, loss: Loss, weights: Array, x: Array) -> Array:
    """One network's `Loss.predict` for each row of `x`: (rows, classes or values)."""
    predictions = np.empty((len(x), loss.task.size), weights.dtype)
    for rows, z in Scorer(network, loss, weights[np.newaxis], x, 4 * CHUNK_ROWS).chunks():
        loss.squash(z)
        predictions[rows] = loss.predict(z)[:, 0, : rows.stop - rows.start].T
    return predictions


def constant_loss(loss: Loss, training: Rows, validation: Rows) -> float:
    """The loss of always predicting the mean training target, on the harder of the two parts."""
    dtype = np.dtype(np.float64)
    samples = [
        loss.targets(rows.y[:: 1 + len(rows) // 10_000], dtype) for rows in (training, validation)
    ]
    sums = loss.constant(samples[0].mean(1, keepdims=True))
    loss.squash(sums)
    return max(float(loss.value(sums, targets).mean()) for targets in samples)


def layer_health(network: Network, loss: Loss, weights: Array, rows: Rows) -> Array:
    """(runs, layers, 2): the share of flat units and the gradient's root mean square.

    Measured on one chunk of rows. For ReLU and softplus, which are flat half the time by design,
    a unit counts only if it is dead: flat on every row. The output layer's share is 0.
    """
    picked = np.linspace(0, len(rows) - 1, min(len(rows), CHUNK_ROWS)).astype(int)
    sample = Rows(rows.x[picked], rows.y[picked])
    scorer = Scorer(network, loss, weights, sample.x)
    gradient = scorer.gradient(sample)[1] / len(sample)
    health = np.zeros((len(weights), len(network.sizes) - 1, 2))
    for index, slopes in enumerate(scorer.network.hidden):
        flat = slopes[:, 0] < FLAT * ACTIVATIONS[network.activation].steepest
        if network.activation in ("relu", "softplus"):
            flat = np.asarray(flat.all(-1, keepdims=True))
        health[:, index, 0] = flat.mean((0, 2))
    for index, layer in enumerate(network.layers(gradient)):
        health[:, index, 1] = np.sqrt(
            np.square(layer.astype(float)).reshape(len(layer), -1).mean(1)
        )
    return health
