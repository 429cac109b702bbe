import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from mlp.nn.activations import ACTIVATIONS
from mlp.nn.losses import LOSSES
from mlp.nn.minimizers import Objective, minimize
from mlp.nn.network import Network
from mlp.nn.solvers import SOLVERS
from mlp.nn.state import SCHEDULES, STATUSES, TRAIN_LOSS, Recipe, TrainingState
from mlp.nn.task import Rows, Sparse, Task
from mlp.nn.training import Trainer, seeded_orders
from tests.helpers import ROOT, call

CLASSES, TWO, LABELS = Task("classes", 3), Task("classes", 2), Task("labels", 3)
VALUE, VALUES = Task("values", 1), Task("values", 2)
SOFTMAX, SQUARED = LOSSES["cross_entropy", "softmax"], LOSSES["squared", "linear"]
SMOOTH_LOSSES = [
    pytest.param(loss, task, id=f"{'-'.join(name)}-{task.size}-{task.kind}")
    for name, loss in LOSSES.items()
    for task in (CLASSES, TWO, LABELS, VALUES)
    if task.kind in (loss.tasks or ["values"]) and name[0] != "perceptron"
]


def rows_for(task, count=7, inputs=4, weighted=False):
    rng = np.random.default_rng(0)
    y = {
        "classes": rng.integers(task.size, size=count),
        "labels": rng.integers(2, size=(count, task.size)),
        "values": rng.random((count, task.size)),
    }[task.kind]
    return Rows(rng.normal(size=(count, inputs)), y, rng.random(count) + 0.5 if weighted else None)


def trainer(network, loss, task, weights, rows, validation=None, **keys):
    recipe = Recipe(**keys) if validation else Recipe(watched=TRAIN_LOSS, **keys)
    state = TrainingState.start(np.asarray(weights), recipe)
    return Trainer(network, loss, task, recipe, state, rows, validation)


def trained(*arguments, **keys):
    run = trainer(*arguments, **keys)
    list(run.train(seeded_orders(0)))
    return run.state()


def plain_loss(network, loss, task, weights, rows):
    """By NumPy alone, with none of the compiled code."""
    a = network.sums(weights, rows.x)
    t = np.eye(task.size)[rows.y][:, -a.shape[1] :] if task.kind == "classes" else rows.y
    return loss.value(a, loss.output(a), t)[:, 0] @ rows.weight


@pytest.mark.parametrize(("loss", "task"), SMOOTH_LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_gradient_matches_finite_differences_at_every_depth(activation, loss, task):
    rows = rows_for(task, weighted=True)
    for hidden in [(), (3,), (4, 3), (3, 2, 3)]:
        network = Network((4, *hidden, loss.units(task)), activation)
        weights = network.initial_weights("uniform", np.random.default_rng(1))
        value, gradient = trainer(network, loss, task, weights, rows).gradient(weights)
        above, below = (
            np.array([plain_loss(network, loss, task, weights + n, rows) for n in nudges])
            for nudges in (sign * 1e-6 * np.eye(len(weights)) for sign in (1, -1))
        )
        assert value == pytest.approx(plain_loss(network, loss, task, weights, rows), rel=1e-12)
        np.testing.assert_allclose(gradient, (above - below) / 2e-6, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 2, 7, 50, 300])
