"""Backpropagation for one batch. docs/backpropagation.md sets the lectures' equations beside it.

Arrays have a row for each example and a column for each unit. Each call writes into its last
argument, and `delta` is the derivative of the loss by a layer's sums.
"""

from mlp.nn.buffers import Batch, Net, layer_of
from mlp.nn.compiling import inlined
from mlp.nn.formulas import activate, loss_and_delta, times_slope
from mlp.nn.products import product, product_plus


@inlined
def forward(net: Net, batch: Batch) -> None:
    """From the inputs to the last layer's sums. The output function belongs to the loss."""
    for number in range(net.depth):
        layer = layer_of(net, number, batch.rows)
        # a = x W + b
        product_plus(layer.inputs, layer.weights, layer.bias, layer.sums)
        if number < net.depth - 1:
            # y = f(a)
            activate(net.activation, layer.sums, (layer.outputs,))


@inlined
def backward(net: Net, batch: Batch) -> None:
    """From the targets to the gradient of the batch's mean loss, for every weight and bias."""
    last = layer_of(net, net.depth - 1, batch.rows)
    # delta = dE/da / N; for softmax with cross-entropy, that is (y - t) / N
    loss_and_delta(
        net.loss, batch.spare, last.sums, batch.targets, batch.shares, (batch.losses, last.delta)
    )
    for number in range(net.depth - 1, -1, -1):
        layer = layer_of(net, number, batch.rows)
        # dE/dW = x' delta
        product(layer.inputs.T, layer.delta, layer.gradient)
        # dE/db = the sum of delta over the rows
        product(batch.ones, layer.delta, layer.bias_gradient)
        if number > 0:
            below = layer_of(net, number - 1, batch.rows)
            # delta below = (delta W') f'(a below)
            product(layer.delta, layer.weights.T, below.delta)
            times_slope(net.activation, below.delta, below.sums, below.outputs, (below.delta,))
