import numpy as np
import pytest
from scipy import sparse
from sklearn import neural_network
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import mlp

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = make_classification(130, 6, n_informative=4, n_classes=3, random_state=0)
TARGETS = {
    "classes": ("MLPClassifier", np.array(["a", "b", "c"])[Y]),
    "two classes": ("MLPClassifier", Y == 1),
    "labels": ("MLPClassifier", (X[:, :3] > 0).astype(int)),
    "value": ("MLPRegressor", X[:, 0] * X[:, 1]),
    "values": ("MLPRegressor", np.sin(X[:, :2])),
}


def twins(name, **parameters):
    given = {
        "hidden_layer_sizes": (5, 4),
        "batch_size": 32,
        "max_iter": 25,
        "random_state": 3,
        "alpha": 0.1,
    }
    return [getattr(home, name)(**given | parameters) for home in (mlp, neural_network)]


def assert_same(ours, theirs):
    for own, other in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        np.testing.assert_allclose(own, other, atol=1e-8)
    assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_scikit_learns_own_checks(name):
    assert getattr(mlp, name)().get_params() == getattr(neural_network, name)().get_params()
    results = check_estimator(getattr(mlp, name)(), on_skip=None)
    assert all("decision_function" in r["check_name"] for r in results if r["status"] != "passed")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "parameters",
    [
        {
            "solver": "sgd",
            "nesterovs_momentum": False,
            "activation": "logistic",
            "learning_rate_init": 0.1,
        },
        {
            "solver": "sgd",
            "activation": "tanh",
            "learning_rate": "invscaling",
            "learning_rate_init": 0.1,
        },
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.1, "n_iter_no_change": 1},
        {"solver": "adam", "activation": "identity", "batch_size": 1, "max_iter": 3},
        {"solver": "lbfgs", "activation": "tanh", "max_iter": 8},
    ],
)
def test_steps_equal_scikit_learns(target, parameters):
    name, y = TARGETS[target]
    if parameters["solver"] == "lbfgs" and target == "values":
        y = y[:, 1]  # With several, scikit-learn's gradient is not that of its loss.
    ours, theirs = (twin.fit(X, y) for twin in twins(name, **parameters))
    assert_same(ours, theirs)
    method = "predict_proba" if name == "MLPClassifier" else "predict"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-7)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))
    # We take the penalty once an epoch, and scikit-learn at every step.
    assert ours.loss_ == pytest.approx(theirs.loss_, rel=0.05)


@pytest.mark.parametrize("target", ["classes", "two classes", "value"])
def test_early_stopping_equals_scikit_learns(target):
    name, y = TARGETS[target]
    ours, theirs = (
        t.fit(X, y)
        for t in twins(name, early_stopping=True, learning_rate_init=0.03, n_iter_no_change=3)
    )
    assert_same(ours, theirs)
    np.testing.assert_allclose(ours.validation_scores_, theirs.validation_scores_)


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_partial_fit_keeps_the_optimizer_and_takes_changed_weights(solver):
    pair = twins("MLPClassifier", solver=solver)
    for twin in pair:
        for rows in (slice(70), slice(70, None), slice(40)):
            twin.partial_fit(X[rows], Y[rows], classes=[0, 1, 2])
            twin.coefs_[0] *= 0.5
    assert_same(*pair)
    assert len(pair[0].loss_curve_) == 3


def test_sparse_rows_weights_and_counts():
    weight = np.arange(len(Y)) % 3 + 0.5
    assert_same(
        *(t.fit(sparse.csr_array(X), Y, weight) for t in twins("MLPRegressor", loss="poisson"))
    )


def test_in_a_pipeline_and_a_grid_search():
    for name, y in (TARGETS["classes"], TARGETS["value"]):
        pipeline = make_pipeline(
            StandardScaler(), getattr(mlp, name)(solver="lbfgs", random_state=0)
        )
        key = f"{name.lower()}__hidden_layer_sizes"
        assert GridSearchCV(pipeline, {key: [(1,), (20,)]}, cv=3).fit(X, y).best_params_ == {
            key: (20,)
        }
