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

from mlp.data.cells import NO_NUMBER, distinct, is_numeric
from mlp.data.layout import Layout, find_layout
from mlp.data.numerals import Evidence, decimal_mark, plain_either
from mlp.data.table import Finding, Table, find_column, from_frame
from mlp.errors import MlpError

HEAD_BYTES = 2**20
HEAD_ROWS = 200
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SPACED_NUMBERS = re.compile(r"\s*[-+.\deE?]+( +[-+.\deE?]+){2}")


@dataclass(frozen=True)
class Reading:
    """What is known about a file before it is opened. None means: find out."""

    target: tuple[int | str, ...] = ()
    """Columns to keep as the file spells them."""
    expected: tuple[str, ...] = ()
    """Names that a header would hold."""
    like: tuple[str, ...] = ()
    """The names of the columns, should the file have no header."""
    sheet: int | str | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    usual_decimal: str | None = None
    """The decimal mark to take if the file's own numbers could have either."""
    encoding: str | None = None
    every_row: bool = False
    """Keep the rows between others whose cells are all empty."""
    chunk_cells: int | None = None
    """Read about this many cells at a time, in the formats that allow it."""


def read_delimited(stream: IO[bytes], reading: Reading) -> Iterator[Table]:
    head = stream.read(HEAD_BYTES)
    while head[-1:] > b"\x7f" and (more := stream.read(2)):  # end on a whole character
        head += more
    whole = not stream.read(1)
    stream.seek(0)
    encoding = reading.encoding or _encoding(head)
    try:
        text = head.decode(encoding).removeprefix("\ufeff").replace("\0", "")
        lines = list(islice(io.StringIO(text, newline=None), 5 * HEAD_ROWS))
        lines = lines if whole else lines[:-1] or lines
        for table in _read(io.TextIOWrapper(stream, encoding), lines, reading):
            if encoding == "cp1252" != reading.encoding:
                message = "Read as Windows-1252 text; if names look wrong, set data.encoding."
                table.findings.append(Finding("encoding", [], message))
            yield table
    except UnicodeError:
        raise MlpError(
            f"it is not {encoding} text throughout; save it as UTF-8, or set data.encoding."
        ) from None


def _encoding(head: bytes) -> str:
    if head.isascii():
        return "utf_8"
    # Bytes that are valid UTF-8 are UTF-8, however odd the text.
    matches = charset_normalizer.from_bytes(head, threshold=9, cp_isolation=ENCODINGS)
    return min((match.encoding for match in matches), key=ENCODINGS.index, default="utf_8")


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
    known = reading.like if not layout.named and len(reading.like) == width else names
    verbatim = [names[known.index(find_column(r, known, "data.target"))] for r in reading.target]
    parsed = "." if decimal is None or separator == "," else decimal
    verbatim += [name for name, mark in marks.items() if mark != parsed]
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
                decimal=parsed,
                dtype=dict.fromkeys(verbatim, "str"),
                # With one column, an empty line is a row with an empty cell.
                skip_blank_lines=width > 1 or not reading.every_row,
                keep_default_na=False,
                na_values=[""],
                chunksize=max(1, (reading.chunk_cells or 2**60) // width),
            )
            for chunk in _without_empty_rows(chunks, reading.every_row):
                table = from_frame(chunk)
                for name, mark in marks.items():
                    if mark == "," and not is_numeric(table.frame[name]):
                        table.frame[name] = _with_points(table.frame[name])
                _refuse_open_quotes(table.frame, separator)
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


def _without_empty_rows(chunks: Iterator[pd.DataFrame], every_row: bool) -> Iterator[pd.DataFrame]:
    """Rows of bare separators are no data. But a prediction is owed for each row above the last,
    so with `every_row` those at the end of a chunk wait for the next."""
    waiting = pd.DataFrame()
    for chunk in chunks:
        chunk = pd.concat([waiting, chunk]) if len(waiting) else chunk
        kept = chunk.notna().any(axis=1)
        if every_row:
            kept = kept[::-1].cummax()[::-1]
            waiting = chunk[~kept]
        yield chunk if kept.all() else chunk[kept]


def _with_points(column: pd.Series) -> pd.Series:
    """A column of text with its decimal commas rewritten. Other cells stay as they are."""
    codes, cells = distinct(column)
    text = [plain_either(cell, ",") if "," in cell or "." in cell else None for cell in cells]
    plain = pd.array([new or old for new, old in zip(text, cells, strict=True)], "str")
    return pd.Series(plain.take(codes), column.index)


def _refuse_open_quotes(frame: pd.DataFrame, separator: str) -> None:
    """A stray quote makes one cell of all the lines up to the next."""
    width, field = frame.shape[1], f"[^\\n{re.escape(separator)}]*"
    whole_lines = f"(?:\\n{field}(?:{re.escape(separator)}{field}){{{width - 1}}}){{2}}\\n"
    for name, column in frame.items() if 1 < width < 500 else ():
        if not is_numeric(column) and (swallowed := column.str.contains(whole_lines)).any():
            raise MlpError(
                f"a quote in column {name!r}, row {swallowed.idxmax() + 1} of the data, is not "
                "closed and swallows the rows below; remove it, or write it twice inside quotes."
            )


def _is_odd(row: list[str], rows: list[list[str]]) -> bool:
    """A lone short row has lost a field somewhere. Many short rows just leave off empty ends."""
    return any(row) and sum(len(other) == len(row) for other in rows) == 1


def _dialect(lines: list[str], separator: str | None) -> tuple[str, str]:
    """The separator, where a space stands for any run of blanks, and the quote."""
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    filled = [re.sub(" +", " ", line[:5000].strip(" \n")) for line in lines if line.strip()][:40]
    sample = "\n".join(filled)
    quotes = "\"'" if re.search(r"(?m)(^|[;,\t| ])'[^'\n]*'($|[;,\t| ])", sample) else '"'
    # Of equally good dialects, the first wins.
    usual = [SimpleDialect(s, q, "") for s in separator or ";,\t| " for q in quotes]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, usual)
    # P is how evenly a dialect splits the lines, and T the share of cells of a known type. Odd
    # text has no known type in any dialect, so T must not have the last word.
    best = max(usual, key=lambda d: (scores[d].P or 0) * ((scores[d].T or 0) + 0.2))
    # Aligned columns may have a tab among their runs of spaces.
    aligned = not separator and best.delimiter == "\t" and _SPACED_NUMBERS.match(filled[-1])
    return " " if aligned else best.delimiter or ";", best.quotechar or '"'


def _decimal_marks(
    layout: Layout, rows: list[list[str]], separator: str, reading: Reading
) -> tuple[dict[str, str], str | None]:
    """The decimal mark of each column of numbers, and that of the file if it shows one."""
    columns = {
        name: Evidence(
            dict.fromkeys(r[at] for r in rows if at < len(r) and r[at].lower() not in NO_NUMBER)
        )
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
    return marks, usual
