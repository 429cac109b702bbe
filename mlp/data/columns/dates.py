"""Dates and times of day, as seconds since 1970 on the local clock."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlp.data.columns.cells import Cells, each, floats, matches, parts
from mlp.data.columns.spelling import DAY_FIRST, MONTH_FIRST, Proof
from mlp.errors import MlpError
from mlp.nn.activations import Array

DAY = 86_400
CYCLES = np.array([365.2425 * DAY, 7 * DAY, DAY])
NEVER = 2.2e11
"""Later than the year 8900, as 9999-12-31 is, stands for no date."""
LAST_SHORT_YEAR = 2040
"""A year written with two digits is at most this: 65 is 1965."""
SERIAL_DAYS = (10_000, 80_000)
"""The years 1927 to 2119 as a spreadsheet counts days, from the end of 1899."""
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
MOMENT = (
    r"(?P<day>.*?)(?:(?:^|[t,: ]+)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d(?:[.,]\d+)?))? ?(?P<half>[ap]\.?m\.?)? ?"
    r"(?P<zone>z|utc|gmt|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?)?)?"
)
UTC = "(?i)^(z|utc|gmt)$"
_NAME = rf"(?P<m>{'|'.join(MONTHS)})(?:[a-z]{{0,4}}ber|r?uary|ch|il|e|y|ust|t)?"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<y>\d{4}|\d\d)"
EITHER_ORDER = re.compile(rf"(?P<d>\d\d?)(?P<mark>[-/.]) ?(?P<m>\d\d?)(?P=mark) ?{_YEAR}")
ONE_ORDER = [
    re.compile(f"(?:[a-z]{{3,9}},? )??{pattern}")
    for pattern in (
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
        r"(?P<y>(?:19|20|21|99)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
        rf"{_DAY}[-/. ]*{_NAME}[-/., ]*{_YEAR}",
        rf"{_NAME}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
        rf"(?P<y>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_NAME}(?:-| (?=\d{{4}})){_YEAR}",
    )
]


@dataclass(frozen=True)
class Date:
    """`spelling` is the order of day and month where `separator` stands between them."""

    spelling: str | None = None
    separator: str | None = None
    offsets: list[float] = field(default_factory=list)
    """The hours ahead of UTC that training's cells gave."""
    says_utc: bool = True
    """Whether any of them was marked as UTC."""
    has_days: bool | None = None
    """Whether they were dates, or times alone."""
    kind: ClassVar[str] = "date"
    option: ClassVar[str] = "day_first"
    expected: ClassVar[str] = "a date or time of the column's kind and zone"

    @classmethod
    def recognize(cls, cells: Cells) -> Self | None:
        if (values := cells.plain()) is not None:
            # Eight digits are dates only if all but 0 are, and too many to be so by chance.
            if values[values < 1e7].any() or np.isnan(values).all() or len(cells.filled) < 4:
                return None
            return None if values[cls().decode(cells)[1]].any() else cls(has_days=True)
        if cells.column.dtype.kind == "m" or cells.plain(",") is not None:
            return None
        if matches(cells.filled, r"^(2[4-9]|[3-9]\d):\d\d(:|$)|^\d+:\d\d[.,]").any():
            return None  # 45:43 and 1:23.4 are durations.
        short = matches(cells.filled, r"^\d\.\d\d?\.\d\d?$|^\d\d\.\d\.\d\d?$")
        if short.any() and (len(cells.filled) < 30 or cls().decode(cells)[1].any()):
            return None  # 1.2.10 is a version.
        if not cells.fit(lambda some: cls().decode(some)[1] | matches(some.text, r"^\d{5}\b")):
            return None
        zones, days = _parts(cells)["zone"], _parts(cells)["day"]
        _refuse_years_first(cells.column.name, pc.unique(days).drop_null().to_pylist())
        offsets = each(zones, _offset)
        return cls(
            offsets=np.unique(offsets[~np.isnan(offsets)]).tolist(),
            says_utc=bool(matches(zones, UTC).any()),
            has_days=bool(matches(days, r"\d").any()),
        )

    def proof(self, cells: Cells) -> Proof:
        shown: dict[str, str] = {}
        unsure: dict[str, str] = {}
        starts = pc.unique(pc.utf8_slice_codeunits(cells.text, 0, 12)).drop_null()
        for cell in starts.filter(matches(starts, r"^\s*\d\d?[-/.]")).to_pylist():
            if found := EITHER_ORDER.match(cell.strip()):
                first, second = int(found["d"]), int(found["m"])
                if first != second and max(first, second) <= 12:
                    unsure.setdefault(found["mark"], found[0])
                elif min(first, second) <= 12 < max(first, second) <= 31:
                    shown.setdefault(DAY_FIRST if first > 12 else MONTH_FIRST, found[0])
        return Proof(shown, frozenset(unsure.values()))

    def fitting(self, unsure: str, separator: str | None) -> str | None:
        """The order of 01/02/2024 in training says nothing of 01.02.2024."""
        return self.spelling if not self.separator or self.separator in unsure else None

    def decode(self, cells: Cells) -> tuple[Array, Array]:
        found = _parts(cells)
        days = each(found["day"], lambda day: _days(day, self.spelling == DAY_FIRST))
        hour = floats(found["hour"])
        halved = matches(found["half"], ".")
        hour = np.where(halved, hour % 12 + 12 * matches(found["half"], "(?i)p"), hour)
        # A time alone may run on past midnight, as a duration that training never had so long.
        hour[(hour > 24) & (days != 0)] = np.nan
        offset = each(found["zone"], _offset)
        if self.offsets == [0]:
            hour -= np.nan_to_num(offset)
        elif self.offsets and not self.says_utc:
            # UTC can be turned into training's local clock only if that had a single offset.
            one_place = 0 not in self.offsets and np.ptp(self.offsets) <= 1
            utc = offset == 0 if one_place else matches(found["zone"], UTC)
            hour[utc] += self.offsets[0] if len(self.offsets) == 1 else np.nan
        if self.has_days is not None:
            hour[matches(found["day"], ".") != self.has_days] = np.nan
        clock = 3600 * hour + 60 * floats(found["minute"]) + floats(found["second"])
        return cells.by_row(np.round(DAY * days) + clock)


