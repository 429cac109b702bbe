"""Numbers as people and spreadsheets write them: 1.234,5   $1,200   12%   (30)."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal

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
    """What some of a column's filled cells say about how its numbers are written."""

    def __init__(self, filled: Collection[str]) -> None:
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


def plain_either(cell: str, mark: str) -> str | None:
    """As `plain`, but a cell that is a number only under the other mark is read with that."""
    return plain(cell, mark) or plain(cell, "," if mark == "." else ".")
