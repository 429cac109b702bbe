"""From a table to a Dataset: set the test rows aside, then judge the columns on the others."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mlp.config.study import Data, Split
from mlp.data import cells, splits
from mlp.data.columns import SAMPLE_ROWS, Column, Dropped, classify, require_few_categories
from mlp.data.dataset import Dataset, Part, Schema
from mlp.data.leaks import could_be_group, find_group, find_leaks
from mlp.data.table import Finding, Table, find_column
from mlp.data.target import Target, answered, find_target, merged_classes
from mlp.errors import MlpError, listing
from mlp.nn.activations import Array

FEWEST_ROWS = 4
LEAK_CELLS = 400_000


def check(table: Table, data: Data, split: Split, test_rows: int = 0) -> Dataset:
    """Split and check `table`, whose last `test_rows` rows came from a test file."""
    frame, names = table.frame, list(table.frame.columns)
    missing = [cells.key(cell) for cell in data.missing]
    listed = {
        key: [find_column(reference, names, f"data.{key}") for reference in getattr(data, key)]
        for key in ("target", "drop", "keep", "categorical")
    }
    roles = {
        key: find_column(reference, names, f"split.{key}")
        for key in ("group", "time", "column")
        if (reference := getattr(split, key)) is not None
    }
    targets, coded = listed["target"] or table.target, {*listed["categorical"], *table.categorical}
    if not targets:
        raise MlpError(f"data.target is missing; name the column to predict: {listing(names, 20)}.")

    findings = list(table.findings)
    rows = np.flatnonzero(answered(frame, targets, missing))
    if unanswered := len(frame) - len(rows):
        message = f"Left out {unanswered:,} row(s) with no target."
        findings.append(Finding("missing_target", targets, message))
    notes = frame[list(dict.fromkeys([*targets, *roles.values()]))].iloc[rows]
    parts = np.full(len(rows), splits.TRAIN)
    own = rows < len(frame) - test_rows
    if "column" in roles:
        parts[own] = splits.stated_parts(notes[roles["column"]][own])
    parts[~own] = splits.TEST
    if (training := int((parts == splits.TRAIN).sum())) < FEWEST_ROWS:
        raise MlpError(
            f"The data has only {training} row(s) with a target to train on; at least "
            f"{FEWEST_ROWS} are needed. Add rows, or check data.target."
        )

    target, merges = find_target(
        notes[parts != splits.TEST], targets, data.task, targets[0] in coded
    )
    y = target.encode(notes, missing)
    for name, answer in zip(targets, y.reshape(len(y), -1).T, strict=True):
        if np.ptp(answer[parts != splits.TEST]) == 0:
            raise MlpError(
                f"data.target {name!r} has only one value, {str(notes[name].iloc[0])!r}, so "
                "there is "
                "nothing to learn; choose another column, or add rows with other values."
            )
    units = splits.group_numbers(notes[roles["group"]]) if "group" in roles else None
    times = _times(notes[roles["time"]], data.day_first) if "time" in roles else None
    strata = y.astype(int) + 1 if target.kind == "classes" else np.zeros(len(y), int)
    parts, folds = splits.assign(split, parts, strata, units, times)
    if units is not None and len(np.unique(units)) < len(np.unique(units * 3 + parts)):
        raise MlpError(
            f"split.group is {roles['group']!r}, but the parts that the data states share some of "
            "its values; move each group into one part, or remove split.group."
        )

    sealed = parts == splits.TEST
    judge = _Judge(table, rows[~sealed], y[~sealed], target, missing)
    unused = dict.fromkeys(listed["drop"], "listed under data.drop")
    for key, name in roles.items():
        # A date that orders the split still has its season and weekday to give.
        if key != "time" or not cells.numbers(notes[name])[1].any():
            unused[name] = f"it is split.{key}"
    candidates = [name for name in names if name not in targets and name not in unused]
    columns = judge.columns(
        candidates, coded, set(listed["keep"]), data.day_first, "group" in roles
    )
    dropped = unused | judge.dropped
    if not columns:
        reasons = listing(f"{name}: {reason}" for name, reason in dropped.items())
        raise MlpError(
            f"No column is left to learn from ({reasons or 'the table has only the target'}); "
            "check data.separator, or list a column under data.keep."
        )
    features = frame[[column.name for column in columns]]
    recurs = _recurring(features, columns, missing, rows, sealed)

    def part(chosen: Array) -> Part:
        unit = np.arange(chosen.sum()) if units is None else units[chosen]
        if times is not None:
            for fold in (-1, 0):
                among = folds[chosen] == fold
                unit[among] = splits.blocks(times[chosen][among])
        at = rows[chosen]
        return Part(features, at, at, y[chosen], folds[chosen], unit, recurs[chosen])

    findings += merges + judge.findings
    if target.kind == "classes":
        findings += _class_findings(target, notes[targets[0]], y, parts)
    if recurs.any():
        message = (
            f"{recurs.sum():,} of the {sealed.sum():,} test rows also occur outside the test "
            "part; the test error is also given without them."
        )
        findings.append(Finding("duplicates", [], message))
    image = list(table.image) if table.image and len(columns) == np.prod(table.image) else None
    schema = Schema(
        columns, target, names, table.named, missing, image, table.decimal, roles.get("time")
    )
    return Dataset(schema, part(~sealed), part(sealed), split.folds, dropped, findings)


class _Judge:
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
        grouped: bool,
    ) -> list[Column]:
        frame = self._table.frame
        if self._table.image:
            return [Column(name, "number") for name in names]
        sample, columns = frame.iloc[self._rows[self._sampled]], []
        for name in names:
            column, wanted = sample[name], name in kept or len(names) == 1
            if not (grouped or wanted or name in coded) and could_be_group(
                name, cells.is_numeric(column)
            ):
                codes, levels = cells.categories(
                    frame[name].iloc[self._rows[:200_000]], self._missing
                )
                y, classes = self._y[:200_000], self._target.kind != "values"
                if group := find_group(name, codes, levels, y, classes):
                    self.findings.append(group)
                    self.dropped[name] = "it is an id that repeats"
                    continue
            for cases in (column, None):
                verdict = classify(
                    frame[name].iloc[self._rows] if cases is None else cases,
                    missing=self._missing,
                    coded=name in coded,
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
        self._find_leaks(columns, kept)
        return columns

    def _find_leaks(self, columns: list[Column], kept: set[str]) -> None:
        picked = self._shuffled[: max(500, min(10_000, LEAK_CELLS // max(1, len(columns))))]
        sample = self._table.frame.iloc[self._rows[picked]]
        features = {c: _as_numbers(sample[c.name], c, self._missing) for c in columns}
        self.findings += find_leaks(features, self._target, self._y[picked], kept)
        if gaps := [c.name for c, values in features.items() if np.isnan(values).any()]:
            message = (
                f"Missing values in {listing(gaps)} are filled with the training median, and "
                "an extra input marks them."
            )
            self.findings.append(Finding("missing_values", gaps, message))


def _as_numbers(values: pd.Series, column: Column, missing: list[str]) -> Array:
    """Numbers, seconds or category codes. A cell that is not of the column's kind is refused."""
    if column.kind == "category":
        require_few_categories(values)
        return cells.categories(values, missing)[0].astype(float)
    if column.kind == "date":
        return cells.seconds(values, column.day_first, missing)
    return cells.require_numbers(values, missing)


