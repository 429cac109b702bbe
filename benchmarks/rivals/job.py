"""What the rivals share: loading the data, logging to MLflow, and drawing one figure."""

import os
from pathlib import Path

import numpy as np
import yaml

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


def read(path):
    """The study's `sweep`, and all of its X and y."""
    study = yaml.safe_load(Path(path).read_text())
    with np.load(study["data"]["source"]) as arrays:
        return study["sweep"], arrays["X"], arrays["y"]


def prepare(x, y):
    """60% to train and 20% to validate, scaled to [-1, 1] by the training rows."""
    rows = np.random.default_rng(0).permutation(len(y))
    parts = rows[: len(y) * 3 // 5], rows[len(y) * 3 // 5 : len(y) * 4 // 5]
    training, validation = (x[part].reshape(len(part), -1).astype(np.float32) for part in parts)
    low, high = training.min(0), training.max(0)
    middle, half = (low + high) / 2, np.where(high > low, (high - low) / 2, 1)
    labels = [y[part].astype(np.int32) for part in parts]
    return (training - middle) / half, labels[0], (validation - middle) / half, labels[1]


def track(runs):
    """`runs` are pairs of a dict of settings and an (epochs, 3) array of curves."""
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    client = MlflowClient(f"sqlite:///{Path.cwd() / 'rival.db'}")
    for settings, curves in runs:
        run = client.create_run("0").info.run_id
        points = [
            Metric(key, value, 0, epoch)
            for key, curve in zip(("train_loss", "val_loss", "val_error"), curves.T, strict=True)
            for epoch, value in enumerate(curve.tolist())
        ]
        client.log_batch(run, points, [Param(key, str(value)) for key, value in settings.items()])
        client.set_terminated(run)


def errors(runs):
    """Each run's settings and its validation error at its lowest validation loss."""
    return [{**settings, "error": float(c[c[:, 1].argmin(), 2])} for settings, c in runs]


def draw(rows):
    import pandas as pd
    import seaborn as sns

    sns.lineplot(pd.DataFrame(rows), x="hidden", y="error", hue="momentum").figure.savefig(
        "rival.png"
    )


def finish(runs, tracked):
    if tracked:
        track(runs)
        draw(errors(runs))
    print(np.mean([row["error"] for row in errors(runs)]))
