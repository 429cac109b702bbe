"""Fetching files into a cache outside the project. Nothing unchecked is ever cached."""

import hashlib
import os
import re
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mlp.config import limits
from mlp.data.files.packing import DAMAGE, unpacked
from mlp.errors import MlpError
from mlp.results.provenance import digest, redact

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
        if not has_checksum(folder / file, checksum):
            urls = [f"{mirror.rstrip('/')}/{file}.gz" for mirror in mirrors]
            _fetch(urls, folder / f"{file}.gz", checksum, by_hand)
    return folder


def fetch_url(url: str, checksum: str | None) -> Path:
    path = _cached(url)
    _fetch([url], path, checksum, f"save the file as {path}")
    return path


def age_note(url: str) -> str | None:
    """How old the cached copy of `url` is, and how to get a new one."""
    if not (path := _cached(url)).exists():
        return None
    hours = (time.time() - path.stat().st_mtime) / 3600
    age = f"{hours / 24:.0f} days" if hours >= 48 else f"{abs(hours):.1f} hours"
    return f"The copy of {path.name} was fetched {age} ago; delete {path} to fetch it again."


def has_checksum(path: Path, checksum: str) -> bool:
    """Whether the file, or what it unpacks to, has this SHA-256."""
    with suppress(MlpError, *DAMAGE), path.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() == checksum.lower():
            return True
        with unpacked(path) as (content, _):
            return hashlib.file_digest(content, "sha256").hexdigest() == checksum.lower()
    return False


def _cached(url: str) -> Path:
    name = Path(unquote(urlsplit(redact(url)).path)).name.partition(";")[0]
    name = re.sub(r"[^\w.-]", "_", name).lstrip(".") or "data"
    return cache_folder() / "urls" / digest(url) / name[-100:]


def _fetch(urls: list[str], path: Path, checksum: str | None, by_hand: str) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")  # or it prints the address, secrets and all
    if checksum and not has_checksum(path, checksum):
        path.unlink(missing_ok=True)
    failures = ""
    for url in urls:
        try:
            download = partial(_download, name=path.name, checksum=checksum)
            pooch.retrieve(url, None, path.name, path.parent, downloader=download)
            return
        except MlpError as error:
            failures += f"  {urlsplit(redact(url)).hostname}: {error}\n"
    raise MlpError(
        f"Could not download {path.name}:\n{failures}To do it by hand, {by_hand}, then run again."
    )


def _download(url: str, scratch: str, _: object, name: str, checksum: str | None) -> None:
    """A downloader for pooch, whose own has no limit and cannot check a file unpacked."""
    import requests
    from tqdm import tqdm

    plain = {"Accept-Encoding": "identity"}
    bar = tqdm(desc=name, unit="B", unit_scale=True, leave=False, delay=0.5)
    try:
        answer = requests.get(url, headers=plain, stream=True, timeout=20)
        with answer, bar, Path(scratch).open("wb") as file:
            if not answer.ok:
                raise MlpError(f"HTTP {answer.status_code}")
            if name.endswith(".gz"):  # Some servers call the file's own packing an encoding.
                answer.raw.headers.discard("Content-Encoding")
            bar.total = answer.raw.length_remaining
            for block in answer.iter_content(2**16):
                if not file.tell() and re.match(rb"(?i)\s*<(!doctype html|html)", block):
                    raise MlpError("a web page, not data; use the address of the raw file")
                bar.update(file.write(block))
                if max(file.tell(), bar.total or 0) > limits.FILE_BYTES:
                    raise MlpError(f"data.source is over the limit of {limits.FILE_BYTES >> 30} GB")
    except requests.RequestException:
        raise MlpError("no connection, or cut off") from None
    if checksum and not has_checksum(Path(scratch), checksum):
        raise MlpError("wrong checksum")
