"""python -m benchmarks.rivals.with_jax STUDY [--track]: vmap over the grid, one jit per size."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.rivals import job


def cross_entropy(layers, x, y):
    (w1, b1), (w2, b2) = layers
    logits = jnp.tanh(x @ w1 + b1) @ w2 + b2
    picked = (jax.nn.log_softmax(logits) * jax.nn.one_hot(y, len(b2))).sum(1)
    return -picked.mean(), logits


@jax.jit
@partial(jax.vmap, in_axes=(0, None, 0, None, None))  # seeds
@partial(jax.vmap, in_axes=(0, 0, None, None, None))  # momenta
def epoch(state, momentum, batches, rate, data):
    x, y, x_val, y_val = data

    def descend(state, rows):
        layers, speeds = state
        (loss, _), slopes = jax.value_and_grad(cross_entropy, has_aux=True)(
            layers, x[rows], y[rows]
        )
        speeds = jax.tree.map(lambda v, g: momentum * v - rate * g, speeds, slopes)
        return (jax.tree.map(jnp.add, layers, speeds), speeds), loss

    state, losses = jax.lax.scan(descend, state, batches)
    loss, logits = cross_entropy(state[0], x_val, y_val)
    return state, jnp.array([losses.mean(), loss, jnp.mean(logits.argmax(1) != y_val)])


def train(sweep, data, classes, hidden):
    rng, (rows, inputs) = np.random.default_rng(hidden), data[0].shape
    grid, size = (sweep["seeds"], len(sweep["momentum"])), sweep["batch_size"]
    layers = [
        [
            rng.uniform(-1, 1, (*grid, *shape)).astype(np.float32) * (6 / (a + b)) ** 0.5
            for shape in ((a, b), (b,))
        ]
        for a, b in ((inputs, hidden), (hidden, classes))
    ]
    state = jax.device_put((layers, jax.tree.map(np.zeros_like, layers)))
    momenta, curves = np.float32(sweep["momentum"]), []
    for _ in range(sweep["epochs"]):
        orders = [rng.permutation(rows)[: rows - rows % size] for _ in range(grid[0])]
        batches = np.reshape(orders, (grid[0], -1, size))
        state, point = epoch(state, momenta, batches, sweep["learning_rate"], data)
        curves.append(np.asarray(point))
    return [
        ({"hidden": hidden, "momentum": sweep["momentum"][m], "seed": s}, np.array(curves)[:, s, m])
        for s, m in np.ndindex(grid)
    ]


if __name__ == "__main__":
    sweep, x, y = job.read(sys.argv[1])
    work = partial(train, sweep, jax.device_put(job.prepare(x, y)), int(y.max()) + 1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        stacks = list(pool.map(work, sorted(sweep["hidden"], reverse=True)))
    job.finish([run for stack in stacks for run in stack], "--track" in sys.argv)
