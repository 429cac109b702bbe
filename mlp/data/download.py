"""Fetching files into a cache outside the project. Nothing unchecked is ever cached."""

import gzip
import hashlib
import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from mlp import limits
from mlp.errors import MlpError
from mlp.files import replacing
from mlp.provenance import digest, redact

IDX_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
MIRRORS = {
    "mnist": (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
        "https://yann.lecun.com/exdb/mnist/",
    ),
    "fashion-mnist": (
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
    ),
}
# Of the unpacked IDX_FILES, since copies differ in their gzip wrapper.
CHECKSUMS = {
    "mnist": (
        "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    ),
    "fashion-mnist": (
        "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    ),
}


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("MLP_CACHE") or pooch.os_cache("mlp")).resolve()


def fetch_images(name: str) -> Path:
    """The folder that holds the four IDX files of `mnist` or `fashion-mnist`."""
    folder = cache_folder() / name
    mirrors = os.environ.get("MLP_MIRRORS", "").split() or MIRRORS[name]
    by_hand = f"put {', '.join(f'{file}.gz' for file in IDX_FILES)} into {folder}"
    for file, checksum in zip(IDX_FILES, CHECKSUMS[name], strict=True):
        if not ((folder / file).exists() and has_checksum(folder / file, checksum)):
            urls = [f"{mirror.rstrip('/')}/{file}.gz" for mirror in mirrors]
            _fetch(urls, folder / f"{file}.gz", checksum, by_hand)
    return folder


def fetch_url(url: str, checksum: str | None) -> Path:
    name = re.sub(r"[^\w.-]", "_", Path(unquote(urlsplit(url).path)).name).lstrip(".") or "data"
    path = cache_folder() / "urls" / digest(url) / name[-100:]
    _fetch([url], path, checksum, f"save the file as {path}")
    return path


def has_checksum(path: Path, checksum: str, packed: bool = False) -> bool:
    """Whether the file, or what it unpacks to if it is gzipped, has this SHA-256."""
    with path.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() == checksum.lower():
            return True
    if not (packed or path.suffix == ".gz"):
        return False
    found = hashlib.sha256()
    try:
        with gzip.open(path) as unpacked:
            while block := unpacked.read(2**22):
                limits.require_unpackable(path, unpacked.tell())
                found.update(block)
    except (OSError, EOFError, zlib.error):
        return False
    return found.hexdigest() == checksum.lower()


def _fetch(urls: Sequence[str], path: Path, checksum: str | None, by_hand: str) -> None:
    import pooch
    from requests import RequestException

    if path.exists() and (not checksum or has_checksum(path, checksum)):
        return
    failures = [f"{path}: wrong checksum"] if path.exists() else []
    for url in urls:
        try:
            with replacing(path) as scratch:
                download = pooch.HTTPDownloader(_progress(path.name), chunk_size=2**16, timeout=20)
                download(url, scratch, None)
                if checksum and not has_checksum(scratch, checksum, path.suffix == ".gz"):
                    raise MlpError("wrong checksum")
                with scratch.open("rb") as stream:
                    if re.match(rb"\s*<(!doctype html|html)", stream.read(200), re.IGNORECASE):
                        raise MlpError("a web page, not data; use the address of the raw file")
            return
        except MlpError as error:
            failures.append(f"{url}: {error}")
        except RequestException as error:
            answer = error.response
            reason = "no connection, or cut off" if answer is None else f"HTTP {answer.status_code}"
            failures.append(f"{url}: {reason}")
    raise MlpError(
        redact(f"Could not download {path.name}:\n  " + "\n  ".join(failures))
        + f"\nTo do it by hand, {by_hand}, then run again."
    )


def _progress(name: str) -> Any:
    """A progress bar that also ends a download at the size limit."""
    from tqdm import tqdm

    class Bounded(tqdm):  # type: ignore[misc]
        def update(self, n: int = 1) -> None:
            super().update(n)
            if max(self.n, self.total or 0) > limits.FILE_BYTES:
                raise MlpError(f"data.source is over the limit of {limits.FILE_BYTES // 2**30} GB")

    return Bounded(desc=name, total=1, unit="B", unit_scale=True, leave=False, delay=0.5)
