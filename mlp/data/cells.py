"""What a column's cells mean: numbers, categories, dates or nothing."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from mlp.data.numerals import Evidence, decimal_mark, plain_either
from mlp.errors import MlpError
from mlp.nn.activations import Array

NO_CATEGORY = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n"})
NO_NUMBER = NO_CATEGORY | {"none", "-", "--", "–", "—", ".", "n.a", "nd", "missing", "unknown"}
NO_NUMBER |= {"#div/0!", "#value!", "#num!", "#ref!", "#null!"}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
TRUTH = {"true": "1", "false": "0"}
LAST_SHORT_YEAR = 2040
"""A year written with two digits is at most this: 65 is 1965."""
SERIAL_DAYS = (10_000, 80_000)
"""The years 1927 to 2119 as a spreadsheet counts days, from the end of 1899."""
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d:?\d\d)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = r"(\d{1,2})[-/.](\d{1,2})[-/.](?:\d\d){1,2}"
DATE = re.compile(
    rf"(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|(?:19|20)\d\d-[01]\d|{_MONTH}-(?:\d\d){{1,2}}|{_DAY_AND_MONTH}"
    rf"|(?:[a-z]+, )?(?:\d{{1,2}}[- ]{_MONTH}[- ]|{_MONTH} \d{{1,2}},? )(?:\d\d){{1,2}})"
    rf"(?:(?:t|,? ){_TIME})?|{_TIME}"
)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def key(cell: object) -> str:
    """A cell without what differs between spellings of one value: `Yes.` is `yes`, `07` is `7`."""
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).casefold().replace("\0", "").split())
    if NUMBER.fullmatch(text):
        return text.lstrip("0") or "0" if text.isdecimal() else f"{float(text) + 0:.17g}"
    return text.removesuffix(".") or text


def distinct(column: pd.Series) -> tuple[Array, list[str]]:
    """Each row's place in a list of the column's distinct cells, as text; empty cells are ''."""
    codes, cells = pd.factorize(column)
    return codes, [*(str(cell).rstrip("\0").strip() for cell in cells.tolist()), ""]


def categories(column: pd.Series, missing: Collection[str] = ()) -> tuple[Array, list[str]]:
    """Each row's place in a sorted list of the column's keys; the key of no value is ''."""
    codes, cells = distinct(column)
    keys = ["" if found in NO_CATEGORY or found in missing else found for found in map(key, cells)]
    levels = sorted(set(keys if (codes < 0).any() else keys[:-1]))
    places = {level: place for place, level in enumerate(levels)}
    return np.array([places.get(found, 0) for found in keys])[codes], levels


def numbers(column: pd.Series, missing: Collection[str] = ()) -> tuple[Array, Array]:
    """The cells as float64, NaN where there is no finite number; and which cells are other text."""
    if is_numeric(column):
        values, other = column.to_numpy(float, copy=True), np.zeros(len(column), bool)
    else:
        codes, cells = pd.factorize(column)
        parsed = np.append(pd.to_numeric(cells, errors="coerce").to_numpy(float), np.nan)
        text = np.zeros(len(parsed), bool)
        unread = np.flatnonzero(np.isnan(parsed[:-1]))
        spelt = cells[unread].tolist()
        mark = decimal_mark([Evidence([c for c in spelt[:200] if key(c) not in NO_NUMBER])]) or "."
        for place, cell in zip(unread, spelt, strict=True):
            found = key(cell)
            if found in NO_NUMBER or found in missing:
                continue
            number = (
                found if NUMBER.fullmatch(found) else TRUTH.get(found) or plain_either(cell, mark)
            )
            parsed[place], text[place] = number or np.nan, not number
        values, other = parsed[codes], text[codes]
    markers = [float(marker) for marker in missing if NUMBER.fullmatch(marker)]
    values[np.isinf(values) | np.isin(values, markers)] = np.nan
    return values, other


def require_numbers(column: pd.Series, missing: Collection[str] = ()) -> Array:
    values, other = numbers(column, missing)
    refuse_cells(column, other, "a number")
    return values


def refuse_cells(column: pd.Series, wrong: Array, expected: str) -> None:
    if wrong.any():
        first = int(wrong.argmax())
        more = f" (and {wrong.sum() - 1:,} more such cells)" if wrong.sum() > 1 else ""
        raise MlpError(
            f"Column {column.name!r}, row {column.index[first] + 1} of the data, holds "
            f"{column.iloc[first]!r}, which is not {expected}{more}. Correct it, list it under "
            "data.missing, or list the column under data.categorical or data.drop."
        )


def day_comes_first(column: pd.Series, stated: bool | None) -> bool:
    """Whether dates such as 01/02/2024 start with the day, by the column's other dates."""
    cells = pd.Series(column.dropna().unique(), dtype="str").str.strip()
    pairs = cells.str.extract(f"^{_DAY_AND_MONTH}").dropna().astype(int)
    if stated is not None or not len(pairs):
        return bool(stated)
    day_first, month_first = pairs[0] > 12, pairs[1] > 12
    if day_first.any() == month_first.any() and (pairs[0] != pairs[1]).any():
        raise MlpError(
            f"Column {column.name!r} has dates such as {cells[pairs.index[0]]!r} that could start "
            "with the day or with the month; set data.day_first to true or false."
        )
    return bool(day_first.any())


def seconds(column: pd.Series, day_first: bool, missing: Collection[str] = ()) -> Array:
    """Dates as seconds since 1970, NaN where there is none. A bare time falls on its first day."""
    codes, cells = distinct(column)
    text = pd.Series(cells, dtype="str").str.replace(r"^(?=\d{1,2}:)", "1970-01-01 ", regex=True)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    rest = text[dates.isna()]
    blank = rest.map(lambda cell: key(cell) in NO_NUMBER or key(cell) in missing).astype(bool)
    rest = rest[~blank]
    days = pd.to_numeric(rest, errors="coerce")
    serial = days[days.between(*SERIAL_DAYS)]
    dates[serial.index] = pd.to_datetime(((serial - 25_569) * 86_400).round(), unit="s", utc=True)
    rest = rest.drop(serial.index)
    # A spreadsheet's Jan-20 is a month, which the parser would take for a day without a year.
    rest = rest.str.replace(r"^(?=[A-Za-z]+-\d\d$)", "1-", regex=True)
    # A date that starts with its year goes on with the month, whatever the other dates do.
    for year_first, group in rest.groupby(rest.str.match(r"\d{4}")):
        dayfirst = day_first and not year_first
        parsed = pd.to_datetime(group, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        parsed = parsed.dt.as_unit("us").where(parsed.dt.year > 1)
        early = (parsed.dt.year > LAST_SHORT_YEAR) & ~group.str.contains(r"\d{4}")
        parsed[early] -= pd.DateOffset(years=100)
        dates.update(parsed)
    wrong = np.zeros(len(cells), bool)
    wrong[rest.index] = dates[rest.index].isna()
    refuse_cells(column, wrong[codes], "a date")
    found: Array = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()[codes]
    return found
