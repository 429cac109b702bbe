"""Numbers as people and spreadsheets write them: 1.234,5   $1,200   12%   (30)."""

import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pandas as pd

from mlp.data.cells import NO_NUMBER, distinct

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹]|EUR|USD|GBP|CHF)"
_DRESSED = re.compile(
    rf"'?(?P<open>\()?(?P<sign>[-+−–])?(?:{_CURRENCY}\s?)?(?P<inner>[-−])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\s]*[\d.])?)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"\s?(?:(?P<percent>%)|{_CURRENCY})?(?(open)\)|(?P<after>-)?)"
)
_DIGITS = {
    mark: re.compile(rf"([1-9]\d{{0,2}}(?:[{other}'’\s]\d{{3}})+|\d*)(?:[{mark}](\d*))?")
    for mark, other in (".,", ",.")
}


def plain(cell: str, mark: str) -> str | None:
    """The cell as a plain number if it is one with the decimal mark `mark`."""
    if not (dressed := _DRESSED.fullmatch(cell.strip())):
        return None
    if not (digits := _DIGITS[mark].fullmatch(dressed["digits"])):
        return None
    text = re.sub(r"\D", "", digits[1]) + (f".{digits[2]}" if digits[2] else "")
    text += dressed["exponent"] or ""
    if dressed["percent"]:
        text = str(Decimal(text).scaleb(-2))
    negative = any(dressed[part] not in (None, "+") for part in ("open", "sign", "inner", "after"))
    return "-" + text if negative else text


class Evidence:
    """What a sample of one column says about how its numbers are written."""

    def __init__(self, cells: Iterable[str]) -> None:
        filled = [cell for cell in cells if cell.lower() not in NO_NUMBER]
        readings = [(cell, plain(cell, "."), plain(cell, ",")) for cell in filled]
        readings = [reading for reading in readings if reading[1] or reading[2]]
        self.numeric = len(readings) > len(filled) / 2
        self.points = sum(comma is None for _, _, comma in readings)
        self.commas = sum(point is None for _, point, _ in readings)
        self.unsure = [
            cell for cell, point, comma in readings if point and comma and point != comma
        ]


def decimal_mark(columns: Iterable[Evidence]) -> str | None:
    """The mark that most cells of these columns must have, if any must have one."""
    balance = sum(column.points - column.commas for column in columns if column.numeric)
    return None if not balance else "." if balance > 0 else ","


def undress(column: pd.Series, mark: str) -> pd.Series:
    """A text column with each number in it written plainly. Other cells stay as they are."""
    codes, cells = distinct(column)
    text = pd.Series(cells, dtype="str")
    simple = r"[-+]?\d*\.?\d*(?:[eE][-+]?\d+)?" if mark == "." else r"[-+]?\d*"
    if (dressed := ~text.str.fullmatch(simple)).any():
        other = "," if mark == "." else "."
        text[dressed] = [plain(cell, mark) or plain(cell, other) or cell for cell in text[dressed]]
    return pd.Series(
        text.array.take(np.asarray(codes) % len(cells)), column.index, name=column.name
    )
