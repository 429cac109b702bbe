"""Choosing the columns to learn from, and learning their categories."""

import re
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from mlp.config import limits
from mlp.data.checks.ids import find_counter, find_group, find_text
from mlp.data.checks.leaks import find_leaks
from mlp.data.columns import Category, Type
from mlp.data.table import Finding, words
from mlp.data.target import Target
from mlp.errors import MlpError, listing
from mlp.nn.activations import Array

GROUP_ROWS = 200_000
DATE_NAME = re.compile(r"(?<!\bto )\b(date|datetime|timestamp)\b| (at|on)$")


@dataclass
class ColumnSelector:
    """`kept` columns are wanted whatever they look like, and `coded` ones are stated categories."""

    frame: pd.DataFrame
    types: dict[str, Type]
    kept: set[str]
    coded: set[str]
    header: bool
    dropped: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def contents(self, rows: Array) -> pd.DataFrame:
        """The columns in which a copy equals its original: all but those that label rows."""
        sample = self.frame.iloc[rows[self._sample(rows)]]
        return self.frame[[name for name, column in sample.items() if not self._label(column)]]

    def select(self, rows: Array, target: Target, y: Array, groups: Array | None) -> None:
        """Judge by `rows`, none of them test rows. `frame` and `types` become the features."""
        sampled = self._sample(rows)
        for name, sample in self.frame.iloc[rows[sampled]].items():
            wanted = name in self.kept or name in self.coded
            found = None if wanted else self._group(name, rows[:GROUP_ROWS], y, groups)
            found = found or self._label(sample, y[sampled])
            if not (found and found.kind != "counter") and sample.dtype == "category":
                self._learn_values(name, rows, y)
                sample = self.frame[name].iloc[rows[sampled]]
            found = _without_content(sample, self.frame[name], rows) or found
            if found and found.kind != "counter":
                self.dropped[name] = found.message
                found = Finding(found.kind, [name], f"Dropped {name!r}: {found.message}.")
            elif self.types[name].kind == "number" and name not in self.kept:
                found = _serial_dates(sample) or found
            self.findings += [found] if found else []
        self.types = {n: found for n, found in self.types.items() if n not in self.dropped}
        self.frame = self.frame[list(self.types)]
        self.findings += find_leaks(self.frame, rows, target, y, self.kept)
        sample = self.frame.iloc[rows[sampled]]
        if gaps := list(sample.columns[sample.isna().any()]):
            message = (
                f"Missing values in {listing(gaps)} are filled with the training median, and "
                "an extra input marks them."
            )
            self.findings.append(Finding("missing_values", gaps, message))

    def _sample(self, rows: Array) -> Array:
        size = min(20_000, max(2000, 2_000_000 // (1 + self.frame.shape[1])))
        return np.sort(np.random.default_rng(0).permutation(len(rows))[:size])

    def _label(self, sample: pd.Series, y: Array | None = None) -> Finding | None:
        wanted = sample.name in self.kept or sample.name in self.coded
        if wanted or self.types[sample.name].kind == "date":
            return None
        if sample.dtype == "category":
            return find_text(sample)
        return find_counter(sample, self.header, len(self.frame), y)

    def _group(self, name: str, rows: Array, y: Array, groups: Array | None) -> Finding | None:
        """A repeating id stops the run, unless each of its values lies in one of the `groups`."""
        if not (found := find_group(self.frame[name], rows, y[: len(rows)])):
            return None
        values = self.frame[name].to_numpy()[rows]
        if groups is None or pd.Series(groups[: len(rows)]).groupby(values).nunique().max() > 1:
            self.findings.append(found)
        return Finding("id", [name], "it is an id that repeats")

    def _learn_values(self, name: str, rows: Array, y: Array) -> None:
        column = self.frame[name].array
        if len(column.categories) > limits.CATEGORIES:
            raise MlpError(
                f"Column {name!r} has {len(column.categories):,} categories, over the limit of "
                f"{limits.CATEGORIES:,}; take it out of data.categorical and data.keep, or list it "
                "under data.drop."
            )
        self.types[name] = learnt = Category.learn(column[rows], differ=partial(_differ, y))
        self.frame[name] = learnt.recode(column)
        self.findings += merged_spellings("merged_values", name, learnt, column)


def merged_spellings(
    kind: str, name: str, learnt: Category, column: pd.Categorical
) -> list[Finding]:
    spelt = column.remove_unused_categories().categories
    merged = [
        f"{value!r} = {cell!r}"
        for cell, value in zip(spelt, learnt.recode(pd.Categorical(spelt)), strict=True)
        if value not in (cell, "")
    ]
    message = f"In {name!r}, these spellings count as one: {listing(merged)}."
    return [Finding(kind, [name], message)] if merged else []


def _differ(y: Array, first: Array, second: Array) -> bool:
    """Whether the targets of two sets of rows lie over four standard errors apart."""
    both = np.concatenate([y[first], y[second]])
    answers = both if both.ndim > 1 else np.equal.outer(both, np.argsort(-np.bincount(both))[:5])
    one, other = np.split(answers.astype(float), [first.sum()])
    error = answers.std(0) * (1 / len(one) + 1 / len(other)) ** 0.5
    return bool(
        (np.abs(one.mean(0) - other.mean(0)) > 4 * error + 1e-9 * np.abs(one.mean(0))).any()
    )


def _without_content(sample: pd.Series, column: pd.Series, rows: Array) -> Finding | None:
    # A sample can miss a column's few other values, so all rows must agree.
    if sample.nunique(dropna=False) > 1 or column.iloc[rows].nunique(dropna=False) > 1:
        return None
    if pd.isna(value := sample.iloc[0]) or value == "":
        return Finding("empty", [], "it has no values")
    return Finding("constant", [], "it has one value")


def _serial_dates(sample: pd.Series) -> Finding | None:
    """Numbers that would be recent dates; with a name like a date's, any of the last 70 years."""
    name, low, high = str(sample.name), sample.min(), sample.max()
    named = DATE_NAME.search(" ".join(words(name))) and 20_000 < low < high < 60_000
    if not (named or (36_000 < low < high < 50_000 and not (sample % 1).any())):
        return None
    message = (
        f"{name!r} is read as numbers. If they are days as a spreadsheet counts them, list it "
        "under data.dates."
    )
    return Finding("serial_dates" if named else "day_counts", [name], message)
