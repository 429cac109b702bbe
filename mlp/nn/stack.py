"""One epoch of mini-batch descent for all the runs of a stack."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mlp.nn.activations import Array
from mlp.nn.network import Pass
from mlp.nn.optimizers import OPTIMIZERS
from mlp.nn.progress import Progress
from mlp.nn.recipe import Method, Recipe
from mlp.nn.task import Rows

CHUNK_ROWS = 256
"""Small batches have their targets made, and their loss taken, this many rows at a time."""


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
        self._outputs = np.empty((chunk, *self._pass.sums.shape), self._dtype)
        self._l2 = np.array([recipe.l2 for recipe in recipes])
        self._penalized = method.network.penalized()
        self._total = float(len(rows) if rows.weight is None else rows.weight.sum())

    def epoch(self) -> Array:
        """Show every row once. Returns each run's mean training loss along the way."""
        loss, network, progress = self._method.loss, self._pass, self._progress
        order, weight = self._batches()
        shares = np.full((self._steps, 1, 1, 1), 1 / self._size)
        if self._method.batch_mean:
            shares = np.nan_to_num(1 / weight.sum(-1, keepdims=True), posinf=0)
        scales, weight = (weight * shares).astype(self._dtype), weight.astype(self._dtype)
        gain = self._optimizer.gain().astype(self._dtype)[:, np.newaxis]
        decay = None
        if self._l2.any():
            decay = (gain * self._l2[:, np.newaxis] * self._penalized).astype(self._dtype)
        descent, gain = network.gradient.reshape(len(gain), -1), gain.reshape(*self._shape, 1)
        inputs, sums, delta = network.inputs, network.sums, network.delta
        take, step, before = self._rows.x.take, self._optimizer.step, int(progress.steps[0])
        losses = np.empty((*self._shape, self._steps, order.shape[-1]), self._dtype)

        for start in range(0, self._steps, len(self._outputs)):
            chunk = slice(start, start + len(self._outputs))
            y = self._rows.y[order[chunk]].repeat(self._shape[1], axis=2)
            targets = loss.targets(y, self._dtype)
            batches = (order[chunk], targets.swapaxes(0, 1), scales[chunk] * gain, self._outputs)
            for done, (rows, t, scale, kept) in enumerate(zip(*batches, strict=False), start):
                take(rows, 0, inputs, "clip")
                network.forward()
                loss.squash(sums)
                kept[...] = sums
                loss.delta(sums, t, delta)
                delta *= scale
                network.backward()
                if decay is not None:
                    shrink = decay * progress.weights
                    shrink *= shares.item(done)
                    descent += shrink
                step(descent, before + done + 1)
            values = loss.value(self._outputs[: len(y)].swapaxes(0, 1), targets)
            losses[:, :, chunk] = (values * weight[chunk]).transpose(1, 2, 0, 3)

        progress.steps += self._steps
        # A weight that gets no gradient has a velocity that decays into the subnormal numbers,
        # on which some processors are a hundred times slower.
        for state in (progress.velocity, progress.variance):
            state[np.abs(state) < 1e-30] = 0
        total: Array = losses.reshape(len(descent), -1).sum(1).astype(float)
        if decay is not None:
            squares = np.square(progress.weights * self._penalized.astype(self._dtype)).sum(1)
            total += np.where(self._l2 > 0, 0.5 * self._l2 * squares * self._steps, 0)
        return total / self._total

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
