"""From a table to a Dataset: set the test rows aside, then judge the columns on the others."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mlp.config.study import Data, Split
from mlp.data import cells, splits
from mlp.data.dataset import Dataset, Part, Schema
from mlp.data.features import Judge, recurring
from mlp.data.table import Finding, Table, find_column
from mlp.data.target import LOPSIDED, Target, answered, find_target, merged_classes
from mlp.errors import MlpError, listing
from mlp.nn.activations import Array

FEWEST_ROWS = 4
FEW_GROUPS = 5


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
    targets, coded = (
        list(dict.fromkeys(listed["target"])) or table.target,
        set(listed["categorical"]),
    )
    if both := [name for name in targets if name in (*listed["drop"], *roles.values())]:
        raise MlpError(
            f"data.target {both[0]!r} is also under data.drop or split; take it out there."
        )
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
    if test_rows and own.all():
        raise MlpError(
            "data.test_source has no row with a target, so it cannot be scored; remove the key, "
            "and give that file to `mlp predict`."
        )
    if (training := int((parts == splits.TRAIN).sum())) < FEWEST_ROWS:
        raise MlpError(
            f"The data has only {training} row(s) with a target to train on; at least "
            f"{FEWEST_ROWS} are needed. Add rows, or check data.target."
        )

    target, merges = find_target(
        notes[parts != splits.TEST], targets, data.task, targets[0] in (*coded, *table.categorical)
    )
    y = target.encode(notes, missing)
    for name, answer in zip(targets, y.reshape(len(y), -1).T, strict=True):
        if np.ptp(answer[parts != splits.TEST]) == 0:
            raise MlpError(
                f"data.target {name!r} has only one value, {str(notes[name].iloc[0])!r}, so "
                "there is nothing to learn; choose another column, or add rows with other values."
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
    judge = Judge(table, rows[~sealed], y[~sealed], target, missing)
    unused = dict.fromkeys(listed["drop"], "listed under data.drop")
    for key, name in roles.items():
        # A date that orders the split still has its season and weekday to give.
        if key != "time" or not cells.numbers(notes[name])[1].any():
            unused[name] = f"it is split.{key}"
    candidates = [name for name in names if name not in targets and name not in unused]
    columns = judge.columns(
        candidates,
        coded,
        set(listed["keep"]),
        data.day_first,
        None if units is None else units[~sealed],
    )
    dropped = unused | judge.dropped
    if not columns:
        reasons = listing(f"{name}: {reason}" for name, reason in dropped.items())
        raise MlpError(
            f"No column is left to learn from ({reasons or 'the table has only the target'}); "
            "check data.separator, or list a column under data.keep."
        )
    features = frame[[column.name for column in columns]]
    recurs = recurring(features, columns, missing, rows, sealed)

    def part(chosen: Array) -> Part:
        unit = np.arange(chosen.sum())
        if units is not None:
            scored = chosen & (sealed | (folds >= 0))
            count, name = (
                len(np.unique(units[scored])),
                "test" if sealed[chosen].any() else "validation",
            )
            # One or two groups show nothing of how groups vary, so their rows must do.
            unit = units[chosen] if count > 2 else unit
            if 0 < count < FEW_GROUPS:
                message = (
                    f"The {name} part has only {count} group(s), so its error may be far from "
                    "that on other groups, whatever an interval or a comparison says."
                )
                findings.append(Finding("few_groups", [], message))
        if times is not None:
            for fold in (-1, 0):
                among = folds[chosen] == fold
                unit[among] = splits.blocks(times[chosen][among])
        at = rows[chosen]
        return Part(features, at, at, y[chosen], folds[chosen], unit, recurs[chosen])

    findings += merges + judge.findings
    if target.kind == "classes":
        findings += _class_findings(target, notes[targets[0]], y, parts)
    if times is not None and sealed.any():
        ends = notes[roles["time"]].iloc[np.argsort(times, kind="stable")[[0, -sealed.sum(), -1]]]
        message = "The rows run from {}; the test part is those from {} to {}.".format(*ends)
        findings.append(Finding("time_order", [], message))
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


def _class_findings(target: Target, column: pd.Series, y: Array, parts: Array) -> Iterator[Finding]:
    name, sealed = target.names[0], parts == splits.TEST
    counts = np.bincount(y[~sealed], minlength=target.size)
    if (share := counts.max() / counts.sum()) > LOPSIDED:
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
