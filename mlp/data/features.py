"""Choosing the columns to learn from, and finding the test rows that recur in them."""

import numpy as np
import pandas as pd

from mlp.data import cells
from mlp.data.columns import SAMPLE_ROWS, Column, Dropped, classify, require_few_categories
from mlp.data.groups import could_be_group, find_group
from mlp.data.leaks import find_leaks
from mlp.data.table import Finding, Table
from mlp.data.target import Target
from mlp.errors import listing
from mlp.nn.activations import Array

LEAK_CELLS = 400_000
GROUP_ROWS = 200_000


class Judge:
    """Decides on the columns from a sample of `rows`, none of which is a test row."""

    def __init__(
        self, table: Table, rows: Array, y: Array, target: Target, missing: list[str]
    ) -> None:
        self.dropped: dict[str, str] = {}
        self.findings: list[Finding] = []
        self._table, self._rows, self._y = table, rows, y
        self._target, self._missing = target, missing
        self._shuffled = np.random.default_rng(0).permutation(len(rows))
        size = min(SAMPLE_ROWS, max(2000, 5 * LEAK_CELLS // table.frame.shape[1]))
        self._sampled = np.sort(self._shuffled[:size])

    def columns(
        self,
        names: list[str],
        coded: set[str],
        kept: set[str],
        day_first: bool | None,
        units: Array | None,
    ) -> list[Column]:
        """`coded` are listed as categories, and `units` are the rows' groups if there are any."""
        frame = self._table.frame
        if self._table.image:
            return [Column(name, "number") for name in names]
        sample, columns = frame.iloc[self._rows[self._sampled]], []
        for name in names:
            column, wanted = sample[name], name in kept or len(names) == 1
            if not (wanted or name in coded) and self._repeats(name, units):
                self.dropped[name] = "it is an id that repeats"
                continue
            for cases in (column, None):
                verdict = classify(
                    frame[name].iloc[self._rows] if cases is None else cases,
                    missing=self._missing,
                    coded=name in coded or name in self._table.categorical,
                    kept=wanted,
                    day_first=day_first,
                    rows_in_file=len(frame),
                )
                # A sample can miss a column's few other values, so such a verdict takes all rows.
                if not (isinstance(verdict, Dropped) and verdict.kind in ("empty", "constant")):
                    break
            if isinstance(verdict, Dropped):
                self.dropped[name] = verdict.reason
                self.findings.append(
                    Finding(verdict.kind, [name], f"Dropped {name!r}: {verdict.reason}.")
                )
            else:
                columns.append(verdict)
        # With a single column, predicting the target from it is the whole point.
        self._find_leaks(columns, kept if len(names) > 1 else set(names))
        return columns

    def _repeats(self, name: str, units: Array | None) -> bool:
        """Whether it is a repeating id. One whose values each lie in one group is settled."""
        column = self._table.frame[name]
        if not could_be_group(name, cells.is_numeric(column)):
            return False
        codes, levels = cells.categories(column.iloc[self._rows[:GROUP_ROWS]], self._missing)
        found = find_group(name, codes, levels, self._y[:GROUP_ROWS], self._target.kind != "values")
        if found and (
            units is None or pd.Series(units[:GROUP_ROWS]).groupby(codes).nunique().max() > 1
        ):
            self.findings.append(found)
        return bool(found)

    def _find_leaks(self, columns: list[Column], kept: set[str]) -> None:
        picked = self._shuffled[: max(500, min(10_000, LEAK_CELLS // max(1, len(columns))))]
        sample = self._table.frame.iloc[self._rows[picked]]
        features = {c: _as_numbers(sample[c.name], c, self._missing) for c in columns}
        self.findings += find_leaks(features, self._target, self._y[picked], kept)
        if gaps := [
            c.name
            for c, values in features.items()
            if c.kind != "category" and np.isnan(values).any()
        ]:
            message = (
                f"Missing values in {listing(gaps)} are filled with the training median, and "
                "an extra input marks them."
            )
            self.findings.append(Finding("missing_values", gaps, message))


def _as_numbers(values: pd.Series, column: Column, missing: list[str]) -> Array:
    """Numbers, seconds or category codes. A cell that is not of the column's kind is refused."""
    if column.kind == "category":
        require_few_categories(values)
        codes, levels = cells.categories(values, missing)
        return np.where((codes == 0) & (levels[0] == ""), np.nan, codes)
    if column.kind == "date":
        return cells.seconds(values, column.day_first, missing)
    return cells.require_numbers(values, missing)


def recurring(
    features: pd.DataFrame, columns: list[Column], missing: list[str], rows: Array, sealed: Array
) -> Array:
    """Which test rows have features that also occur outside the test part.

    This reads every cell, so a typo anywhere is reported before any training.
    """
    numeric = [
        column.name
        for column in columns
        if column.kind == "number" and cells.is_numeric(features[column.name])
    ]
    # Equal rows have equal sums under any weights; unequal rows all but never do.
    weights = np.random.default_rng(0).integers(0, 2**63, len(columns), np.uint64) * 2 + 1
    hashes = np.zeros(len(features), np.uint64)

    def mixed(values: Array) -> Array:
        bits = np.ascontiguousarray(values, float).view(np.uint64)
        return bits ^ (bits >> 31)

    step = max(1, 2**18 // max(1, len(numeric)))
    block = features[numeric]
    for start in range(0, len(features) if numeric else 0, step):
        values = block.iloc[start : start + step].to_numpy()
        hashes[start : start + step] = mixed(values) @ weights[: len(numeric)]
    hashes = hashes[rows]
    hashed = set(numeric)
    others = [column for column in columns if column.name not in hashed]
    for column, weight in zip(others, weights[len(numeric) :], strict=True):
        hashes += mixed(_as_numbers(features[column.name].iloc[rows], column, missing)) * weight
    found: Array = sealed & pd.Series(hashes).isin(hashes[~sealed]).to_numpy()
    return found