def useful_parts(times: Array) -> list[int]:
    """The `measures` of the cycles that these dates go round."""
    times = times[times < NEVER]
    rounds = [
        index
        for index, cycle in enumerate(CYCLES if len(times) else ())
        if np.ptp(times) > 0.9 * cycle and np.ptp(times % cycle) > 0
    ]
    return [part for index in rounds for part in (1 + index, 1 + len(CYCLES) + index)]


def measures(times: Array) -> Array:
    """(rows, 7): the time itself, then the sines and the cosines of its place in the `CYCLES`."""
    times = np.where(times < NEVER, times, np.nan)[:, np.newaxis]
    angles = 2 * np.pi * (times % CYCLES) / CYCLES
    return np.hstack([times, np.sin(angles), np.cos(angles)])


def _refuse_years_first(name: object, days: list[str]) -> None:
    """23-04-15 would pass for the 23rd of April, but such "days" hardly vary as "years" do."""
    short = [
        found for day in days if (found := EITHER_ORDER.fullmatch(day)) and len(found["y"]) == 2
    ]
    first, last = ({int(found[part]) for found in short} for part in "dy")
    monthly = first <= {1, 15, 28, 29, 30, 31}
    if len(last) > max(12, 2 * len(first)) and max(last) <= 31 and max(first) > 12 and not monthly:
        raise MlpError(
            f"Column {name!r} holds {short[0][0]!r}, which may start with its year; write the "
            "years with four digits, or list the column under data.categorical or data.drop."
        )


def _parts(cells: Cells) -> dict[str, pa.Array]:
    if "dates" not in cells.memo:
        cells.memo["dates"] = parts(cells.filled, MOMENT)
    found: dict[str, pa.Array] = cells.memo["dates"]
    return found


@lru_cache(2**16)
def _days(cell: str, day_first: bool) -> float:
    """Days since 1970, or NaN. A time with no date falls on the first day."""
    if not cell:
        return 0
    if re.fullmatch(r"\d{5}(\.\d+)?", cell) and SERIAL_DAYS[0] <= float(cell) <= SERIAL_DAYS[1]:
        return float(cell) - 25_569
    for pattern in (*ONE_ORDER, EITHER_ORDER):
        if found := pattern.fullmatch(cell.lower()):
            year, day = int(found["y"]), int(found.groupdict().get("d", 1))
            month = int(found["m"]) if found["m"].isdecimal() else 1 + MONTHS.index(found["m"])
            if len(found["y"]) == 2:
                year = LAST_SHORT_YEAR - (LAST_SHORT_YEAR - year) % 100
            if pattern is EITHER_ORDER and day <= 12 and (month > 12 or not day_first):
                day, month = month, day
            with suppress(ValueError):
                return (date(year, month, day) - date(1970, 1, 1)).days
    return np.nan


def _offset(zone: str) -> float:
    """Hours ahead of UTC, or NaN if the cell does not say."""
    if found := re.search(r"([-+])(\d\d):?(\d*)", zone):
        return (int(found[2]) + int(found[3] or 0) / 60) * (-1 if found[1] == "-" else 1)
    return 0 if zone else np.nan
