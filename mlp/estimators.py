"""scikit-learn's MLPClassifier and MLPRegressor on our engine: change the import and go on."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import neural_network
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from mlp.nn import losses
from mlp.nn.activations import Array
from mlp.nn.network import Network
from mlp.nn.progress import MAX_EPOCHS, Progress
from mlp.nn.recipe import Method, Recipe
from mlp.nn.scoring import predict
from mlp.nn.task import Rows, Task
from mlp.nn.training import train

ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}
INPUT = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}


class SparseRows:
    """A sparse matrix that the engine can take dense rows from, a batch at a time."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._matrix, self.dtype = matrix, matrix.dtype

    def __len__(self) -> int:
        return int(self._matrix.shape[0])

    def __getitem__(self, rows: slice | Array) -> Array:
        dense: Array = self._matrix[rows].toarray()
        return dense

    def take(self, rows: Array, axis: int, out: Array, mode: str) -> None:
        out[...] = self[rows.ravel()]


class MeanSquared(losses.Squared):
    """scikit-learn descends the sum over outputs, but reports and watches their mean."""

    def value(self, a: Array, t: Array) -> Array:
        return super().value(a, t) / self.units


def _with_ones(x: Any) -> Any:
    ones = np.ones((x.shape[0], 1), x.dtype)
    if sparse.issparse(x):
        return SparseRows(sparse.hstack([x, ones], "csr"))
    return np.concatenate([x, ones], axis=1, out=np.empty((len(x), x.shape[1] + 1), x.dtype))