def _times(column: pd.Series, day_first: bool | None) -> Array:
    times, other = cells.numbers(column)
    if other.any():
        times = cells.seconds(column, cells.day_comes_first(column, day_first))
    if np.isnan(times).any():
        raise MlpError(
            f"split.time {column.name!r} has no value in row "
            f"{column.index[np.isnan(times)][0] + 1} "
            "of the data; fill it in or remove the row."
        )
    return times


def _recurring(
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
    others = [column for column in columns if column.name not in set(numeric)]
    for column, weight in zip(others, weights[len(numeric) :], strict=True):
        hashes += mixed(_as_numbers(features[column.name].iloc[rows], column, missing)) * weight
    found: Array = sealed & pd.Series(hashes).isin(hashes[~sealed]).to_numpy()
    return found


def _class_findings(target: Target, column: pd.Series, y: Array, parts: Array) -> Iterator[Finding]:
    name, sealed = target.names[0], parts == splits.TEST
    counts = np.bincount(y[~sealed], minlength=target.size)
    if (share := counts.max() / counts.sum()) > 0.9:
        message = (
            f"Class {target.classes[counts.argmax()]!r} has {share:.1%} of the rows, so always "
            "guessing it looks good. Unless `metric` says otherwise, balanced error decides."
        )
        yield Finding("imbalance", [name], message)
    if not sealed.any():
        return
    if untested := [target.classes[at] for at in np.setdiff1d(np.arange(target.size), y[sealed])]:
        message = f"No test row has class {listing(map(repr, untested))}, so it cannot be scored."
        yield Finding("rare_class", [name], message)
    if unseen := list(column[y < 0].unique()):
        message = (
            f"Class {listing(map(str, unseen))} occurs only in the test part; "
            f"its {(y < 0).sum():,} row(s) count as mistakes."
        )
        yield Finding("unseen_class", [name], message)
    spelt = {target.key(cell): cell for cell in target.classes}
    known = set(cells.distinct(column[~sealed])[1])
    variants = [
        c for c in cells.distinct(column[sealed])[1] if c not in known and target.key(c) in spelt
    ]
    if variants:
        yield merged_classes(name, [f"{spelt[target.key(cell)]!r} = {cell!r}" for cell in variants])
