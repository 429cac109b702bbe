"""Column types. Each can recognize its cells and decode them; nothing later sees text.

Numbers, durations and dates decode to floats, with NaN for no value. Categories decode to a
pandas Categorical, with '' for no value.
"""

from dataclasses import asdict
from typing import Any

from mlp.data.columns.categories import Category
from mlp.data.columns.cells import Cells
from mlp.data.columns.dates import Date
from mlp.data.columns.durations import Duration
from mlp.data.columns.numbers import Number

__all__ = ["Category", "Cells", "Date", "Duration", "Number", "Type"]
Type = Date | Duration | Number | Category
TYPES: dict[str, type[Type]] = {
    "date": Date,
    "duration": Duration,
    "number": Number,
    "category": Category,
}
"""In the order in which they are tried. Any column can be categories."""


def recognize(cells: Cells) -> Type:
    found = (candidate.recognize(cells) for candidate in TYPES.values())
    return next(filter(None, found))


def to_json(column_type: Type) -> dict[str, Any]:
    return {"type": type(column_type).__name__.lower(), **asdict(column_type)}


def from_json(values: dict[str, Any]) -> Type:
    fields = dict(values)
    return TYPES[fields.pop("type")](**fields)