@dataclass(eq=False, repr=False)
class _Perceptron(BaseEstimator):  # type: ignore[misc]
    """Parameters, their defaults and the fitted attributes are scikit-learn's; see its manual.

    Random numbers are drawn in the same order, so one `random_state` gives the same network.
    """

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: bool = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: int = 10
    max_fun: int = 15000

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(
            X, y, sample_weight, first=not (self.warm_start and hasattr(self, "coefs_"))
        )

    def _encode(self, y: Array, first: bool, classes: Any) -> Array:
        """The targets as the engine takes them. Sets `_loss`."""
        raise NotImplementedError

    def _fit(
        self, X: Any, y: Any, weight: Any, first: bool, once: bool = False, classes: Any = None
    ) -> Self:
        self._validate_params()
        if once and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        sizes = np.atleast_1d(self.hidden_layer_sizes).astype(int).tolist()
        if min(sizes, default=1) <= 0:
            raise ValueError(f"hidden_layer_sizes must be > 0, got {sizes}.")
        X, y = validate_data(
            self, X, y, multi_output=True, y_numeric=not is_classifier(self), reset=first, **INPUT
        )
        y = column_or_1d(y, warn=True) if y.ndim == 2 and y.shape[1] == 1 else y
        y = self._encode(y, first, classes)
        weight = None if weight is None else _check_sample_weight(weight, X)
        network = Network((X.shape[1], *sizes, self._loss.units), ACTIVATIONS[self.activation])
        rng = check_random_state(self.random_state)
        if first:
            gain = 3**-0.5 if self.activation == "logistic" else 1
            self._keep(network, network.initial_weights("glorot", rng, gain).astype(X.dtype))
            self.n_iter_, self.t_, self.loss_curve_ = 0, 0, []
            self._resume: Progress | None = None
            self.validation_scores_: Any = [] if self.early_stopping else None
        training, validation = self._rows(X, y, weight, rng)
        method, recipe = self._plan(network, training, validation, rng)
        progress = Progress.start(self._flat(network, X.dtype)[np.newaxis], method, [recipe])
        if once:
            recipe = replace(recipe, epochs=1)
        if once and self._resume:
            for name in ("velocity", "variance", "rate", "steps", "clock"):
                getattr(progress, name)[...] = getattr(self._resume, name)

        def report(now: Progress) -> None:
            print(
                f"Iteration {self.n_iter_ + now.epoch[0]}, loss = "
                f"{now.curves[0, now.epoch[0] - 1, 0]:.8f}"
            )

        ((_, ended),) = train(
            method,
            [recipe],
            progress,
            training,
            validation,
            on_epoch=report if self.verbose else None,
        )
        weights = (ended.best_weights if validation else ended.weights)[0]
        if not np.isfinite(ended.weights).all():
            raise ValueError(
                "Solver produced non-finite parameter weights. Scale the inputs, or lower "
                "learning_rate_init."
            )
        if ended.status[0] == MAX_EPOCHS and not once:
            message = (
                f"Maximum iterations ({self.max_iter}) reached and the optimization hasn't "
                "converged yet."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._keep(network, weights)
        curves = ended.curves[0]
        self._resume = ended if method.solver != "lbfgs" else None
        self.n_iter_ = len(curves)
        self.t_ += len(curves) * len(training)
        self.loss_curve_ += curves[:, 0].tolist()
        self.loss_ = self.loss_curve_[-1]
        self.best_loss_ = None if validation else min(self.loss_curve_)
        if validation:
            self.validation_scores_ = [
                *(self.validation_scores_ or []),
                *(-method.watch(curves)).tolist(),
            ]
        self.best_validation_score_ = max(self.validation_scores_) if validation else None
        return self

    def _rows(self, X: Any, y: Array, weight: Array | None, rng: Any) -> tuple[Rows, Rows | None]:
        if not self.early_stopping or self.solver == "lbfgs":
            return Rows(_with_ones(X), y, weight), None
        strata = y if self._loss.task.kind == "classes" and self._loss.units == 1 else None
        parts = train_test_split(
            np.arange(len(y)), random_state=rng, test_size=self.validation_fraction, stratify=strata
        )
        training, validation = (
            Rows(_with_ones(X[at]), y[at], None if weight is None else weight[at]) for at in parts
        )
        return training, validation

    def _plan(
        self, network: Network, training: Rows, validation: Rows | None, rng: Any
    ) -> tuple[Method, Recipe]:
        order = np.arange(len(training))

        def shuffled(seed: int, epoch: int, rows: int) -> Array:
            if self.shuffle:
                order[:] = order[rng.permutation(rows)]
            return order

        sgd, whole = self.solver == "sgd", self.solver == "lbfgs"
        method = Method(
            network,
            self._loss,
            "nesterov" if sgd and self.nesterovs_momentum else self.solver,
            200 if isinstance(self.batch_size, str) else self.batch_size,
            order=shuffled,
            watch=self._watch(validation),
            batch_mean=True,
            tick=len(training),
            power=self.power_t,
            betas=(self.beta_1, self.beta_2),
            epsilon=self.epsilon,
            minimizer_options={"gtol": self.tol, "maxfun": self.max_fun},
        )
        recipe = Recipe(
            learning_rate=self.learning_rate_init,
            momentum=self.momentum,
            l2=self.alpha,
            epochs=self.max_iter,
            patience=math.inf if whole else self.n_iter_no_change + 1,
            tolerance=self.tol,
            schedule=self.learning_rate.replace("invscaling", "inverse_scaling")
            if sgd
            else "constant",
        )
        return method, recipe

    def _watch(self, validation: Rows | None) -> Callable[[Array], Array]:
        """The training loss or, with early stopping, minus the accuracy or R²."""
        if validation is None:
            return lambda point: point[:, 0]
        if is_classifier(self):
            return lambda point: point[:, 2] - 1
        variance = validation.y.var(0).mean() or 1
        return lambda point: point[:, 2] ** 2 / variance - 1

    def _keep(self, network: Network, weights: Array) -> None:
        layers = network.layers(weights)
        self.coefs_ = [layer[:, :-1].T.copy() for layer in layers]
        self.intercepts_ = [layer[:, -1].copy() for layer in layers]
        self.n_layers_, self.n_outputs_ = len(network.sizes), network.sizes[-1]
        names = {losses.Softmax: "softmax", losses.Logistic: "logistic", losses.Poisson: "exp"}
        self.out_activation_ = names.get(type(self._loss), "identity")

    def _flat(self, network: Network, dtype: Any) -> Array:
        """From `coefs_` and `intercepts_`, which the user may have changed."""
        weights = np.empty(network.n_weights, dtype)
        for layer, coefs, intercepts in zip(
            network.layers(weights), self.coefs_, self.intercepts_, strict=True
        ):
            layer[:, :-1], layer[:, -1] = coefs.T, intercepts
        return weights

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self, "coefs_")
        X = validate_data(self, X, reset=False, **INPUT)
        network = Network((X.shape[1], *map(len, self.intercepts_)), ACTIVATIONS[self.activation])
        weights = self._flat(network, np.result_type(X.dtype, self.coefs_[0].dtype))
        return predict(network, self._loss, weights, _with_ones(X))

    def _is_stochastic(self) -> bool:
        return self.solver != "lbfgs"


