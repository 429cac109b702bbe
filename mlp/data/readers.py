"""One reader for each file format, chosen by the file's name. None of them can run code."""

import csv
import gzip
import io
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd

from mlp import limits
from mlp.data.cells import is_numeric
from mlp.data.delimited import Reading, read_delimited
from mlp.data.table import Finding, Table, from_arrays, from_frame
from mlp.errors import MlpError, suggestion
from mlp.nn.activations import Array

FEWER_ROWS = "use a sample of its rows."


def read_table(path: Path, reading: Reading) -> Table:
    (table,) = read_chunks(path, replace(reading, chunk_cells=None))
    frame = table.frame
    if not len(frame):
        raise MlpError(f"Cannot read {path.name}: it has no rows of data; export the table again.")
    first = frame.iloc[:, 0]
    totals = [] if is_numeric(first) else list(np.flatnonzero(first.str.fullmatch(_TOTAL)))
    if totals == [len(frame) - 1]:
        table.frame = frame.iloc[:-1]
        table.findings.append(Finding("total", [], "Left out the last row, which is a total."))
    return table


_TOTAL = r"(?i)\s*(grand )?(totals?|sum):?\s*"


def read_chunks(path: Path, reading: Reading) -> Iterator[Table]:
    """The file's rows in order, in one Table or, with `reading.chunk_cells`, several."""
    name = path.name.lower().removesuffix(".gz")
    reader = _idx if re.search(r"idx\d?(-ubyte)?$", name) else READERS.get(Path(name).suffix, _text)
    try:
        limits.require_unpackable(path, path.stat().st_size)
        start = 0
        for table in reader(path, reading):
            table.frame.index += start
            start += len(table.frame)
            yield table
    except (
        ValueError,
        LookupError,
        OSError,
        EOFError,
        csv.Error,
        zlib.error,
        zipfile.BadZipFile,
    ) as error:
        problem = str(getattr(error, "strerror", None) or error).rstrip(".")
        remedy = "" if isinstance(error, MlpError) else "; check the path, or save the file again"
        raise MlpError(f"Cannot read {path.name}: {problem}{remedy}.") from None


def open_unpacked(path: Path) -> IO[bytes]:
    """The file's bytes, through gzip if its name says so, once its unpacked size is in bounds."""
    if path.suffix.lower() != ".gz":
        return path.open("rb")
    # Deflate cannot pack tighter than 1032 to 1, so a small file needs no counting.
    if path.stat().st_size * 1032 > limits.UNPACK_FREE_BYTES:
        with gzip.open(path) as stream:
            while stream.read(2**24):
                limits.require_unpackable(path, stream.tell())
    return cast(IO[bytes], gzip.open(path))


def _require_small_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.require_unpackable(path, size)
    limits.require_memory(size, "data.source", FEWER_ROWS)


def _text(path: Path, reading: Reading) -> Iterator[Table]:
    if not reading.chunk_cells:
        limits.require_memory(2 * path.stat().st_size, "data.source", FEWER_ROWS)
    with open_unpacked(path) as stream:
        yield from read_delimited(stream, reading)


def _workbook(path: Path, reading: Reading) -> Iterator[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        _require_small_archive(path)
    try:
        book = CalamineWorkbook.from_path(path)
    except CalamineError as error:
        raise ValueError(f"it is no workbook ({error})") from None
    names, wanted = book.sheet_names, reading.sheet
    sheet = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
    if wanted is None:
        sheets = map(sheet, names)
        name = next((s.name for s in sheets if s.height > 3 and s.width > 1), names[0])
    elif same := [name for name in names if name.casefold() == str(wanted).casefold()]:
        name = same[0]
    elif str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        name = names[int(wanted) - 1]
    else:
        raise MlpError(
            f"data.sheet is {wanted!r}, which it lacks; {suggestion(str(wanted), names)}"
        )
    # A sheet has titles and typed numbers just as a text file has, so it goes the same way.
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        [_unmistakable(cell) if isinstance(cell, float) else cell for cell in row]
        for row in sheet(name).to_python()
    )
    as_text = replace(reading, separator=",", encoding="utf-8")
    for table in read_delimited(io.BytesIO(text.getvalue().encode()), as_text):
        if len(names) > 1 and wanted is None:
            message = f"Read sheet {name!r} of {len(names)}; data.sheet chooses another."
            table.findings.append(Finding("sheet", [], message))
        yield table


def _unmistakable(number: float) -> str:
    """`3` for 3.0, and `1.2340` for 1.234, whose point could pass for a mark of thousands."""
    text = str(number).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


def _parquet(path: Path, reading: Reading) -> Iterator[Table]:
    from pyarrow import parquet

    with parquet.ParquetFile(path, pre_buffer=False) as file:
        rows, width = file.metadata.num_rows, file.metadata.num_columns
        if not reading.chunk_cells:
            limits.require_memory(8 * rows * width, "data.source", FEWER_ROWS)
        chunked = reading.chunk_cells and file.iter_batches(max(1, reading.chunk_cells // width))
        for batch in chunked or [file.read()]:
            yield from_frame(batch.to_pandas(split_blocks=True, ignore_metadata=True))


def _arff(path: Path, reading: Reading) -> Iterator[Table]:
    import arff

    with io.TextIOWrapper(open_unpacked(path), reading.encoding or "utf-8-sig") as text:
        try:
            content = arff.load(text)
        except arff.ArffException as error:
            raise ValueError(str(error)) from None
    attributes = content["attributes"]
    table = from_frame(pd.DataFrame(content["data"], columns=[name for name, _ in attributes]))
    kinds = zip(table.frame.columns, attributes, strict=True)
    table.categorical = [name for name, (_, kind) in kinds if isinstance(kind, list)]
    yield table


def _npz(path: Path, reading: Reading) -> Iterator[Table]:
    _require_small_archive(path)
    with np.load(path, allow_pickle=False) as arrays:
        if "X" not in arrays:
            raise MlpError(f"it holds {list(arrays)}; save it with np.savez(path, X=X, y=y).")
        yield from_arrays(arrays["X"], arrays.get("y"))


def _idx_array(path: Path) -> Array:
    types = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
    with open_unpacked(path) as stream:
        content = stream.read()
    if len(content) < 8 or content[:2] != b"\0\0" or content[2] not in types:
        raise ValueError("it is no IDX file")
    shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
    values = np.frombuffer(content, types[content[2]], math.prod(shape), 4 + 4 * len(shape))
    return values.reshape(shape).astype(values.dtype.newbyteorder("="), copy=False)


def _idx(path: Path, reading: Reading) -> Iterator[Table]:
    """Images, with the labels from the file beside them that is named as MNIST's are."""
    stem = path.name.removesuffix(".gz").replace("images", "labels").replace("idx3", "idx1")
    beside = [path.with_name(stem + suffix) for suffix in ("", ".gz")]
    labels = [_idx_array(other) for other in beside if other != path and other.exists()]
    yield from_arrays(_idx_array(path), *labels[:1])


READERS: dict[str, Callable[[Path, Reading], Iterator[Table]]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _workbook),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    ".arff": _arff,
    ".npz": _npz,
}
