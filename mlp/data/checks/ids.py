"""Columns that label rows or groups of rows, and so say nothing of a new one.

A name alone decides nothing here: the cells must look the part too.
"""

import re

import numpy as np
import pandas as pd

from mlp.data.columns.cells import FEW_VALUES
from mlp.data.table import Finding, plain_name, words
from mlp.nn.activations import Array

ID = re.compile(r"(.* )?(id|uuid|guid)|id .*|unnamed \d+|index level \d|row ?names?")
ROW_NUMBER = re.compile(
    r"n|i|obs|case|record|instant|row|index|idx|level 0|serial|(row|s|sl|sr) ?(no|num)"
)
NUMBERED = re.compile(r"(.* )?(#|no|nr|num|number|key|code)")
_PERSON = "subject|subj|patient|person|participant|user|customer|client|speaker|respondent|student"
_OTHER = "pat|cust|employee|household|family|animal|member"
PERSONS_ID = re.compile(rf"id|uuid|.*({_PERSON}|{_OTHER})(id|uuid|#|no|nr|num|number|code|key)")


def find_text(column: pd.Series) -> Finding | None:
    """Categories that hardly recur."""
    name, counts = str(column.name), column[column != ""].value_counts()
    distinct, filled = int((counts > 0).sum()), int(counts.sum())
    if distinct <= max(FEW_VALUES, 0.4 * filled):
        return None
    if distinct == filled and not counts.index[:200].str.contains(" ").any():
        return Finding("id", [name], "it is an id: every row has its own value")
    return Finding(
        "text", [name], f"it is free text or an id: {distinct:,} values in {filled:,} rows"
    )


def find_counter(column: pd.Series, header: bool, rows: int, y: Array | None) -> Finding | None:
    """Whole numbers that hardly recur: an `id` to drop, or a `counter` to ask about.

    `column` is a sample of the file's `rows`, in order. Without `y`, any suspect is found.
    """
    name, known = str(column.name), np.isfinite(column.to_numpy())
    values, at = column.to_numpy(float)[known], column.index.to_numpy()[known]
    if len(values) < 8 or (values != values.round()).any():
        return None
    found, said = np.unique(values), " ".join(words(name))
    unique, span = len(found) / len(values), np.ptp(values)
    # Measurements that lie this densely would have met: these were dealt out one by one.
    step = np.diff(found).min() if unique == 1 else 1
    dealt = (
        unique == 1 and len(values) ** 2 > 10 * span / step and not (np.diff(found) % step).any()
    )
    counts = dealt or (unique > 0.4 and np.mean(np.abs(np.diff(values)) == np.diff(at)) > 0.9)
    row_name = unique > 0.9 and bool(ROW_NUMBER.fullmatch(said))
    numbered = unique > 0.9 and bool(NUMBERED.fullmatch(said))
    serial = unique > 0.9 and said == "column 1" and np.median(values) > 1e5
    id_name = unique > 0.5 and bool(ID.fullmatch(said) or (header and said == "column 1"))
    if not (counts or row_name or numbered or serial or id_name):
        return None
    share = 0.0 if y is None else _shared(np.argsort(values), y[known])
    chance = 3 / len(values) ** 0.5
    followed = share > max(0.1, chance) or (y is not None and _trend(values, y[known]) > chance)
    from_start = counts and step == 1 and 0 <= found[0] <= 1 + 6 * span / len(found)
    idle = not followed and (from_start or serial or (counts and (numbered or row_name)))
    if id_name or (from_start and row_name) or idle:
        return Finding("id", [name], "it is an id or a row number")
    # A file that is sorted by its target lends that order to whatever counts its rows.
    rising = bool((np.diff(values) > 0).all())
    sampled = from_start and span > 1.1 * rows and not rising
    in_blocks = from_start or row_name or ((counts or rising) and share > 0.75)
    classes = y is not None and y.dtype.kind != "f"
    message = (
        f"{name!r} may be a row number or an id: its whole numbers hardly repeat. If so, list it "
        "under data.drop; if it is a measurement, under data.keep."
    )
    return Finding(
        "counter", [name], message, bool(followed and (sampled or (classes and in_blocks)))
    )


def find_group(column: pd.Series, rows: Array, y: Array) -> Finding | None:
    """An id that repeats, such as a patient's. One that could as well be a category must also have
    rows that share their targets."""
    name, coded = str(column.name), column.dtype == "category"
    numbered, person = (
        PERSONS_ID.fullmatch(plain_name(name)),
        re.fullmatch(_PERSON, plain_name(name)),
    )
    named = words(name)[-1:] == ["id"]
    if not (coded or numbered or person or named):
        return None
    codes, levels = pd.factorize(column.iloc[rows].where(lambda cells: cells != ""))
    codes, y = codes[codes >= 0], y[codes >= 0]
    if len(levels) < 5 or len(codes) < 1.15 * len(levels):
        return None
    many = len(levels) >= 10
    if not (numbered or (person and many)):
        serials = (
            coded and pd.Index(levels, dtype="str").str.fullmatch(r"[^\W\d]+[-_ ]?\d{2,}").all()
        )
        shuffled = np.random.default_rng(0).permutation(len(codes))
        order = shuffled[np.argsort(codes[shuffled], kind="stable")]
        if (
            not (person or (many and (named or serials)))
            or _shared(order, y, np.diff(codes[order]) == 0) < 0.25
        ):
            return None
    message = (
        f"{name!r} is an id that repeats: {len(levels):,} values in {len(codes):,} rows. With one "
        f"id's rows in both training and test, the error would flatter. Set split.group: {name}; "
        "or list it under data.keep or data.drop if new rows will have these same ids."
    )
    return Finding("group", [name], message, stops=True)


def _trend(values: Array, y: Array) -> float:
    answer = y.reshape(len(y), -1)[:, 0].astype(float)
    return abs(float(np.corrcoef(values, answer)[0, 1])) if np.ptp(answer) else 0.0


def _shared(order: Array, y: Array, pairs: Array | slice = slice(None)) -> float:
    """The share of the target's variation that neighbours in `order` have in common."""
    answer = y.reshape(len(y), -1)[:, 0]

    def differences(rows: Array) -> Array:
        steps = np.diff(answer[rows].astype(float))
        return np.square(steps) if y.dtype.kind == "f" else steps != 0

    anyhow = differences(np.random.default_rng(0).permutation(len(y))).mean()
    return float(1 - differences(order)[pairs].mean() / anyhow) if anyhow else 0.0