class MLPClassifier(ClassifierMixin, _Perceptron):  # type: ignore[misc]
    """A drop-in for `sklearn.neural_network.MLPClassifier`."""

    _parameter_constraints = neural_network.MLPClassifier._parameter_constraints

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @available_if(_Perceptron._is_stochastic)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One epoch, keeping the optimizer's state. The first call needs all the `classes`."""
        first = not hasattr(self, "coefs_")
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return self._fit(X, y, sample_weight, first, once=True, classes=classes)

    def _encode(self, y: Array, first: bool, classes: Any) -> Array:
        seen = LabelBinarizer().fit(y)
        if first:
            self.classes_ = seen.classes_ if classes is None else np.unique(classes)
        if not np.isin(seen.classes_, self.classes_).all() or not (
            classes is None or np.array_equal(np.unique(classes), self.classes_)
        ):
            raise ValueError(
                f"`y` or `classes` has classes other than those of the first fit, {self.classes_}."
            )
        if seen.y_type_ == "multilabel-indicator":
            self._loss: losses.Loss = losses.Logistic(Task("labels", len(self.classes_)))
            dense: Array = y.toarray() if sparse.issparse(y) else y  # type: ignore[attr-defined]
            return dense
        task = Task("classes", max(2, len(self.classes_)))
        self._loss = losses.Softmax(task) if task.size > 2 else losses.Logistic(task)
        return np.searchsorted(self.classes_, y)

    def predict_proba(self, X: Any) -> Array:
        return self._outputs(X)

    def predict_log_proba(self, X: Any) -> Array:
        logarithms: Array = np.log(self._outputs(X))
        return logarithms

    def predict(self, X: Any) -> Array:
        shares = self._outputs(X)
        if self._loss.task.kind == "labels":
            return (shares > 0.5).astype(int)
        classes: Array = self.classes_.take(shares.argmax(1), mode="clip")
        return classes


@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, _Perceptron):  # type: ignore[misc]
    """A drop-in for `sklearn.neural_network.MLPRegressor`."""

    loss: str = "squared_error"
    _parameter_constraints = neural_network.MLPRegressor._parameter_constraints

    @available_if(_Perceptron._is_stochastic)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One epoch, keeping the optimizer's state."""
        return self._fit(X, y, sample_weight, not hasattr(self, "coefs_"), once=True)

    def _encode(self, y: Array, first: bool, classes: Any) -> Array:
        values: Array = check_array(y.reshape(len(y), -1), dtype=float)
        squared = MeanSquared if self._is_stochastic() else losses.Squared
        kind = losses.Poisson if self.loss == "poisson" else squared
        self._loss: losses.Loss = kind(Task("values", values.shape[1]))
        return values

    def predict(self, X: Any) -> Array:
        values = self._outputs(X)
        return values[:, 0] if values.shape[1] == 1 else values
