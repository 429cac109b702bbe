"""Opening a file that may be gzipped or zipped, once its unpacked size is known to be in bounds."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlp.config import limits
from mlp.errors import MlpError, listing

DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile)


def packed_or_not(path: Path) -> Path | None:
    return next((file for file in (Path(f"{path}.gz"), path) if file.exists()), None)


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[Any, int]]:
    """A seekable stream of the file's content, and its length."""
    with path.open("rb") as file:
        if path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(file)
            member = _only_table(archive)
            limits.require_unpackable(path, member.file_size)
            yield archive.open(member), member.file_size
        elif file.peek(2).startswith(b"\x1f\x8b"):  # A browser may unpack a .gz and keep its name.
            stream = gzip.GzipFile(fileobj=file)
            while stream.read(2**22):
                limits.require_unpackable(path, stream.tell())
            size = stream.tell()
            stream.seek(0)
            yield stream, size
        else:
            yield file, path.stat().st_size


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    tables = [name for name in names if name.lower().endswith((".csv", ".tsv", ".data"))]
    tables = tables or [name for name in names if name.lower().endswith((".txt", ".dat"))]
    if len(tables) != 1:
        raise MlpError(f"it holds {listing(names) or 'nothing'}; unpack it and name one table.")
    return archive.getinfo(tables[0])
