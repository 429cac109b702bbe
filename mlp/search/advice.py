"""A study that suits a table, from its size and its columns alone."""

from typing import Any

import numpy as np

from mlp.config import grid
from mlp.config.loading import parse_study
from mlp.data.columns.categories import loose
from mlp.data.dataset import Dataset
from mlp.data.preprocessing import MOST_LEVELS
from mlp.data.splits import SPELLINGS, VALIDATION
from mlp.data.table import Table, words
from mlp.nn.task import Task
from mlp.search.cost import epoch_seconds
from mlp.search.folds import Shape

BUDGET = 110.0
"""Core-seconds if every run went to its last epoch. Early stopping ends most by half-way."""
FOLDS_BELOW = 5000
CODES = {
    "hour",
    "hr",
    "month",
    "mnth",
    "weekday",
    "dow",
    "season",
    "quarter",
    "type",
    "region",
    "code",
}
LADDER = ("linear", "4", "16", "64", "64x64", "128x128", "256x256")


def split_column(table: Table) -> str | None:
    """A column that already says which rows train and which test."""
    for name, column in table.frame.items():
        if words(name) in (["is", "train"], ["is", "test"]):
            return str(name)
        if loose(str(column.iloc[0]).strip()) in SPELLINGS:
            keys = {loose(str(cell).strip()) for cell in column.unique()}
            if len(keys) > 1 and keys <= set(SPELLINGS):
                return str(name)
    return None


def coded_columns(dataset: Dataset) -> list[str]:
    """Whole numbers named like codes, with rows enough to learn each value apart."""
    part, found = dataset.development, []
    for name, known in dataset.schema.types.items():
        if known.kind == "number" and CODES & set(words(name)[-1:]):
            values = np.unique(part.frame[name].to_numpy(float)[part.at])
            values = values[np.isfinite(values)]
            if 2 < len(values) <= min(60, len(part) / 50) and (values == values.round()).all():
                found.append(name)
    return found


def folds(table: Table, dataset: Dataset, split: dict[str, Any]) -> int | None:
    """Cross-validation where there are few rows or few groups, unless validation rows are given."""
    stated = table.frame[split["column"]].unique() if "column" in split else ()
    if any(SPELLINGS.get(loose(str(cell).strip())) == VALIDATION for cell in stated):
        return None
    rows, group = len(dataset.development), split.get("group")
    units = int(0.8 * table.frame[group].nunique()) if group in table.frame else rows
    return min(5, units) if units > 2 and (rows < FOLDS_BELOW or units < 100) else None


def propose_sweep(dataset: Dataset) -> dict[str, Any]:
    """The widest grid that fits the budget."""
    part, target = dataset.development, dataset.schema.target
    inputs = sum(
        min(MOST_LEVELS, part.frame[name].nunique()) if known.kind == "category" else 1
        for name, known in dataset.schema.types.items()
    )
    task, rows = Task(target.kind, target.size), int(0.8 * len(part))
    shape = Shape(task, inputs, rows, len(part) - rows, "")
    batch_size = 16 if rows < 500 else 32 if rows < 5000 else 64 if rows < 30_000 else 128
    hidden = list(LADDER[: 4 if rows < 300 else 5 if rows < 1000 else 6 if rows < 5000 else 7])
    keys: dict[str, Any] = {
        "hidden": hidden,
        "momentum": [0, 0.9],
        "learning_rate": [0.003, 0.02] if target.kind == "values" else [0.01, 0.05],
        "activation": "relu",
        "batch_size": batch_size,
        "epochs": 200,
        "patience": 15,
        "seeds": 2 if dataset.folds else 3,
    }

    def seconds() -> float:
        study = parse_study({"data": {"source": "table"}, "sweep": keys})
        runs = keys["seeds"] * (dataset.folds or 1)
        costs = [epoch_seconds(setting, shape) for setting in grid.settings(study, task)]
        return float(keys["epochs"] * runs * sum(costs))

    cheaper: list[dict[str, Any]] = [
        {"epochs": 120},
        {"seeds": 1 if dataset.folds else 2},
        {"hidden": hidden[:6]},
        {"epochs": 80, "patience": 10},
        {"learning_rate": keys["learning_rate"][1:]},
        {"epochs": 50, "patience": 8},
        {"hidden": hidden[:5]},
        {"epochs": 25, "patience": 5},
        {"seeds": 1},
    ]
    while cheaper and seconds() > BUDGET:
        keys |= cheaper.pop(0)
    return keys
