"""scikit-learn's MLPClassifier and MLPRegressor on our engine: change the import and go on."""

import math
import warnings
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

from mlp.config import limits
from mlp.nn.activations import Array
from mlp.nn.losses import LOSSES
from mlp.nn.network import Network
from mlp.nn.solvers import SOLVERS
from mlp.nn.state import MAX_EPOCHS, SCHEDULES, TRAIN_LOSS, VAL_ERROR, Recipe, TrainingState
from mlp.nn.task import Rows, Sparse, Task

ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}
INPUT = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}
RESUMED = ("velocity", "variance", "rate", "steps", "momentum_power", "beta2_power", "clock")
OUTPUT_NAMES = {"sigmoid": "logistic", "linear": "identity"}


def _rows(x: Any, y: Array, weight: Array | None) -> Rows:
    if not sparse.issparse(x):
        return Rows(x, y, weight)
    return Rows(np.empty((len(y), 0), x.dtype), y, weight, Sparse(x.indptr, x.indices, x.data))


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
        """The targets as the engine takes them. Sets `_task`, and `_loss`, a key of LOSSES."""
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
        units = LOSSES[self._loss].units(self._task)
        network = Network((X.shape[1], *sizes, units), ACTIVATIONS[self.activation])
        rng = check_random_state(self.random_state)
        if first:
            gain = 3**-0.5 if self.activation == "logistic" else 1
            self._keep(network, network.initial_weights("glorot", rng, gain).astype(X.dtype))
            self.n_iter_, self.t_, self.loss_curve_ = 0, 0, []
            self._resume: TrainingState | None = None
            self.validation_scores_: Any = [] if self.early_stopping else None
        training, validation = self._parts(X, y, weight, rng)
        recipe = self._recipe(training, validation, once)
        state = TrainingState.start(self._flat(network, X.dtype), recipe)
        if once and self._resume:
            state = replace(state, **{name: getattr(self._resume, name) for name in RESUMED})
        state = self._train(network, recipe, state, training, validation, rng)
        if not np.isfinite(state.weights).all():
            raise ValueError(
                "Solver produced non-finite parameter weights. Scale the inputs, or lower "
                "learning_rate_init."
            )
        if state.status == MAX_EPOCHS and not once:
            message = (
                f"Maximum iterations ({self.max_iter}) reached and the optimization hasn't "
                "converged yet."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._keep(network, state.best_weights if validation else state.weights)
        self._resume = state if self._is_stochastic() else None
        self.n_iter_ = state.epoch
        self.t_ += state.epoch * len(training)
        self.loss_curve_ += state.curves[:, TRAIN_LOSS].tolist()
        self.loss_ = self.loss_curve_[-1]
        self.best_loss_ = None if validation else min(self.loss_curve_)
        if validation:
            errors = state.curves[:, VAL_ERROR] ** (1 if is_classifier(self) else 2)
            scores = 1 - recipe.watched_scale * errors
            self.validation_scores_ = [*(self.validation_scores_ or []), *scores.tolist()]
        self.best_validation_score_ = max(self.validation_scores_) if validation else None
        return self

    def _train(
        self,
        network: Network,
        recipe: Recipe,
        state: TrainingState,
        training: Rows,
        validation: Rows | None,
        rng: Any,
    ) -> TrainingState:
        # Imported here, so that a fitted estimator predicts without loading the compiler.
        from mlp.nn.minimizers import minimize
        from mlp.nn.threads import check_cancelled, in_threads
        from mlp.nn.training import Trainer

        loss, order, shown = LOSSES[self._loss], np.arange(len(training)), 0
        trainer = Trainer(network, loss, self._task, recipe, state, training, validation)

        def shuffled(orders: Array, first: int) -> None:
            for own in orders:
                if self.shuffle:
                    rng.shuffle(order)
                own[:] = order

        def report(epochs: float) -> None:
            nonlocal shown
            check_cancelled()
            while self.verbose and shown < int(epochs):
                value, shown = trainer.run.curves[shown, TRAIN_LOSS], shown + 1
                print(f"Iteration {self.n_iter_ + shown}, loss = {value:.8f}")

        def train(_: None) -> TrainingState:
            if method := SOLVERS[self.solver].minimizer:
                minimize(trainer, method, report, gtol=self.tol, maxfun=self.max_fun)
            else:
                for epochs in trainer.train(shuffled):
                    report(epochs)
            return trainer.state()

        (ended,) = in_threads(train, [None], limits.cores())
        return ended

    def _parts(self, X: Any, y: Array, weight: Array | None, rng: Any) -> tuple[Rows, Rows | None]:
        if not self.early_stopping or not self._is_stochastic():
            return _rows(X, y, weight), None
        strata = y if self._task.kind == "classes" and self._task.size == 2 else None
        parts = train_test_split(
            np.arange(len(y)), random_state=rng, test_size=self.validation_fraction, stratify=strata
        )
        training, validation = (
            _rows(X[at], y[at], None if weight is None else weight[at]) for at in parts
        )
        return training, validation

    def _recipe(self, training: Rows, validation: Rows | None, once: bool) -> Recipe:
        sgd, stochastic = self.solver == "sgd", self._is_stochastic()
        schedule = self.learning_rate.replace("invscaling", "inverse_scaling")
        # With early stopping it watches the accuracy or R²; else the training loss.
        variance = validation.y.var(0).mean() if validation and not is_classifier(self) else 1
        return Recipe(
            solver=list(SOLVERS).index(
                "nesterov" if sgd and self.nesterovs_momentum else self.solver
            ),
            schedule=SCHEDULES.index(schedule if sgd else "constant"),
            batch_size=200 if isinstance(self.batch_size, str) else self.batch_size,
            epochs=1 if once else self.max_iter,
            learning_rate=self.learning_rate_init,
            momentum=self.momentum if sgd else self.beta_1,
            l2=self.alpha,
            patience=self.n_iter_no_change + 1 if stochastic else math.inf,
            tolerance=self.tol,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            batch_mean=True,
            tick=len(training),
            power=self.power_t,
            watched=VAL_ERROR if validation else TRAIN_LOSS,
            watched_scale=1 / (variance or 1),
            # scikit-learn descends the sum over outputs, but reports and watches their mean.
            loss_scale=1 / self._task.size if self._loss[0] == "squared" else 1,
        )

    def _keep(self, network: Network, weights: Array) -> None:
        layers = network.layers(weights)
        self.coefs_ = [layer[:, :-1].T.copy() for layer in layers]
        self.intercepts_ = [layer[:, -1].copy() for layer in layers]
        self.n_layers_, self.n_outputs_ = len(network.sizes), network.sizes[-1]
        self.out_activation_ = OUTPUT_NAMES.get(self._loss[1], self._loss[1])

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
        with np.errstate(over="ignore"):
            return LOSSES[self._loss].predict(network.sums(weights, X), self._task)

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
            self._task, self._loss = (
                Task("labels", len(self.classes_)),
                ("cross_entropy", "sigmoid"),
            )
            dense: Array = y.toarray() if sparse.issparse(y) else y  # type: ignore[attr-defined]
            return dense
        self._task = Task("classes", max(2, len(self.classes_)))
        self._loss = ("cross_entropy", "softmax" if self._task.size > 2 else "sigmoid")
        return np.searchsorted(self.classes_, y)

    def predict_proba(self, X: Any) -> Array:
        return self._outputs(X)

    def predict_log_proba(self, X: Any) -> Array:
        logarithms: Array = np.log(self._outputs(X))
        return logarithms

    def predict(self, X: Any) -> Array:
        shares = self._outputs(X)
        if self._task.kind == "labels":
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
        self._task = Task("values", values.shape[1])
        self._loss = ("poisson", "exp") if self.loss == "poisson" else ("squared", "linear")
        return values

    def predict(self, X: Any) -> Array:
        values = self._outputs(X)
        return values[:, 0] if values.shape[1] == 1 else values
