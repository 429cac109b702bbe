"""Which rows below a header are data: not the empty ones, the header again, or notes at the end."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import pandas as pd

from mlp.data.files.layout import GAPS, Layout, is_value
from mlp.data.files.options import Options
from mlp.data.table import Finding, Table


def tables(frames: Iterable[pd.DataFrame], layout: Layout, options: Options) -> Iterator[Table]:
    """The data in each frame. What may be the table's end waits, to see whether rows follow."""
    waiting = None
    for frame, following in pairwise(chain(frames, [None])):
        frame = pd.concat([waiting, frame])
        for header in layout.header:
            frame = _without(frame, header)
        filled = _without(frame, [""] * len(layout.names))
        end = len(filled)
        while end and _is_note(filled.iloc[end - 1], layout, options):
            end -= 1
        notes = 0 if following is not None else len(filled) - end
        frame = frame if options.every_row else filled
        end = frame.index.get_loc(filled.index[end - 1]) + 1 if end else 0
        table = Table(frame.iloc[:end].drop(columns=layout.spacers), named=bool(layout.header))
        waiting = frame.iloc[end:]
        for kind, count, where in (("title", layout.titles, "above"), ("note", notes, "below")):
            message = f"Skipped {count} line(s) {where} the table."
            table.findings += [Finding(kind, [], message)] if count else []
        yield table


def _texts(cells: pd.Series) -> pd.Series:
    return cells.astype("str").fillna("").str.strip()


def _without(frame: pd.DataFrame, cells: list[str]) -> pd.DataFrame:
    """The rows that are not `cells`. The first column clears nearly all of them."""
    same = frame
    for place, cell in enumerate(cells[: frame.shape[1]]):
        if not (matches := _texts(same.iloc[:, place]) == cell).any():
            return frame
        same = same[matches]
    return frame.drop(same.index)


def _is_note(row: pd.Series, layout: Layout, options: Options) -> bool:
    """A note is words at the left of an empty row. For `every_row` it must be unlike data too."""
    cells = _texts(row).tolist()
    place, text = next((place, cell) for place, cell in enumerate(cells) if cell)
    alone = not any(cells[place + 1 + (len(cells) > 4) :]) and place < len(cells) // 2
    # A note's own commas cut it into fields, but too few.
    alone |= pd.isna(row.iloc[-1]) and (": " in text or text.count(" ") > 2)
    unlike_data = place in layout.value_columns or ": " in text or not options.every_row
    return alone and unlike_data and not is_value(text) and text.lower() not in GAPS
