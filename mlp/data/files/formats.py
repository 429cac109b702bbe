"""One reader for each file format, chosen by the file's name. None of them can run code."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from mlp.config import limits
from mlp.data.files.arff import read_arff
from mlp.data.files.delimited import read_delimited
from mlp.data.files.memory import from_arrays, from_arrow
from mlp.data.files.options import Options
from mlp.data.files.packing import DAMAGE, packed_or_not, unpacked
from mlp.data.files.workbook import read_workbook
from mlp.data.table import Table
from mlp.errors import MlpError
from mlp.nn.activations import Array


def read_table(path: Path, options: Options) -> Table:
    (table,) = read_chunks(path, replace(options, chunk_cells=None))
    if not len(table.frame):
        raise MlpError(f"Cannot read {path.name}: it has no rows of data; export the table again.")
    return table


def read_chunks(path: Path, options: Options) -> Iterator[Table]:
    """The file's rows in order, in one Table or, with `options.chunk_cells`, several."""
    name = path.name.lower().removesuffix(".gz")
    reader = _idx if re.search(r"idx\d?(-ubyte)?$", name) else READERS.get(Path(name).suffix, _text)
    try:
        limits.require_unpackable(path, path.stat().st_size)
        yield from (_parquet if path.is_dir() else reader)(path, options)
    except (*DAMAGE, ValueError, LookupError, RuntimeError, csv.Error, pa.ArrowException) as error:
        problem = str(getattr(error, "strerror", None) or error).rstrip(".")
        remedy = "" if isinstance(error, MlpError) else "; check the path, or save the file again"
        raise MlpError(f"Cannot read {path.name}: {problem}{remedy}.") from None


def _text(path: Path, options: Options) -> Iterator[Table]:
    with unpacked(path) as (stream, size):
        if not options.chunk_cells and (head := stream.read(2**16)):
            cells = size * sum(map(head.count, b",;\t|\n")) / len(head)
            limits.require_table(size + 16 * cells)  # where each cell's text starts, and its value
        yield from read_delimited(stream, options)


def _parquet(path: Path, options: Options) -> Iterator[Table]:
    if not options.chunk_cells:
        yield from_arrow(pa.concat_tables(_parts(path, None), promote_options="permissive"))
        return
    start = 0
    for table in map(from_arrow, _parts(path, options.chunk_cells)):
        table.frame.index += start
        start += len(table.frame)
        yield table


def _parts(path: Path, chunk_cells: int | None) -> Iterator[pa.Table]:
    """The rows of a Parquet file, or of a folder of them, where `key=value/` is a column."""
    from pyarrow import parquet

    files = sorted(path.rglob("*.parquet")) if path.is_dir() else [path]
    # Writers keep logs and unfinished parts under names that start with a dot or an underscore.
    files = [f for f in files if not any(p[0] in "._" for p in f.relative_to(path).parts)]
    if not files:
        raise MlpError("it is a folder with neither .parquet files nor MNIST's four; name a file.")
    if not chunk_cells:
        shapes = map(parquet.read_metadata, files)
        limits.require_table(sum(8 * shape.num_rows * shape.num_columns for shape in shapes))
    for name in files:
        keys = [part.split("=", 1) for part in name.relative_to(path).parts[:-1] if "=" in part]
        # In nanoseconds, INT96 times wrap round after the year 2262.
        with parquet.ParquetFile(name, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
            rows = chunk_cells and max(1, chunk_cells // file.metadata.num_columns)
            for part in map(pa.table, file.iter_batches(rows)) if rows else [file.read()]:
                for key, value in (pair for pair in keys if pair[0] not in part.column_names):
                    cell = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                    part = part.append_column(key, pa.repeat(cell, len(part)))
                yield part


def _npz(path: Path, options: Options) -> Iterator[Table]:
    limits.require_small_archive(path)
    with np.load(path, allow_pickle=False) as arrays:
        if "X" not in arrays:
            raise MlpError(f"it holds {list(arrays)}; save it with np.savez(path, X=X, y=y).")
        yield from_arrays(arrays["X"], arrays.get("y"))


def _idx(path: Path, options: Options) -> Iterator[Table]:
    """Images, with the labels from the file beside them that is named as MNIST's are."""
    name = path.name.removesuffix(".gz")
    beside = name.replace("images", "labels").replace("idx3", "idx1")
    labels = packed_or_not(path.with_name(beside)) if beside != name else None
    yield from_arrays(_idx_array(path), _idx_array(labels) if labels else None)


def _idx_array(path: Path) -> Array:
    types = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
    with unpacked(path) as (stream, size):
        limits.require_table(size)
        content = stream.read()
    if len(content) < 8 or content[:2] != b"\0\0" or content[2] not in types:
        raise ValueError("it is no IDX file")
    shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
    values = np.frombuffer(content, types[content[2]], math.prod(shape), 4 + 4 * len(shape))
    return values.reshape(shape).astype(values.dtype.newbyteorder("="), copy=False)


READERS: dict[str, Callable[[Path, Options], Iterator[Table]]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    ".arff": read_arff,
    ".npz": _npz,
}
