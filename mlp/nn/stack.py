"""One epoch of mini-batch descent for all the runs of a stack."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mlp.nn.activations import Array
from mlp.nn.network import Pass, by_run
from mlp.nn.optimizers import OPTIMIZERS
from mlp.nn.progress import Progress
from mlp.nn.recipe import Method, Recipe
from mlp.nn.task import Rows

CHUNK_ROWS = 128
"""Small batches are gathered, and their loss summed, this many rows at a time."""


class Stack:
    """Buffers for training `progress` in place. Neighbouring runs of one seed share batches."""

    def __init__(
        self, method: Method, recipes: Sequence[Recipe], progress: Progress, rows: Rows
    ) -> None:
        self._method, self._progress, self._rows = method, progress, rows
        seeds = [recipe.seed for recipe in recipes]
        members = math.gcd(*(len(list(same)) for _, same in groupby(seeds)))
        self._seeds, self._shape = seeds[::members], (len(seeds) // members, members)
        self._size = min(method.batch_size, len(rows))
        self._steps = -(-len(rows) // self._size)
        self._dtype = progress.weights.dtype

        width = max(self._size, 2)
        self._pass = Pass(method.network, progress.weights.reshape(*self._shape, -1), width)
        self._optimizer = OPTIMIZERS[method.solver](progress, method, recipes)
        chunk = min(self._steps, max(1, CHUNK_ROWS // width))
        self._outputs = np.empty((chunk, *self._pass.delta.shape), self._dtype)
        self._slots = list(zip(self._outputs, by_run(self._outputs), strict=True))
        self._l2 = np.array([recipe.l2 for recipe in recipes])
        self._penalized = method.network.penalized()

    def epoch(self) -> Array:
        """Show every row once. Returns each run's mean training loss along the way."""
        loss, network, progress = self._method.loss, self._pass, self._progress
        order, weight = self._batches()
        shares = 1 / weight.sum(-1, keepdims=True) if self._method.batch_mean else 1 / self._size
        share = np.broadcast_to(np.nan_to_num(shares, posinf=0), (*weight.shape[:-1], 1))
        gain = self._optimizer.gain().astype(self._dtype)[:, np.newaxis]
        scales = (weight * share).astype(self._dtype)
        decay = None
        if self._l2.any():
            decay = (gain * self._l2[:, np.newaxis] * self._penalized).astype(self._dtype)
        descent = network.gradient.reshape(progress.weights.shape)
        delta, step, count = network.delta, self._optimizer.step, int(progress.steps[0])
        total, done = np.zeros(len(descent)), 0

        for start in range(0, self._steps, len(self._slots)):
            chunk = slice(start, start + len(self._slots))
            inputs = self._rows.x.take(order[chunk], axis=0, mode="clip")
            y = self._rows.y[order[chunk]].repeat(self._shape[1], axis=2)
            targets = loss.targets(y, self._dtype)
            gains = scales[chunk] * gain.reshape(*self._shape, 1)
            batches = zip(inputs, targets.swapaxes(0, 1), gains, self._slots, strict=False)
            for x, t, scale, (outputs, sums) in batches:
                network.forward(x, sums)
                loss.squash(outputs)
                loss.delta(outputs, t, delta)
                delta *= scale
                network.backward(x)
                if decay is not None:
                    shrink = decay * progress.weights
                    shrink *= float(share[done].flat[0])
                    descent += shrink
                done += 1
                step(descent, count + done)
            values = loss.value(self._outputs[: len(inputs)].swapaxes(0, 1), targets)
            weighted = np.multiply(
                values.transpose(1, 2, 0, 3), weight[chunk].transpose(1, 2, 0, 3), order="C"
            )
            total += weighted.reshape(len(total), -1).sum(1)

        progress.steps += done
        # A weight that gets no gradient has a velocity that decays into the subnormal numbers,
        # on which some processors are a hundred times slower.
        for state in (progress.velocity, progress.variance):
            state *= np.abs(state) > 1e-30
        if decay is not None:
            squares = np.square(progress.weights * self._penalized).sum(1)
            total += 0.5 * self._l2 * squares * self._steps
        return total / float(
            len(self._rows) if self._rows.weight is None else self._rows.weight.sum()
        )

    def _batches(self) -> tuple[Array, Array]:
        """Row numbers and their weights, both (steps, groups, 1, width). Padding has weight 0."""
        rows, epoch = len(self._rows), int(self._progress.epoch[0])
        order: Array = np.zeros((len(self._seeds), self._steps * self._size), np.intp)
        order[:, :rows] = np.arange(rows)
        if self._steps > 1:
            drawn = {seed: self._method.order(seed, epoch, rows) for seed in set(self._seeds)}
            order[:, :rows] = [drawn[seed] for seed in self._seeds]
        weight: Array = np.zeros(order.shape)
        weight[:, :rows] = 1 if self._rows.weight is None else self._rows.weight[order[:, :rows]]
        order, weight = (
            array.reshape(len(array), self._steps, 1, self._size).swapaxes(0, 1)
            for array in (order, weight)
        )
        if self._size == 1:
            return order.repeat(2, axis=-1), weight * [1, 0]
        return order, weight
