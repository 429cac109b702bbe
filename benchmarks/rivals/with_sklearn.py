"""python -m benchmarks.rivals.with_sklearn STUDY [--track]: a fit per run, on all cores."""

import sys
import warnings
from itertools import product

import numpy as np
from joblib import Parallel, delayed

from benchmarks.rivals import job


def train(sweep, data, hidden, momentum, seed):
    from sklearn.neural_network import MLPClassifier

    x, y, x_val, y_val = data
    curves = []

    class Watched(MLPClassifier):
        # Called after each epoch of one fit(); partial_fit in a loop would be much slower.
        def _update_no_improvement_count(self, *args, **kwargs):
            shares = self._forward_pass_fast(x_val, check_input=False)
            loss = -np.log(shares[np.arange(len(y_val)), y_val].clip(1e-12)).mean()
            curves.append([self.loss_, loss, np.mean(shares.argmax(1) != y_val)])

    warnings.simplefilter("ignore")
    Watched(
        [hidden],
        activation="tanh",
        solver="sgd",
        alpha=0,
        batch_size=sweep["batch_size"],
        learning_rate_init=sweep["learning_rate"],
        max_iter=sweep["epochs"],
        momentum=momentum,
        nesterovs_momentum=False,
        random_state=seed,
    ).fit(x, y)
    return {"hidden": hidden, "momentum": momentum, "seed": seed}, np.array(curves)


if __name__ == "__main__":
    sweep, x, y = job.read(sys.argv[1])
    data = job.prepare(x, y)
    cells = product(sorted(sweep["hidden"], reverse=True), sweep["momentum"], range(sweep["seeds"]))
    job.finish(
        Parallel(-1)(delayed(train)(sweep, data, *cell) for cell in cells), "--track" in sys.argv
    )
