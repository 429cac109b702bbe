"""Where the table starts among the first rows of a text file or a sheet, and its columns' names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import mode

from mlp.data.files.options import Options
from mlp.data.table import plain_name, unique_names
from mlp.errors import MlpError

HEAD_ROWS = 200
TITLE_ROWS = 30
GAPS = {"", "?", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none"}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_VALUE = re.compile(
    rf"[-+−(<>]?((usd|eur|gbp|chf|r?[$€£¥₹]) ?-?)?({_MONTH}[-. ]+|[.,])?\d"  # up to a first digit
    rf"([-+\d\s.,'’:/]|[et](?=[-+\d])|{_MONTH})*([^\W\d_]{{0,4}}|[^\w]\w?)\)?|true|false"  # a unit
)
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: Rows
    """The rows that name the columns, as they are spelt."""
    first: int
    """The number of rows above the data, the header included."""
    titles: int
    value_columns: set[int]
    spacers: list[str]
    """Columns with neither a name nor cells, such as a separator at each line's end makes."""


def is_value(cell: str) -> bool:
    """Whether the cell looks like a number, a date or a time, however it is dressed."""
    return len(cell) < 50 and bool(_VALUE.fullmatch(cell.lower()))


def find_layout(rows: Rows, options: Options) -> Layout:
    rows = [[cell.strip() for cell in row] for row in rows]
    present = [row for row in rows if any(row)]
    if not present:
        raise MlpError("it is empty; export the table again.")
    filled = [sum(map(bool, row)) for row in rows]
    width = mode(map(len, present[len(present) // 3 :]))
    full = max(count for count, row in zip(filled, rows, strict=True) if len(row) == width)
    # A title is a short row. R leaves out the name of its first column, so one may be missing.
    wide = [at for at, row in enumerate(rows) if filled[at] > full / 2 and len(row) >= width - 1]
    wanted = set(map(plain_name, options.expected))
    top = max(wide[:TITLE_ROWS], key=lambda at: _hits(rows, at, wanted, at == wide[0]))
    known = _hits(rows, top, wanted, top == wide[0]) > 0
    named = known or _heads(rows, top, guess=not options.every_row)
    if not (named if options.header is None else options.header):
        top, columns = wide[0], _value_columns(rows[wide[0] :])
        while top and len(rows[top - 1]) == width and _is_data(rows[top - 1], columns, options):
            top -= 1
        return Layout(unique_names([""] * width), [], top, sum(map(any, rows[:top])), columns, [])
    for below in [at for at in range(top + 1, len(rows)) if filled[at] > 1]:
        if any(map(is_value, rows[below])) or not _heads(rows, below, least=2 if known else 1):
            break
        top = below  # Of several rows of words above the values, the last ends the header.
    header, choices = [rows[top]], [rows[top]]
    upper = rows[top - 1] if top else []
    # Unlike a title, an upper row of names reaches into the right half of the table.
    if len(upper) == len(rows[top]) and filled[top - 1] > 1 and any(upper[(width + 1) // 2 :]):
        header, choices = [upper, rows[top]], [_joined(upper, rows[top]), rows[top], upper]
    names = max(choices, key=lambda names: len(wanted & set(map(plain_name, names))))
    body = [row for row in rows[top + 1 :] if len(row) == width]
    if len(names) < width and any(row[-1] for row in body):
        row_names = len(names) == width - 1 and len({row[0] for row in body}) == len(body) > 2
        names, width = (["", *names], width) if row_names else (names, len(names))
    names = names[:width] + [""] * (width - len(names)) + list(filter(None, names[width:]))
    titles = sum(map(any, rows[: top + 1 - len(header)]))
    used = {place for row in (names, *rows[top + 1 :]) for place, cell in enumerate(row) if cell}
    names = unique_names(names)
    spacers = [name for place, name in enumerate(names) if place not in used]
    return Layout(names, header, top + 1, titles, _value_columns(body), spacers)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """`Height min`, `Height max`: a name in the upper row holds until the next."""
    groups: Iterable[str] = accumulate(upper, lambda last, name: name or last)
    pairs = zip(groups, lower, strict=True)
    return [" ".join(dict.fromkeys(filter(None, pair))) for pair in pairs]


def _value_columns(rows: Rows) -> set[int]:
    """The places where most cells are values."""
    votes: dict[int, int] = {}
    for row in rows[:40]:
        for place, cell in enumerate(row[:50]):
            if cell.lower() not in GAPS:
                votes[place] = votes.get(place, 0) + (1 if is_value(cell) else -1)
    return {place for place, vote in votes.items() if vote > 0}


def _is_data(row: list[str], value_columns: set[int], options: Options) -> bool:
    """Whether a sparse row above a table without a header is one of its rows, and no title."""
    fits = all(is_value(row[at]) or row[at].lower() in GAPS for at in value_columns if row[at:])
    return fits and (options.every_row or any(map(is_value, row)) or any(row[1:]))


def _hits(rows: Rows, at: int, wanted: set[str], topmost: bool) -> int:
    """How many expected names the row holds, in cells that do not recur as data below."""
    row = rows[at]
    below = [other for other in rows[at + 1 : at + 60] if len(other) == len(row) and other != row]
    places = [place for place, cell in enumerate(row) if plain_name(cell) in wanted]
    found = [row[place] for place in places if all(other[place] != row[place] for other in below)]
    # A small number may as well be a column's place, unless the whole row is expected.
    whole = len(set(found)) == sum(map(bool, row)) > 1
    names = [cell for cell in found if whole or not cell.isdecimal() or int(cell) > 99]
    values = sum(map(is_value, row)) - sum(map(is_value, names))
    return len(names) if topmost or len(names) > values else 0


def _counts(row: list[str]) -> bool:
    """Whether the row is mostly 0, 1, 2, 3 or years in even steps, as generated names are."""
    whole = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
    steps = {second - first for first, second in pairwise(whole)}
    if len(whole) < max(3, len(row) / 2) or len(steps) > 1 or min(steps) < 1:
        return False
    return whole[0] >= 100 or (whole[0] == 0 and steps == {1} and len(row) > 3)


def _heads(rows: Rows, at: int, least: int = 0, guess: bool = False) -> bool:
    """Whether row `at` names the columns below it: it has words where they have values.

    A further header row needs at `least` so many, and no cell that recurs below. Where there are
    no values to go by, `guess` takes a row of new words for a header.
    """
    row = rows[at]
    body = [other[-len(row) :] for other in rows[at + 1 : at + 60] if any(other) and other != row]
    if _counts(row) and not any(map(_counts, body[:3])):
        return True
    columns = _value_columns(body)
    over = [cell for place, cell in enumerate(row) if place in columns and cell.lower() not in GAPS]
    words = sum(not is_value(cell) for cell in over)
    recurs = any(a == b != "" for other in body for a, b in zip(row, other, strict=False))
    if over:
        return words > len(over) / 2 and words >= least and not (least and recurs)
    return guess and not recurs and not any(map(is_value, row))
