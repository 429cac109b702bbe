"""The real download code, against a server on loopback."""

import gzip
import hashlib
import http.server
import os
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from mlp.config import limits
from mlp.config.study import Data
from mlp.data.files import download
from mlp.data.files.formats import read_table
from mlp.data.files.options import Options
from mlp.data.files.sources import fetch
from mlp.errors import MlpError
from tests.helpers import free_port, loans, serving


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """good/ has a small stand-in for MNIST, and html/ an error page under each of its names."""
    rng, checksums = np.random.default_rng(0), []
    for name, rows in zip(download.IDX_FILES, (50, 50, 20, 20), strict=True):
        content = idx(
            rng.integers(9, size=(rows, 4, 4) if "images" in name else rows, dtype=np.uint8)
        )
        checksums.append(hashlib.sha256(content).hexdigest())
        for folder, body in (("good", gzip.compress(content, 1)), ("html", b"<html>Not found")):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / f"{name}.gz").write_bytes(body)
    monkeypatch.setitem(download.CHECKSUMS, "mnist", checksums)
    with serving(tmp_path) as address:
        yield address


def cached(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_bad_mirrors_are_passed_over_and_mnist_keeps_its_test_part(site, monkeypatch):
    monkeypatch.setenv("MLP_MIRRORS", f"{site}/missing {site}/html {site}/cut/good {site}/good")
    train, test = (read_table(Path(path), Options()) for path in fetch(Data(source="mnist")))
    assert (train.frame.shape, test.frame.shape) == ((50, 17), (20, 17))
    assert (train.image, train.target) == ((4, 4), ["y"])


def test_without_a_network_the_files_can_be_put_there_by_hand(site, tmp_path, monkeypatch):
    monkeypatch.setenv("MLP_MIRRORS", f"http://127.0.0.1:{free_port()} {site}/html")
    with pytest.raises(MlpError, match="by hand") as error:
        fetch(Data(source="mnist"))
    folder = tmp_path / "cache" / "mnist"
    assert str(folder) in str(error.value)
    assert not cached(tmp_path)
    for path in (tmp_path / "good").iterdir():  # in another gzip wrapper
        (folder / path.name).write_bytes(gzip.compress(gzip.decompress(path.read_bytes()), 9))
    assert len(fetch(Data(source="mnist"))) == 2


def test_a_url_is_fetched_once_and_checked(site, tmp_path):
    loans().to_csv(source := tmp_path / "loans.csv", index=False)
    data = Data(
        source=f"{site}/loans.csv?key=1", sha256=hashlib.sha256(source.read_bytes()).hexdigest()
    )
    first = fetch(data)
    source.unlink()
    assert fetch(data) == first
    assert len(read_table(Path(first[0]), Options()).frame) == 300


def test_the_copys_age_is_told_and_no_secret_in_the_address(site, tmp_path, capfd):
    (tmp_path / "hunter2").mkdir()
    loans().to_csv(tmp_path / "hunter2" / "loans.csv")
    url = f"{site}/hunter2/loans.csv?key=hunter2"
    assert download.age_note(url) is None
    path = download.fetch_url(url, None)
    os.utime(path, (time.time() - 3 * 86400,) * 2)
    note = download.age_note(url)
    assert f"3 days ago; delete {path}" in note
    assert "hunter2" not in note + "".join(capfd.readouterr())


@contextmanager
def answering(body, headers):
    """A server on loopback that sends just these headers, so no Content-Length."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + headers + b"\r\n" + body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv"])
def test_a_file_served_with_gzip_as_its_encoding(name):
    packed = gzip.compress(plain := b"a,b\n1,2\n")
    checksum = hashlib.sha256(packed if name.endswith(".gz") else plain).hexdigest()
    with answering(packed, b"Content-Encoding: gzip\r\n") as address:
        path = download.fetch_url(f"{address}/{name}", checksum)
    assert read_table(path, Options()).frame.to_dict("list") == {"a": ["1"], "b": ["2"]}


def test_the_limit_holds_without_a_content_length(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with answering(b"1,2\n" * 300, b"") as address, pytest.raises(MlpError, match="over the limit"):
        download.fetch_url(f"{address}/t.csv", None)
    assert not cached(tmp_path)


@pytest.mark.parametrize(
    ("path", "checksum", "cause"),
    [
        ("cut/loans.csv", None, "cut off"),
        ("loans.csv", "0a" * 32, "wrong checksum"),
        ("html/", None, "web page"),
        ("hunter2/nothing.csv", None, "HTTP 404"),
    ],
)
def test_a_bad_download_is_not_cached_and_shows_no_secret(site, tmp_path, path, checksum, cause):
    loans().to_csv(tmp_path / "loans.csv")
    with pytest.raises(MlpError, match=cause) as error:
        fetch(
            Data(
                source=f"{site.replace('//', '//me:hunter2@')}/{path}?token=hunter2",
                sha256=checksum,
            )
        )
    assert "hunter2" not in str(error.value)
    assert not cached(tmp_path)


def test_a_download_over_the_limit_is_refused(site, tmp_path, monkeypatch):
    loans().to_csv(tmp_path / "loans.csv")
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(MlpError, match="over the limit"):
        fetch(Data(source=f"{site}/loans.csv"))
    assert not cached(tmp_path)
