"""The real download code, against a server on loopback."""

import gzip
import hashlib

import numpy as np
import pytest

from mlp import limits
from mlp.config.study import Data
from mlp.data import download
from mlp.data.sources import fetch
from mlp.errors import MlpError
from tests.helpers import checked, free_port, loans, serving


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
    dataset = checked(fetch(Data(source="mnist")), target=None)
    assert dataset.describe()["rows"] == {"train": 40, "validation": 10, "test": 20}
    assert dataset.schema.image == [4, 4]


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
    assert len(checked(first).test) == 60


@pytest.mark.parametrize(
    ("path", "checksum", "cause"),
    [
        ("cut/loans.csv", None, "cut off"),
        ("loans.csv", "0a" * 32, "wrong checksum"),
        ("html/", None, "web page"),
        ("nothing.csv", None, "HTTP 404"),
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
