"""Studies whose right answer is known. `python -m tests.simulation` counts the choices."""

import numpy as np
import pandas as pd

import mlp

KINDS = (
    "normal noise",
    "heavy tails",
    "wild targets",
    "outlying inputs",
    "mistyped inputs",
    "groups",
    "few rows",
    "few rows, folds",
)


def table(kind, classes, curved, seed):
    rng, rows = np.random.default_rng(seed), 100 if kind.startswith("few") else 400
    x = rng.normal(size=(rows, 5))
    noise = rng.standard_t(2, rows) if kind == "heavy tails" else rng.normal(size=rows)
    groups = np.arange(rows) // 10
    if kind == "outlying inputs":
        x[rng.random(rows) < 0.02] *= 6
    if kind == "groups":
        noise = (noise + rng.normal(size=rows)[groups]) / np.sqrt(2)
    if not curved:
        y = x @ rng.normal(size=5) + noise
    elif classes:
        y = 4 * (abs(x[:, 0]) - abs(x[:, 1])) + noise / 2
    else:
        y = 5 * abs(x[:, 0]) + x[:, 1] + noise / 2
    if kind == "wild targets":
        y += (rng.random(rows) < 0.01) * rng.choice([-15, 15], rows)
    if kind == "mistyped inputs":
        x[rng.random(rows) < 0.01, rng.integers(5)] *= 20
    frame = pd.DataFrame(x, columns=list("abcde"))
    return frame.assign(group=groups) if kind == "groups" else frame, y > 0 if classes else y


def picks_linear(kind, classes, curved, seed):
    splits = {"groups": {"group": "group"}, "few rows, folds": {"folds": 5}}
    result = mlp.sweep(
        *table(kind, classes, curved, seed),
        cores=1,
        normalize="standard",
        hidden=["linear", 4, 16],
        activation="relu",
        momentum=0.9,
        learning_rate=[0.01, 0.05] if classes else [0.003, 0.02],
        batch_size=16 if kind.startswith("few") else 32,
        epochs=40,
        seeds=2,
        **splits.get(kind, {}),
    )
    return result.model.setting.hidden == "linear"


if __name__ == "__main__":
    for kind in KINDS:
        counts = [
            sum(picks_linear(kind, classes, curved, seed) for seed in range(1000, 1050))
            for curved in (False, True)
            for classes in (False, True)
        ]
        print("", kind, *counts, "", sep=" | ", flush=True)
