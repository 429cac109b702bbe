"""Lengths of time, in seconds: 45:43   26:15:00   2 days 01:30:00   1h 30m   PT1H30M."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from mlp.data.columns.cells import Cells, floats, matches, parts
from mlp.nn.activations import Array

COUNT = r"\d+(?:[.,]\d+)?"
CLOCK = (
    r"(?P<sign>-)?(?:(?P<days>\d+) days?,? )?(?:(?P<hours>\d+):)?"
    r"(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:[.,]\d+)?)"
)
WORDS = (
    rf"(?P<sign>-)?p?(?:(?P<days>{COUNT}) ?d(?:ays?)?)?[t, ]*"
    rf"(?:(?P<hours>{COUNT}) ?h(?:ours?|rs?)?)?[, ]*"
    rf"(?:(?P<minutes>{COUNT}) ?m(?:in(?:ute)?s?)?)?[, ]*"
    rf"(?:(?P<seconds>{COUNT}) ?s(?:ec(?:ond)?s?)?)?"
)
SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True)
class Duration:
    kind: ClassVar[str] = "number"
    expected: ClassVar[str] = "a duration"

    @classmethod
    def recognize(cls, cells: Cells) -> Self | None:
        if cells.column.dtype.kind == "m":
            return cls()
        if cells.plain() is not None or cells.plain(",") is not None:
            return None
        # `45m` throughout is a number with a unit, and may as well be metres.
        if not matches(cells.filled, r"(?i)\d:\d|^pt?\d|\d ?[dhm][a-z]*[, ]*\d").any():
            return None
        return cls() if cells.fit(lambda some: cls().decode(some)[1]) else None

    def decode(self, cells: Cells) -> tuple[Array, Array]:
        if cells.column.dtype.kind == "m":
            return cells.column.dt.total_seconds().to_numpy(), np.zeros(len(cells.column), bool)
        values = np.full(len(cells.filled), np.nan)
        for pattern in (WORDS, CLOCK):
            found = parts(cells.filled, pattern)
            total = sum(floats(found[name]) * length for name, length in SECONDS.items())
            values = np.fmin(values, np.where(matches(found["sign"], "-"), -total, total))
        values[~matches(cells.filled, r"\d")] = np.nan
        values[matches(cells.filled, "^0$")] = 0
        return cells.by_row(values)
