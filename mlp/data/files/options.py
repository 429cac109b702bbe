"""What is known about a file before it is opened."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Options:
    """None means: find out."""

    expected: tuple[str, ...] = ()
    """Names that a header would hold."""
    sheet: int | str | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    every_row: bool = False
    """Keep each row that could be data, even an empty one between others."""
    chunk_cells: int | None = None
    """Read about this many cells at a time, in the formats that allow it."""
    compact: Callable[[pd.DataFrame], pd.DataFrame] = field(default=lambda block: block)
    """Is applied to each block of a text file that is read whole, and may replace its columns."""
