from itertools import product

import numpy as np
import pytest

from mlp.nn import losses
from mlp.nn.activations import ACTIVATIONS
from mlp.nn.minimizers import Objective
from mlp.nn.network import Network
from mlp.nn.progress import STATUSES, Progress
from mlp.nn.recipe import Method, Recipe
from mlp.nn.scoring import Scorer, layer_health
from mlp.nn.task import Rows, Task
from mlp.nn.training import train

CLASSES, TWO, LABELS, VALUES = (
    Task("classes", 3),
    Task("classes", 2),
    Task("labels", 3),
    Task("values", 2),
)
SMOOTH_LOSSES = [
    losses.Softmax(CLASSES),
    losses.TanhSoftmax(CLASSES),
    losses.Logistic(CLASSES),
    losses.Logistic(TWO),
    losses.Logistic(LABELS),
    losses.DeltaRule(CLASSES),
    losses.DeltaRule(LABELS),
    losses.Squared(CLASSES),
    losses.Squared(VALUES),
    losses.Poisson(VALUES),
]


def rows_for(task, count=7, inputs=4, weighted=False, dtype=float):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(count, inputs)), np.ones(count)]).astype(dtype)
    y = {
        "classes": rng.integers(task.size, size=count),
        "labels": rng.integers(2, size=(count, task.size)),
        "values": rng.random((count, task.size)),
    }[task.kind]
    return Rows(x, y, rng.random(count) + 0.5 if weighted else None)


def trained(method, recipe, weights, rows, validation=None):
    ((_, progress),) = train(
        method, [recipe], Progress.start(np.array([weights]), method, [recipe]), rows, validation
    )
    return progress


