"""One sheet of a workbook, with each cell in the type that the sheet gives it."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from mlp.config import limits
from mlp.data.files.layout import HEAD_ROWS, find_layout
from mlp.data.files.memory import from_frame
from mlp.data.files.options import Options
from mlp.data.files.rows import tables
from mlp.data.table import Finding, Table
from mlp.errors import MlpError, listing, suggestion

STRAY = "delete any stray cell far from the table, or copy the table into a new workbook."


def read_workbook(path: Path, options: Options) -> Iterator[Table]:
    if zipfile.is_zipfile(path):
        limits.require_small_archive(path)
        # The library lays out a sheet's whole area at once, up to its own limit of cells.
        limits.require_memory(32 * min(_stated_area(path), 10**8), "data.source", STRAY)
    try:
        book = CalamineWorkbook.from_path(path)
    except CalamineError as error:
        raise ValueError(f"it is no workbook ({error})") from None
    hidden = [s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible]
    with book:
        sheets = []
        for name in _candidates(book.sheet_names, hidden, options.sheet):
            rows = _rows(book, name, path)
            sheets.append((name, rows))
            if len(rows) > 3 and len(rows[0]) > 1:
                break
    name, rows = max(sheets, key=lambda sheet: sum(map(len, sheet[1])))
    head = [["" if cell is None else str(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    layout = find_layout([[cell.removesuffix(".0") for cell in row] for row in head], options)
    cells = pd.DataFrame(rows[layout.first :], columns=layout.names, dtype=object)
    (table,) = tables([cells], layout, options)
    table.frame = from_frame(table.frame).frame
    if len(book.sheet_names) > 1 and options.sheet is None:
        note = f" (hidden: {listing(hidden)})" if hidden else ""
        message = f"Read sheet {name!r} of {len(book.sheet_names)}{note}; data.sheet names another."
        table.findings.append(Finding("sheet", [], message))
    yield table


def _stated_area(path: Path) -> int:
    """The number of cells that the largest sheet of an .xlsx says it spans."""
    with zipfile.ZipFile(path) as archive:
        heads = [archive.open(name).read(2000) for name in archive.namelist() if "sheets/" in name]
    corners = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', b"".join(heads))
    widths = [sum((c - 64) * 26**at for at, c in enumerate(name[::-1])) for name, _ in corners]
    return max((w * int(row) for w, (_, row) in zip(widths, corners, strict=True)), default=0)


def _candidates(names: list[str], hidden: list[str], wanted: int | str | None) -> list[str]:
    if wanted is None:
        return [name for name in names if name not in hidden] or names
    same = [name for name in names if name.casefold() == str(wanted).casefold()]
    if found := same or [name for at, name in enumerate(names, 1) if str(at) == str(wanted)]:
        return found
    raise MlpError(f"data.sheet is {wanted!r}, which it lacks; {suggestion(str(wanted), names)}")


def _rows(book: CalamineWorkbook, name: str, path: Path) -> list[list[Any]]:
    merges = path.suffix.lower() != ".ods"  # The library does not know those of .ods.
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    except CalamineError as error:
        raise MlpError(f"sheet {name!r} is damaged or too large ({error}); {STRAY}") from None
    if sheet.height * sheet.width > max(10**6, 100 * path.stat().st_size):
        raise MlpError(f"sheet {name!r} is vast and nearly empty; {STRAY}")
    limits.require_table(64 * sheet.height * sheet.width)
    rows: list[list[Any]] = sheet.to_python(empty_as_none=True)
    down, across = sheet.start or (0, 0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        merged = rows[top - down : bottom - down + 1] if top >= down and left >= across else []
        # A merged cell alone in its row is a title or a note, and must not look like a full row.
        if merged and sum(cell is not None for cell in merged[0]) > 1:
            places = range(left - across, min(right - across + 1, sheet.width))
            for row in merged:
                for place in places:
                    row[place] = merged[0][left - across]
    return rows
