"""Turns a large text file's measurements into numbers a block at a time.

A cell takes four times the memory as text, so the whole file must never be held in that form.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlp.data.columns import Cells, Number
from mlp.data.table import find_column
from mlp.errors import MlpError

LARGE_BYTES = 2**28
MANY_VALUES = 50
SAMPLE = 500


@dataclass(frozen=True)
class Compactor:
    """`verbatim` are the study's references to columns that have a role, and so stay text."""

    verbatim: tuple[int | str, ...]
    missing: list[str]

    def __call__(self, block: pd.DataFrame) -> pd.DataFrame:
        names = list(block.columns)
        kept = {names[-1]}  # Its gaps mark the rows that are too short.
        for reference in self.verbatim:
            with suppress(MlpError):  # A wrong reference is reported once the file is read.
                kept.add(find_column(reference, names, ""))
        found = {name: self._measurements(block[name]) for name in names if name not in kept}
        numbers = [(name, values) for name, values in found.items() if values is not None]
        # The first stays text, to show the other columns this file's decimal mark.
        return pd.DataFrame(dict(block.items()) | dict(numbers[1:]), copy=False)

    def _measurements(self, column: pd.Series) -> np.ndarray | None:
        """The values, if the cells can be nothing but fractions with a decimal point."""
        mark = Number().proof(Cells(column.iloc[:SAMPLE], self.missing)).only
        if mark != "." or (values := Cells(column, self.missing).plain()) is None:
            return None
        finite = values[np.isfinite(values)]
        if len(np.unique(finite[:SAMPLE])) <= MANY_VALUES or not (finite % 1).any():
            return None
        # Single precision keeps five digits of the spread, unless the values lie far from zero.
        return values.astype(np.float32) if abs(finite).max() < 100 * finite.std() else values
