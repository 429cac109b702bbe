"""Delimited text. Libraries find the encoding and the dialect, and parse it."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

import charset_normalizer
import pandas as pd

from mlp.data.cells import is_numeric
from mlp.data.layout import Layout, find_layout
from mlp.data.numerals import Evidence, decimal_mark, undress
from mlp.data.table import Finding, Table, find_column, from_frame
from mlp.errors import MlpError

HEAD_BYTES = 2**20
HEAD_ROWS = 200
_SPACED_NUMBERS = re.compile(r"\s*[-+.\deE?]+( +[-+.\deE?]+){2}")


@dataclass(frozen=True)
class Reading:
    """What is known about a file before it is opened. None means: find out."""

    target: tuple[int | str, ...] = ()
    """Columns to keep as the file spells them."""
    expected: tuple[str, ...] = ()
    """Names that a header would hold."""
    sheet: int | str | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    usual_decimal: str | None = None
    """The decimal mark to take if the file's own numbers could have either."""
    encoding: str | None = None
    chunk_cells: int | None = None
    """Read about this many cells at a time, in the formats that allow it."""


def read_delimited(stream: IO[bytes], reading: Reading) -> Iterator[Table]:
    head = stream.read(HEAD_BYTES)
    while head[-1:] > b"\x7f" and (more := stream.read(2)):  # end on a whole character
        head += more
    whole = not stream.read(1)
    stream.seek(0)
    usual = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(head, threshold=1, cp_isolation=usual).best()
    encoding = reading.encoding or (match.encoding if match else "utf_8")
    try:
        text = head.decode(encoding).removeprefix("\ufeff")
        lines = list(islice(io.StringIO(text, newline=None), 5 * HEAD_ROWS))
        lines = lines if whole else lines[:-1] or lines
        yield from _read(io.TextIOWrapper(stream, encoding), lines, reading)
    except (UnicodeError, LookupError) as error:
        if isinstance(error, KeyError | IndexError):
            raise
        raise MlpError(
            f"it is not {encoding} text throughout; save it as UTF-8, or set data.encoding."
        ) from None


def _read(text: IO[str], lines: list[str], reading: Reading) -> Iterator[Table]:
    separator, quote = _dialect(lines, reading.separator)
    if separator == " ":
        lines = [" ".join(line.split()) + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    records = [
        ([cell.strip() for cell in row], reader.line_num) for row in islice(reader, HEAD_ROWS)
    ]
    rows = [row for row, _ in records]
    if not any(map(any, rows)):
        raise MlpError("it is empty; export the table again.")
    layout = find_layout(rows, reading.header, reading.expected)
    names, width = layout.names, len(layout.names)
    for row, line in records[layout.first :]:
        if len(row) < width and len(row) > width / 2 and layout.named and _is_odd(row, rows):
            raise MlpError(
                f"line {line} has {len(row)} fields where the others have {width}; add the "
                "missing separators."
            )
    for _ in range(above := records[layout.first - 1][1] if layout.first else 0):
        text.readline()
    marks, decimal = _decimal_marks(layout, rows[layout.first :], separator, reading)
    verbatim = [find_column(reference, names, "data.target") for reference in reading.target]
    titles = [row for row in rows[: layout.first - layout.named] if any(row)]
    skipped = f"Skipped {len(titles)} line(s) above the table."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            chunks = pd.read_csv(
                text,
                sep=r"\s+" if separator == " " else separator,
                quotechar=quote,
                skipinitialspace=True,
                header=None,
                names=names,
                index_col=False,
                decimal=decimal or ".",
                dtype=dict.fromkeys(verbatim, "str"),
                keep_default_na=False,
                na_values=[""],
                chunksize=max(1, (reading.chunk_cells or 2**60) // width),
            )
            for chunk in chunks:
                table = from_frame(chunk.dropna(how="all"))
                for name, mark in marks.items():
                    if not is_numeric(table.frame[name]):
                        table.frame[name] = undress(table.frame[name], mark)
                table.named, table.decimal = layout.named, decimal
                table.findings = [Finding("title", [], skipped)] if titles else []
                yield table
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        found = re.search(r"(?:line|row) (\d+)", str(error))
        raise MlpError(
            f"line {above + (int(found[1]) if found else 1)} does not have the table's {width} "
            f"fields, separated by {separator!r}; mend that line's separators and quotes, or set "
            "data.separator."
        ) from None


def _is_odd(row: list[str], rows: list[list[str]]) -> bool:
    """A lone short row has lost a field somewhere. Many short rows just leave off empty ends."""
    return any(row) and sum(len(other) == len(row) for other in rows) == 1


def _dialect(lines: list[str], separator: str | None) -> tuple[str, str]:
    """The separator, where a space stands for any run of blanks, and the quote."""
    import clevercsv

    filled = [line for line in lines if line.strip()][:60]
    sample = "".join(filled[: max(3, 20_000 * len(filled) // (1 + sum(map(len, filled))))])
    dialect = (
        clevercsv.Sniffer().sniff(sample, [separator or ",", *("" if separator else ";\t| ")])
        if sample
        else None
    )
    found = separator or (dialect and dialect.delimiter) or ";"
    # Aligned columns may have a tab among their runs of spaces.
    if not separator and found == "\t" and _SPACED_NUMBERS.match(filled[-1]):
        found = " "
    return found, "'" if dialect and dialect.quotechar == "'" else '"'


def _decimal_marks(
    layout: Layout, rows: list[list[str]], separator: str, reading: Reading
) -> tuple[dict[str, str], str | None]:
    """The decimal mark of each column of numbers, and that of the file if it shows one."""
    columns = {
        name: Evidence({row[at] for row in rows if at < len(row)})
        for at, name in enumerate(layout.names)
    }
    usual = reading.decimal or decimal_mark(columns.values()) or reading.usual_decimal
    marks = {}
    for name, column in columns.items():
        mark = reading.decimal or decimal_mark([column]) or usual
        unsure = [cell for cell in column.unsure if "," in cell or separator == ";"]
        if column.numeric and unsure and not mark:
            raise MlpError(
                f"column {name!r} holds {unsure[0]!r}, which could be a decimal or have its "
                "thousands marked; set data.decimal to '.' or ','."
            )
        if column.numeric:
            marks[name] = mark or "."
    return marks, "." if usual == "," == separator else usual