@pytest.mark.parametrize(
    ("activation", "loss", "hidden"),
    list(product(ACTIVATIONS, SMOOTH_LOSSES, [(), (3,), (4, 3), (3, 2, 3)])),
)
def test_gradient_matches_finite_differences(activation, loss, hidden):
    network, rows = (
        Network((4, *hidden, loss.units), activation),
        rows_for(loss.task, weighted=True),
    )
    weights = network.initial_weights("uniform", np.random.default_rng(1))
    nudges = 1e-6 * np.eye(network.n_weights)
    above, below = (
        Scorer(network, loss, weights + sign * nudges, rows.x).scores(rows)[0] for sign in (1, -1)
    )
    gradient = Scorer(network, loss, weights[np.newaxis], rows.x).gradient(rows)[1][0] / len(rows)
    np.testing.assert_allclose(gradient, (above - below) / 2e-6, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("sizes", [(784, 40, 10), (20, 130, 70, 3), (2000, 300, 2)])
@pytest.mark.parametrize("count", [50, 128, 300])
def test_tiled_products_give_the_plain_gradient(sizes, count):
    loss = losses.Softmax(Task("classes", sizes[-1]))
    rows = rows_for(loss.task, count, sizes[0])
    weights = np.array(
        [Network(sizes, "tanh").initial_weights("glorot", np.random.default_rng(s)) for s in (0, 1)]
    )
    plain, tiled = (
        Scorer(Network(sizes, "tanh", t), loss, weights, rows.x).gradient(rows)[1]
        for t in (False, True)
    )
    np.testing.assert_allclose(tiled, plain, atol=1e-10)


def test_two_momentum_steps_by_hand():
    # y = w x + b on the one row x = 2, target 1, from w = 0.5, b = 0.5, at rate 0.1:
    #   error 0.5,   gradient (1, 0.5),   velocity (-0.1, -0.05),   weights (0.4, 0.45)
    #   error 0.25,  gradient (0.5, 0.25), velocity 0.9 (-0.1, -0.05) - (0.05, 0.025)
    method = Method(Network((1, 1), "linear"), losses.Squared(Task("values", 1)), "sgd", 1)
    recipe, rows = (
        Recipe(learning_rate=0.1, momentum=0.9, epochs=2),
        Rows(np.array([[2.0, 1]]), np.ones((1, 1))),
    )
    progress = trained(method, recipe, [0.5, 0.5], rows, rows)
    np.testing.assert_allclose(progress.velocity[0], [-0.14, -0.07])
    np.testing.assert_allclose(progress.weights[0], [0.26, 0.38])
    np.testing.assert_allclose(progress.curves[0, :, 0], [0.125, 0.03125])


def test_delta_rule_step_by_hand():
    # All outputs are 0.5, so delta = (0.95 - 0.5) * 0.25 for the class and its negative otherwise.
    method = Method(Network((1, 2), "linear"), losses.DeltaRule(TWO), "sgd", 1)
    progress = trained(
        method, Recipe(learning_rate=1), np.zeros(4), Rows(np.array([[2.0, 1]]), np.array([1]))
    )
    np.testing.assert_allclose(progress.weights[0], [-0.225, -0.1125, 0.225, 0.1125])


def test_perceptron_rule_moves_only_the_units_that_were_wrong():
    method = Method(Network((1, 2), "linear"), losses.Perceptron(TWO), "perceptron", 1)
    progress = trained(
        method, Recipe(learning_rate=0.5), [1.0, 0, 1, 0], Rows(np.array([[2.0, 1]]), np.array([1]))
    )
    np.testing.assert_allclose(progress.weights[0], [0, -0.5, 1, 0])


def test_rows_left_over_count_no_more_than_the_others():
    method = Method(Network((1, 1), "linear"), losses.Squared(Task("values", 1)), "sgd", 4)
    rows = Rows(np.array([[0.0, 1]] * 5), np.ones((5, 1)))
    # The full batch takes the bias to 0.5. The fifth row then has a quarter of a batch's say.
    assert (
        trained(method, Recipe(learning_rate=0.5), [0.0, 0], rows).weights[0, 1] == 0.5 + 0.25 / 4
    )


@pytest.mark.parametrize("loss", [losses.Softmax(TWO), losses.Logistic(TWO)])
def test_a_confident_mistake_has_a_finite_loss_in_float32(loss):
    network, rows = (
        Network((1, loss.units), "linear"),
        Rows(np.float32([[1, 1], [1, 1]]), np.array([0, 0])),
    )
    weights = np.float32([[-500, 0, 500, 0]])[:, -network.n_weights :]
    value, error = Scorer(network, loss, weights, rows.x).scores(rows)
    assert 50 < value[0] < np.inf
    assert error[0] == 1


def test_tanh_before_the_softmax_bounds_a_ten_class_loss():
    loss, sums = losses.TanhSoftmax(Task("classes", 10)), np.array([[99.0]] + [[-99.0]] * 9)
    loss.squash(sums)
    assert loss.value(sums, loss.targets(np.array([0]), sums.dtype)) == pytest.approx(
        0.797, abs=1e-3
    )


def test_hessian_vector_product_of_a_quadratic():
    rows = rows_for(Task("values", 1), 30)
    method = Method(Network((4, 1), "linear"), losses.Squared(Task("values", 1)), "newton", 30)
    direction = np.arange(5.0)
    product = Objective(method, 0, rows, np.dtype(float)).curvature(np.ones(5), direction)
    np.testing.assert_allclose(product, rows.x.T @ rows.x @ direction / 30, rtol=1e-5)


@pytest.mark.parametrize("solver", ["lbfgs", "cg", "newton"])
def test_second_order_solvers_find_the_ridge_solution(solver):
    rows = rows_for(Task("values", 1), 30)
    method = Method(Network((4, 1), "linear"), losses.Squared(Task("values", 1)), solver, 30)
    progress = trained(method, Recipe(epochs=100, l2=2), np.zeros(5), rows, rows)
    exact = np.linalg.solve(rows.x.T @ rows.x + np.diag([2, 2, 2, 2, 0]), rows.x.T @ rows.y[:, 0])
    np.testing.assert_allclose(progress.weights[0], exact, atol=1e-4)
    assert STATUSES[progress.status[0]] == "stopped"


def test_early_stopping_keeps_the_best_epoch():
    network, loss = Network((4, 30, 3), "tanh"), losses.Softmax(CLASSES)
    noise = rows_for(CLASSES, 60)
    training, validation = Rows(noise.x[:30], noise.y[:30]), Rows(noise.x[30:], noise.y[30:])
    recipe = Recipe(learning_rate=0.1, momentum=0.9, epochs=500, patience=7)
    weights = network.initial_weights("glorot", np.random.default_rng(0))
    progress = trained(Method(network, loss, "sgd", 8), recipe, weights, training, validation)
    curve = progress.curves[0, :, 1]
    assert (progress.best_epoch[0], progress.epoch[0]) == (curve.argmin() + 1, curve.argmin() + 8)
    assert (
        Scorer(network, loss, progress.best_weights, validation.x).scores(validation)[0]
        == curve.min()
    )


@pytest.mark.parametrize(
    ("schedule", "rate", "epochs"), [("inverse_scaling", 0.05, 3), ("adaptive", 0.1 / 5**8, 10)]
)
def test_schedules(schedule, rate, epochs):
    # No epoch after the first can gain as much as this tolerance.
    method, rows = (
        Method(Network((4, 2), "linear"), losses.Squared(VALUES), "sgd", 7),
        rows_for(VALUES),
    )
    recipe = Recipe(
        learning_rate=0.1,
        epochs=99,
        patience=1 if schedule == "adaptive" else 2,
        tolerance=9,
        schedule=schedule,
    )
    progress = trained(method, recipe, np.zeros(10), rows, rows)
    assert (progress.rate[0], progress.epoch[0]) == (pytest.approx(rate), epochs)


@pytest.mark.parametrize(("activation", "bias"), [("tanh", 50), ("sigmoid", -50), ("relu", -50)])
def test_flat_units_are_counted(activation, bias):
    network = Network((4, 4, 3), activation)
    weights = network.initial_weights("uniform", np.random.default_rng(0))[np.newaxis] * 0.5
    network.layers(weights)[0][0, :, -1] = [bias, 0, 0, 0]
    assert (
        layer_health(network, losses.Softmax(CLASSES), weights, rows_for(CLASSES, 50))[0, 0, 0]
        == 0.25
    )
