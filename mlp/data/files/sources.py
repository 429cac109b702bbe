"""From a study's `source` and `test_source` to things on this machine that can be read."""

from pathlib import Path

from mlp.config.loading import is_url
from mlp.config.study import BUILT_IN, Data
from mlp.data.files.download import IDX_FILES, MIRRORS, fetch_images, fetch_url, has_checksum
from mlp.data.files.packing import packed_or_not
from mlp.errors import MlpError


def fetch(data: Data) -> list[str]:
    """A path or a built-in name for the source, and one more if the test part is a file apart."""
    found = _fetch(data.source, data.sha256)
    return [found[0], _fetch(data.test_source, None)[-1]] if data.test_source else found


def _fetch(source: str, checksum: str | None) -> list[str]:
    if is_url(source):
        return [str(fetch_url(source, checksum))]
    if source in BUILT_IN and source not in MIRRORS:
        return [source]
    path = fetch_images(source) if source in MIRRORS else Path(source)
    images = [packed_or_not(path / name) for name in IDX_FILES[::2]]
    if all(images):
        return [str(file) for file in images]
    if checksum and (path.is_dir() or not has_checksum(path, checksum)):
        raise MlpError(
            f"data.sha256 is {checksum}, but {path.name} has another checksum; restore the file, "
            "or update or remove data.sha256."
        )
    return [str(path)]
