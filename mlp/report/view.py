"""The sweep as the report sees it: its tables, and how to name and show what is in them."""

import math
import re
from collections.abc import Iterable

import pandas as pd

from mlp.config.grid import Setting
from mlp.results.outcome import Outcome


def number(value: float) -> str:
    """Three or four significant digits, without an exponent at everyday sizes."""
    return (
        f"{value:,.0f}"
        if 1000 <= abs(value) < 1e12
        else f"{value:.4g}"
        if abs(value) >= 10
        else f"{value:.3g}"
    )


def label(text: object, longest: int = 22) -> str:
    """A user's text made fit for a figure: short, and without control characters."""
    clean = re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", str(text))
    # Long names often differ only at their end.
    tail = longest // 3
    return clean if len(clean) <= longest else f"{clean[: longest - tail - 1]}…{clean[-tail:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def network(hidden: str) -> str:
    if hidden == "linear":
        return "no hidden layer"
    if "x" in hidden:
        return f"hidden layers of {hidden} units"
    return f"one hidden layer of {counted(int(hidden), 'unit')}"


class SweepView:
    """`summary` has a row for each of `settings`, and `runs.setting` points to that row."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.settings = outcome, list(outcome.settings)
        self.summary = outcome.summary.assign(
            depth=[len(setting.layers) for setting in self.settings],
            name=[setting.name(outcome.swept) for setting in self.settings],
            unfit=lambda table: (table.diverged > 0) * 2 + (table.pruned > 0),
        )
        places = [at for at, runs in enumerate(outcome.settings.values()) for _ in runs]
        self.runs = outcome.runs_table.assign(setting=places)
        self.chosen, self.best = (
            self.summary[self.summary[flag]].iloc[0] for flag in ("selected", "best")
        )
        self.metric: str = outcome.selected["metric"]
        self.values = outcome.task.kind == "values"
        self.part = "validation" if outcome.comparison.validated else "training"
        self._decimals = (
            2 if self.best.val_error_mean < 0.05 and len(outcome.development) > 5000 else 1
        )
        self.error_name = "RMSE" if self.values else "error"
        names = {"error": self.error_name, "balanced_error": "balanced error", "loss": "loss"}
        self.score_name = f"{self.part} {names[self.metric]}"

    @property
    def in_percent(self) -> bool:
        return not self.values and self.metric != "loss"

    def error(self, value: float) -> str:
        if math.isnan(value):
            return "–"
        return number(value) if self.values else f"{value:.{self._decimals}%}"

    def score(self, value: float) -> str:
        return number(value) if self.metric == "loss" else self.error(value)

    def setting(self, row: pd.Series) -> Setting:
        return self.settings[int(row.name)]

    def best_of(self, keys: list[str], among: pd.DataFrame | None = None) -> pd.DataFrame:
        """For each value of `keys`, the row of its best setting, in the grid's order."""
        table = self.summary if among is None else among
        ranked = table.sort_values(["unfit", "val_score", "val_loss_mean"], kind="stable")
        return ranked.drop_duplicates(keys).sort_index()

    def like(self, row: pd.Series, but: Iterable[str]) -> pd.DataFrame:
        """The settings that differ from this one only in the keys `but`, or in blank keys."""
        own = self.setting(row)
        keys = [key for key in self.outcome.swept if key not in but and own.shown(key)]
        return self.summary[
            [all(s.shown(k) in ("", own.shown(k)) for k in keys) for s in self.settings]
        ]

    def runs_of(self, settings: pd.DataFrame) -> pd.DataFrame:
        """Their runs that did not diverge."""
        return self.runs[self.runs.setting.isin(settings.index) & (self.runs.status != "diverged")]

    def value(self, at: int, key: str) -> str:
        return self.settings[at].shown(key) or "–"
