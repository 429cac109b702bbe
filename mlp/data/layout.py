"""Where the table lies among a file's first rows: titles, the header, the data."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from mlp.data.cells import DATE, NO_NUMBER
from mlp.data.numerals import plain
from mlp.data.table import plain_name, unique_names

TITLE_ROWS = 30


@dataclass(frozen=True)
class Layout:
    names: list[str]
    named: bool
    first: int
    """The number of rows above the data, the header included."""


def find_layout(rows: list[list[str]], header: bool | None, expected: Collection[str]) -> Layout:
    """The layout of `rows`, at least one of which is not blank.

    `expected` are names that the header, if there is one, is known to hold.
    """
    filled = [sum(map(bool, row)) for row in rows]
    present = [row for row in rows if any(row)]
    length = Counter(map(len, present[len(present) // 2 :])).most_common(1)[0][0]
    full = max(filled[at] for at, row in enumerate(rows) if len(row) == length)
    # A title is a short row. R leaves out the name of its first column, so one may be missing.
    wide = [at for at, row in enumerate(rows) if filled[at] > full / 2 and len(row) >= length - 1]
    wanted = set(map(plain_name, expected))

    def hits(at: int) -> int:
        """How many expected names the row holds, in cells that do not recur as data below."""
        others = [row for row in rows[at + 1 : at + 60] if len(row) == len(rows[at])]
        found = [
            cell
            for place, cell in enumerate(rows[at])
            if plain_name(cell) in wanted and all(row[place] != cell for row in others)
        ]
        # A small number may as well be a column's place, unless the whole row is expected.
        whole = len(set(found)) == filled[at] > 1
        names = [c for c in found if whole or not c.isdecimal() or int(c) > max(length, 99)]
        values = sum(map(_is_value, rows[at])) - sum(map(_is_value, names))
        return len(names) if at == wide[0] or len(names) > values else 0

    top = max(wide[:TITLE_ROWS], key=hits)
    named = bool(hits(top)) and header is not False
    if not named:
        # Of several rows of words above the values, the last names the columns.
        heads = [at for at in wide[:TITLE_ROWS] if _heads(rows, at)] if header is not False else []
        run = [at for at, other in zip(heads, wide, strict=False) if at == other]
        stacked = (
            run
            and not any(map(_is_value, rows[run[-1]]))
            and len(run) <= 3
            and _has_values(rows, run[-1])
        )
        top = run[-1] if stacked else wide[0]
        named = bool(run) or bool(header)
    if not named:
        # A sparse row that holds values is data, not a title.
        top = min(at for at in range(top + 1) if at == top or _is_data(rows[at], length))
        return Layout(unique_names([""] * length), False, top)
    names = rows[top]
    if len(names) == length - 1 and any(row[-1] for row in rows[top + 1 :] if len(row) == length):
        names = ["", *names]
    return Layout(unique_names(names + [""] * (length - len(names))), True, top + 1)


def _is_value(cell: str) -> bool:
    return bool(plain(cell, ".") or plain(cell, ",") or DATE.fullmatch(cell.lower()))


def _is_data(row: list[str], length: int) -> bool:
    return len(row) == length and (not row[0] or _is_value(row[0])) and any(map(_is_value, row))


def _has_values(rows: list[list[str]], at: int) -> bool:
    return any(_is_value(cell) for row in rows[at + 1 : at + 4] for cell in row)


def _counts(row: list[str]) -> bool:
    """Whether the row is mostly 0, 1, 2, 3 or years in even steps, as generated names are."""
    whole = [int(cell) for cell in row if cell.isdecimal()]
    steps = {second - first for first, second in pairwise(whole)}
    if len(whole) < max(3, len(row) / 2) or len(steps) > 1 or min(steps) < 1:
        return False
    return whole[0] >= 100 or (whole[0] == 0 and steps == {1} and len(row) > 3)


def _heads(rows: list[list[str]], at: int) -> bool:
    """Whether row `at` names the columns below it."""
    row, body = rows[at], [below for below in rows[at + 1 : at + 60] if any(below)]
    if _counts(row) and not any(map(_counts, body[:3])):
        return True
    over_values, over_text = [], []
    for place in range(1, min(len(row), 50) + 1):
        cell = row[-place]
        below = [line[-place] for line in body if len(line) >= place]
        below = [other for other in below if other.lower() not in NO_NUMBER]
        if cell.lower() in NO_NUMBER or not below:
            continue
        if sum(map(_is_value, below)) > len(below) / 2:
            over_values.append(not _is_value(cell))
        else:
            over_text.append(cell not in below)
    if over_values:
        return sum(over_values) > len(over_values) / 2
    return all(over_text) and not any(map(_is_value, row))
