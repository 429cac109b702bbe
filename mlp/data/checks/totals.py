"""Rows that sum up other rows, and so are no examples."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mlp.data.decoding import Decoded
from mlp.nn.activations import Array

TOTAL = r"(?i)(?:.*\W)?(?:sub-?)?(?:totals?|sum)\b.*"
LAST_TOTAL = r"(?i)(?:grand )?(?:totals?|sum)\W*"
STATISTIC = r"(?i)(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?|std|stdev|sd|count)\W*"
LONGEST_BLOCK = 10_000
END_ROWS = 8


def find_totals(decoded: Decoded) -> list[int]:
    """A label or a sum can each come about by chance, so most totals need both, or several sums."""
    frame, rows = decoded.frame, len(decoded.frame)
    names = [name for name, found in decoded.types.items() if found.kind == "number"]
    numbers = frame[names[:6] + names[6:][-6:]]
    texts = [frame[name] for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
    texts += decoded.wrong.values()

    def labelled(pattern: str, among: list[int] | None = None) -> Iterator[Array]:
        """For each column, its rows whose cell fits the pattern."""
        for text in texts:
            cells = text if among is None else text[text.index.intersection(among)].astype("str")
            if cells.dtype in ("category", "str"):
                yield cells.index[cells.str.fullmatch(pattern, na=False)].to_numpy()

    totals = set(_unlabelled_subtotals(numbers))
    for same in labelled(TOTAL):
        if len(same) and _close_blocks(numbers, same):
            totals.update(same.tolist())
    totals.update(row for same in labelled(LAST_TOTAL, [rows - 1]) for row in same)

    # Statistics of the whole table stand at one of its ends.
    ends = [0, *range(rows - END_ROWS, rows)] if rows > 2 * END_ROWS else []
    named = {row for same in labelled(STATISTIC, ends) for row in same}
    body = numbers.drop(list(totals | named)) if totals | named else numbers
    sums, counts = body.sum().to_numpy(float), body.count().to_numpy()
    for row in sorted(set(ends) - totals):
        own = numbers.iloc[row].to_numpy(float)
        others = sums - (row not in named) * np.nan_to_num(own)
        summed = _equal(own, others)
        averaged = _equal(own, others / np.maximum(counts - (row not in named), 1), 2e-3)
        if summed.any():
            summed &= np.abs(own) > 2 * body.drop(row, errors="ignore").abs().max().to_numpy()
        filled = np.count_nonzero(np.nan_to_num(own))
        shown = (summed | averaged).sum() >= max(min(2, np.isfinite(own).sum()), filled / 2)
        if (shown and (summed.any() or row in named)) or (row in named and row - 1 in totals):
            totals.add(row)
    return sorted(map(int, totals))


def _equal(values: Array, sums: Array, tolerance: float = 1e-3) -> Array:
    return np.asarray(np.isclose(values, sums, rtol=tolerance, atol=0) & (values != 0))


def _values(numbers: pd.DataFrame) -> Array:
    return np.asarray(np.nan_to_num(numbers.to_numpy(float), posinf=0, neginf=0))


def _close_blocks(numbers: pd.DataFrame, rows: Array) -> bool:
    """Whether most of these rows are the sums of the blocks above them, or else of those below."""
    values = _values(numbers)
    own, values[rows] = values[rows], 0
    through = np.cumsum(values, 0)[[*rows, -1]]
    blocks = np.diff(through, axis=0, prepend=0)
    matches = (_equal(own, sums) for sums in (blocks[:-1], blocks[1:]))
    return any((found.mean(0) >= 0.5).any() for found in matches)


def _unlabelled_subtotals(numbers: pd.DataFrame) -> Iterator[int]:
    """Rows with two sums of five rows or more, and as many sums as other numbers."""
    start, size = 0, 64
    while start < len(numbers) and size < 2 * LONGEST_BLOCK:
        block = _values(numbers.iloc[start : start + size])
        largest = np.maximum.accumulate(np.abs(np.vstack([block[:1] * 0, block[:-1]])))
        summed = _equal(block, np.cumsum(block, 0) - block) & (np.abs(block) > 2 * largest)
        proven = summed.sum(1) >= np.maximum(2, np.count_nonzero(block, 1) / 2)
        size *= 4
        if proven[5:].any():
            start, size = start + 6 + int(proven[5:].argmax()), 64
            yield start - 1