@pytest.mark.parametrize(
    "sizes", [(784, 40, 10), (20, 130, 70, 3), (3, 600, 530, 37), (1, 1, 2), (9, 24, 128, 17)]
)
def test_products_of_every_shape_give_numpys_gradient(sizes, count, dtype):
    network, task = Network(sizes, "tanh"), Task("classes", sizes[-1])
    rows = rows_for(task, count, sizes[0])
    weights = network.initial_weights("glorot", np.random.default_rng(0))
    layers, outputs = network.layers(weights), [rows.x]
    for layer in layers[:-1]:
        outputs.append(np.tanh(outputs[-1] @ layer[:, :-1].T + layer[:, -1]))
    delta = SOFTMAX.output(network.sums(weights, rows.x)) - np.eye(task.size)[rows.y]
    expected = []
    for layer, below in zip(layers[::-1], outputs[::-1], strict=True):
        expected.insert(0, np.column_stack([delta.T @ below, delta.sum(0)]).ravel())
        delta = delta @ layer[:, :-1] * (1 - below**2)
    gradient = trainer(network, SOFTMAX, task, weights.astype(dtype), rows).gradient(weights)[1]
    np.testing.assert_allclose(gradient, np.concatenate(expected), atol=2000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_compiled_activations_equal_numpys_far_out_and_keep_a_nan(name):
    x = np.array([-1e4, -90, -20, -1e-3, 0, 1e-3, 0.7, 20, 90, 1e4, np.nan])
    network, rows = Network((1, 1, 1), name), Rows(x[:, None], np.zeros((len(x), 1)))
    weights = np.float32([1, 0, 1, 0])
    run = trainer(network, SQUARED, VALUE, weights, rows)
    with np.errstate(all="ignore"):
        expected = np.abs(ACTIVATIONS[name].function(x))
    np.testing.assert_allclose(
        run.scores(weights, run.run.training)[1] ** 0.5, expected, 1e-6, 3e-7
    )


def test_sparse_inputs_give_the_dense_gradient():
    dense, network = rows_for(CLASSES, 30, 5), Network((5, 4, 3), "tanh")
    dense.x[:, 2:] = np.eye(3)[dense.y[::-1]]
    sparse = Rows(
        dense.x[:, :2], dense.y, None, Sparse(np.arange(31), 2 + dense.y[::-1], np.ones(30))
    )
    weights = network.initial_weights("glorot", np.random.default_rng(0))
    first, second = (
        trainer(network, SOFTMAX, CLASSES, weights, r).gradient(weights)[1] for r in (dense, sparse)
    )
    np.testing.assert_array_equal(first, second)


def test_two_momentum_steps_by_hand():
    # y = w x + b on the one row x = 2, target 1, from w = 0.5, b = 0.5, at rate 0.1:
    #   error 0.5,   gradient (1, 0.5),   velocity (-0.1, -0.05),   weights (0.4, 0.45)
    #   error 0.25,  gradient (0.5, 0.25), velocity 0.9 (-0.1, -0.05) - (0.05, 0.025)
    rows, keys = Rows(np.array([[2.0]]), np.ones((1, 1))), {"learning_rate": 0.1, "momentum": 0.9}
    state = trained(Network((1, 1), "linear"), SQUARED, VALUE, [0.5, 0.5], rows, epochs=2, **keys)
    np.testing.assert_allclose(state.velocity, [-0.14, -0.07])
    np.testing.assert_allclose(state.weights, [0.26, 0.38])
    np.testing.assert_allclose(state.curves[:, 0], [0.125, 0.03125])


def test_the_manuals_worked_step_and_its_lines_of_code():
    page = (ROOT / "docs" / "backpropagation.md").read_text("utf-8")
    table = dict(re.findall(r"(?m)^\| ([^|]+?) \|.*\| ([-−\d., ;]+) \|$", page))

    def printed(*names):
        cells = re.split("[,;]", ",".join(table[name] for name in names).replace("−", "-"))
        return np.array(cells, float)

    network, loss = Network((2, 2, 1), "sigmoid"), LOSSES["squared", "sigmoid"]
    weights, rows = (
        printed("hidden weights", "output weights"),
        Rows(printed("inputs")[None], np.ones((1, 1))),
    )
    run = trainer(network, loss, Task("labels", 1), weights, rows, learning_rate=0.5)
    value, gradient = run.gradient(weights)
    hidden, output = (run.layer(number, 1) for number in (0, 1))
    computed = {
        "hidden sums": hidden.sums,
        "hidden outputs": hidden.outputs,
        "output sum": output.sums,
        "output": loss.output(output.sums),
        "loss": value,
        "output delta": output.delta,
        "hidden deltas": hidden.delta,
        "hidden gradient": gradient[:6],
        "output gradient": gradient[6:],
    }
    for name, values in computed.items():
        np.testing.assert_allclose(np.ravel(values), printed(name), atol=5e-5, err_msg=name)
    list(run.train(seeded_orders(0)))
    after = printed("new hidden weights", "new output weights")
    np.testing.assert_allclose(run.state().weights, after, atol=5e-5)
    source = "".join(path.read_text("utf-8") for path in (ROOT / "mlp" / "nn").glob("*.py"))
    quoted = re.findall(r"(?m)\| `([^`]+)` \|$", page)
    assert len(quoted) > 12
    assert [line for line in quoted if line not in source] == []


@pytest.mark.parametrize(
    ("loss", "before", "rate", "after"),
    [
        # All outputs are 0.5, so delta = (0.95 - 0.5) * 0.25 for the class, else its negative.
        (("squared", "sigmoid"), [0.0] * 4, 1, [-0.225, -0.1125, 0.225, 0.1125]),
        # The perceptron rule moves only the unit that was wrong.
        (("perceptron", "step"), [1.0, 0, 1, 0], 0.5, [0, -0.5, 1, 0]),
    ],
)
def test_a_step_by_hand(loss, before, rate, after):
    rows = Rows(np.array([[2.0]]), np.array([1]))
    state = trained(Network((1, 2), "linear"), LOSSES[loss], TWO, before, rows, learning_rate=rate)
    np.testing.assert_allclose(state.weights, after)


def test_rows_left_over_count_no_more_than_the_others():
    rows, keys = Rows(np.zeros((5, 1)), np.ones((5, 1))), {"learning_rate": 0.5, "batch_size": 4}
    # The full batch takes the bias to 0.5. The fifth row then has a quarter of a batch's say.
    state = trained(Network((1, 1), "linear"), SQUARED, VALUE, [0.0, 0], rows, **keys)
    assert state.weights[1] == 0.5 + 0.25 / 4


def test_each_epoch_has_its_own_even_shuffle():
    orders = np.empty((6000, 4), np.int32)
    seeded_orders(3)(orders, 0)
    found, counts = np.unique(orders, axis=0, return_counts=True)
    assert (np.sort(found) == np.arange(4)).all()
    assert len(found) == 24
    assert 190 < counts.min() < counts.max() < 310


@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_a_confident_mistake_has_a_finite_loss_in_float32(output):
    loss = LOSSES["cross_entropy", output]
    network, rows = Network((1, loss.units(TWO)), "linear"), Rows(np.ones((2, 1)), np.array([0, 0]))
    weights = np.float32([-500, 0, 500, 0])[-network.n_weights :]
    run = trainer(network, loss, TWO, weights, rows)
    losses, errors = run.scores(weights, run.run.training)
    assert 50 < losses[0] < np.inf
    assert errors.tolist() == [1, 1]


def test_tanh_before_the_softmax_bounds_a_ten_class_loss():
    loss, sums = LOSSES["cross_entropy", "tanh_softmax"], np.array([[99.0] + [-99.0] * 9])
    assert loss.value(sums, loss.output(sums), np.eye(10)[:1]) == pytest.approx(0.797, abs=1e-3)


def test_hessian_vector_product_of_a_quadratic():
    rows, direction = rows_for(VALUE, 30), np.arange(5.0)
    run = trainer(Network((4, 1), "linear"), SQUARED, VALUE, np.ones(5), rows)
    x = np.column_stack([rows.x, np.ones(30)])
    found = Objective(run).curvature(np.ones(5), direction)
    np.testing.assert_allclose(found, x.T @ x @ direction / 30, rtol=1e-5)


@pytest.mark.parametrize("solver", ["lbfgs", "cg", "newton"])
def test_second_order_solvers_find_the_ridge_solution(solver):
    rows = rows_for(VALUE, 600)
    run = trainer(Network((4, 1), "linear"), SQUARED, VALUE, np.zeros(5), rows, epochs=100, l2=200)
    minimize(run, SOLVERS[solver].minimizer, lambda epochs: None)
    x = np.column_stack([rows.x, np.ones(600)])
    exact = np.linalg.solve(x.T @ x + np.diag([200] * 4 + [0]), x.T @ rows.y[:, 0])
    np.testing.assert_allclose(run.state().weights, exact, atol=1e-4)
    assert STATUSES[run.state().status] == "stopped"


def test_early_stopping_keeps_the_best_epoch():
    network, noise = Network((4, 30, 3), "tanh"), rows_for(CLASSES, 60)
    training, validation = Rows(noise.x[:30], noise.y[:30]), Rows(noise.x[30:], noise.y[30:])
    weights = network.initial_weights("glorot", np.random.default_rng(0))
    keys = {"learning_rate": 0.1, "momentum": 0.9, "epochs": 500, "patience": 7, "batch_size": 8}
    state = trained(network, SOFTMAX, CLASSES, weights, training, validation, **keys)
    curve, checked = state.curves[:, 1], Rows(validation.x, validation.y, np.ones(30) / 30)
    assert (state.best_epoch, state.epoch) == (curve.argmin() + 1, curve.argmin() + 8)
    assert plain_loss(network, SOFTMAX, CLASSES, state.best_weights, checked) == pytest.approx(
        curve.min()
    )


@pytest.mark.parametrize(
    ("schedule", "patience", "rate", "epochs"),
    [("inverse_scaling", 2, 0.05, 3), ("adaptive", 1, 0.1 / 5**8, 10)],
)
def test_schedules(schedule, patience, rate, epochs):
    # No epoch after the first can gain as much as this tolerance.
    keys = {"learning_rate": 0.1, "epochs": 99, "tolerance": 9, "batch_size": 7}
    keys |= {"patience": patience, "schedule": SCHEDULES.index(schedule)}
    state = trained(
        Network((4, 2), "linear"), SQUARED, VALUES, np.zeros(10), rows_for(VALUES), **keys
    )
    assert (state.rate, state.epoch) == (pytest.approx(rate), epochs)


@pytest.mark.parametrize(("activation", "bias"), [("tanh", 50), ("sigmoid", -50), ("relu", -50)])
def test_flat_units_are_counted(activation, bias):
    network = Network((4, 4, 3), activation)
    weights = network.initial_weights("uniform", np.random.default_rng(0)) * 0.5
    network.layers(weights)[0][:, -1] = [bias, 0, 0, 0]
    run = trainer(network, SOFTMAX, CLASSES, weights, rows_for(CLASSES, 50))
    assert run.health(weights)[0, 0] == 0.25


SWEEP = """
import numpy as np, mlp
x = np.random.default_rng(0).normal(size=(60, 5))
keys = dict(hidden="37x9", momentum=0.9, seeds=1, epochs=3, batch_size=7, l2=0.1, cores=1)
runs = mlp.sweep(x, x.argmax(1), activation=ACTIVATIONS, solver=["sgd", "adam"], **keys).runs
print(*runs.val_loss, *runs.first_gradient, *runs.train_error)
"""


def sweep_command(activations=tuple(ACTIVATIONS)):
    return [sys.executable, "-c", SWEEP.replace("ACTIVATIONS", repr(activations))]


def test_with_the_jit_off_it_is_plain_python_and_agrees(tmp_path):
    plain = call(sweep_command(), tmp_path, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    compiled = call(sweep_command(), tmp_path)
    assert "Warning" not in plain.stderr
    np.testing.assert_allclose(
        *(np.array(d.stdout.split(), float) for d in (plain, compiled)), 1e-4
    )


@pytest.mark.long
def test_an_edit_compiles_once_among_processes_in_a_read_only_install(tmp_path):
    """It also adds an activation by one entry, and compiles for the narrowest vectors."""
    code = shutil.copytree(ROOT / "mlp", tmp_path / "code" / "mlp")
    expected = call(sweep_command(["tanh"]), tmp_path).stdout.split()
    with (code / "nn" / "activations.py").open("a") as file:
        slope = "(1 - np.tanh(a) ** 2) * ((a < 99) & ~(a > 99) | (a > 999))"
        file.write(f'ACTIVATIONS["twin"] = Activation(np.tanh, lambda a, y: {slope})\n')
    shutil.rmtree(code / "nn" / "__pycache__")
    (code / "nn" / "__pycache__").touch()  # Not even root can write below a file.
    places = {"PYTHONPATH": str(code.parent), "XDG_CACHE_HOME": str(tmp_path / "user")}
    options = {"env": os.environ | places | {"NUMBA_CPU_FEATURES": ""}, "cwd": tmp_path}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    started = [subprocess.Popen(sweep_command(["twin"]), **options, **pipes) for _ in range(3)]
    outputs, notes = zip(*(process.communicate() for process in started), strict=True)
    assert sum("Compiling the engine" in note for note in notes) == 1, notes
    assert len(set(outputs)) == 1
    np.testing.assert_allclose(np.array(outputs[0].split(), float), np.array(expected, float), 1e-4)


def test_the_cache_is_keyed_by_every_file_of_the_engine(tmp_path):
    code = shutil.copytree(ROOT / "mlp", tmp_path / "mlp")
    name = [sys.executable, "-c", "from mlp.nn.epochs import advance as a; print(a.__qualname__)"]
    before = call(name, tmp_path).stdout
    with (code / "nn" / "solvers.py").open("a") as file:
        file.write("# edited\n")
    assert call(name, tmp_path).stdout != before


def test_predicting_loads_no_compiler(tmp_path):
    model = ROOT / "tests" / "fixtures" / "format-1" / "results" / "loans"
    predict = f"mlp.load({str(model)!r}).predict([[1, 2, 3, 'Oslo']])"
    script = f"import mlp, sys; {predict}; print(*sys.modules)"
    assert "numba" not in call([sys.executable, "-c", script], tmp_path).stdout.split()
