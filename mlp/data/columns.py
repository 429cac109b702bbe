"""What each column is: a number, a category or a date, or of no use and why."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from mlp import limits
from mlp.data import cells
from mlp.data.table import words
from mlp.errors import MlpError
from mlp.nn.activations import Array

SAMPLE_ROWS = 20_000
FEW_LEVELS = 12
ID_WORDS = {"id", "uuid", "guid", "#", "no", "nr", "num", "number", "key", "code"}
ROW_NAMES = re.compile(
    r"(row ?(names?|id|num|number)?|index|idx|unnamed \d+|index level \d|serial( no| number)?)"
)
DATE_NAME = re.compile(r"\b(date|datetime|timestamp)\b| (at|on)$")
MEASURES = {"year", "age", "day", "week", "month", "hour", "time", "t", "x", "timestamp", "date"}
MEASURES |= {"temperature", "temp", "depth", "height", "weight", "distance", "dose", "size"}
MEASURES |= {"rpm", "speed", "angle", "frequency", "wavelength", "voltage", "length"}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category", "date"]
    day_first: bool = False


@dataclass(frozen=True)
class Dropped:
    kind: str
    reason: str


def classify(
    column: pd.Series,
    *,
    missing: Collection[str],
    coded: bool,
    kept: bool,
    day_first: bool | None,
    rows_in_file: int,
) -> Column | Dropped:
    """Judge a column by a sample of its cells, indexed by their rows in the file.

    `coded` says that it holds categories, `kept` that it is wanted whatever it looks like.
    """
    name = str(column.name)
    values, other = cells.numbers(column, missing)
    finite = np.isfinite(values)
    if not other.any() and not finite.any():
        return Dropped("empty", "it has no values")
    if not coded and not other.any():
        if finite.all() and np.ptp(values) == 0:
            return Dropped("constant", "it has one value")
        low, high = cells.SERIAL_DAYS
        if (
            DATE_NAME.search(" ".join(words(name)))
            and low < values[finite].min() <= values[finite].max() < high
        ):
            return Column(name, "date")
        if not kept and _is_id(name, values[finite], column.index[finite].to_numpy(), rows_in_file):
            return Dropped("id", "it is an id or a row number")
        return Column(name, "number")

    codes, levels = cells.categories(column, missing)
    if len(levels) == 1:
        return Dropped("constant", "it has one value")
    counts = np.bincount(codes)[[bool(level) for level in levels]]
    if coded:
        return Column(name, "category")
    # `3+` among 0, 1 and 2 is a category; one `12..5` among measurements is a typo.
    recurring = len(counts) <= FEW_LEVELS and np.bincount(codes)[codes[other]].min() >= 3
    if not recurring and (other.sum() <= 0.1 * finite.sum() or other.sum() == 1 < finite.sum()):
        if not kept and len(counts) > 0.9 * counts.sum() and is_named_like_id(name):
            return Dropped("id", "it is an id")
        cells.refuse_cells(column, other, "a number")
    # So are a few words, such as `<0.5`, however often they stand among many numbers.
    worded = len(np.unique(codes[other]))
    if not kept and worded <= 5 and len(counts) - worded > FEW_LEVELS:
        cells.refuse_cells(column, other, "a number")
    filled = [level for level in levels if level][:200]
    if sum(bool(cells.DATE.fullmatch(level)) for level in filled) > 0.8 * len(filled):
        return Column(name, "date", cells.day_comes_first(column, day_first))
    if kept or len(counts) <= max(FEW_LEVELS, 0.4 * counts.sum()):
        return Column(name, "category")
    if len(counts) == counts.sum() and not any(" " in level for level in filled):
        return Dropped("id", "it is an id: every row has its own value")
    return Dropped(
        "text", f"it is free text or an id: {len(counts):,} values in {counts.sum():,} rows"
    )


def require_few_categories(column: pd.Series) -> None:
    if (count := column.nunique()) > limits.CATEGORIES:
        raise MlpError(
            f"Column {column.name!r} has {count:,} categories, over the limit of "
            f"{limits.CATEGORIES:,}; take it out of data.categorical and data.keep, or list it "
            "under data.drop."
        )


def is_named_like_id(name: str) -> bool:
    parts = words(name)
    named = bool(parts) and (parts[-1] in ID_WORDS or parts[0] == "id")
    return named or bool(ROW_NAMES.fullmatch(" ".join(parts)))


def _is_id(name: str, values: Array, rows: Array, rows_in_file: int) -> bool:
    """Whole numbers that label rows. Being sorted is not enough: measurements can be."""
    if len(values) < 8 or (values != values.round()).any():
        return False
    unique = len(np.unique(values)) / len(values)
    if is_named_like_id(name) and unique > (0.5 if "id" in words(name) else 0.9):
        return True
    timestamps = any(1e9 * unit < values.min() < 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    if timestamps or (MEASURES & set(words(name)) and not re.fullmatch(r"x\d+", name)):
        return False
    # A count that starts again and again, as the hour of a day does, is a measurement.
    counts_rows = unique > 0.4 and np.mean(np.abs(np.diff(values)) == np.diff(rows)) > 0.9
    shuffled_count = unique == 1 and len(values) >= 30 and np.ptp(values) < 1.1 * rows_in_file
    # With no header to go by, long numbers in the first column are serial numbers.
    serial = name == "column_1" and unique > 0.9 and values.min() >= 1e4 and np.median(values) > 1e5
    return bool(counts_rows or shuffled_count or serial)
