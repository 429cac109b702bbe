"""The studies of one call of Snakemake."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mlp.config import grid
from mlp.config.loading import locate, parse_study, read_study, require_whole
from mlp.config.study import Study
from mlp.errors import MlpError
from mlp.jobs.messages import EXPECTED, explain
from mlp.jobs.order import Order
from mlp.results.paths import RESULTS
from mlp.results.provenance import require_known_format
from mlp.results.writing import read_json

DEFAULT = Path("config/config.yaml")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake would turn any exception, SystemExit too, into a traceback."""
    try:
        yield
    except EXPECTED as error:
        print(explain(error), file=sys.stderr, flush=True)
        os._exit(1)


class Studies:
    """By name: those that were given, and on demand those in config/.

    Given are `--config studies=[...]` or `study=FILE`; else the `files` of --configfile, merged;
    else `config` itself, as a module gets it; else the default study. Files are read again because
    Snakemake's YAML takes `no` for false and `1e-3` for text.
    """

    def __init__(
        self, config: Mapping[str, Any], files: Sequence[Path], overrides: Mapping[str, Any]
    ) -> None:
        self._overrides = {k: v for k, v in overrides.items() if k not in ("study", "studies")}
        self._orders: dict[str, Order] = {}
        listed = config.get("studies") or config.get("study")
        with plain_errors():
            if listed:
                for path in dict.fromkeys([listed] if isinstance(listed, str) else listed):
                    self._read([Path(str(path))])
            elif "data" in config and not files:
                self._add(locate(parse_study(config), Path(), must_exist=False), [])
            elif files or DEFAULT.exists():
                self._read([Path(file) for file in files] or [DEFAULT])
        self._given = list(self._orders)

    @property
    def given(self) -> list[str]:
        with plain_errors():
            return self._given or [self._read([DEFAULT]).study.name]

    def __getitem__(self, name: str) -> Order:
        path = DEFAULT.with_name(f"{name}.yaml")
        with plain_errors():
            if name not in self._orders and (found := self._read([path]).study.name) != name:
                raise MlpError(f"{path} has the name {found!r}; ask for {RESULTS / found}.")
        return self._orders[name]

    def _read(self, files: list[Path]) -> Order:
        return self._add(read_study(*files, overrides=self._overrides, must_exist=False), files)

    def _add(self, study: Study, files: list[Path]) -> Order:
        if study.name in self._orders:
            raise MlpError(f"Two studies have the name {study.name!r}; give each its own `name`.")
        grid.require_size(study)
        require_whole(study.tracking.uri or "", "tracking.uri")
        uri = study.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or None
        order = self._orders[study.name] = Order(study, uri, _origin(study, files))
        order.hand_over()
        return order


def _origin(study: Study, files: list[Path]) -> str | None:
    """The file that these results belong to. Refuses another that would replace them."""
    folder, marker = (RESULTS / study.name).resolve(), {}
    with suppress(OSError, ValueError, TypeError):  # If it is damaged, it is written anew.
        marker = dict(read_json(folder / "format.json"))
    require_known_format(marker.get("format", 1), RESULTS / study.name)
    given, recorded = [file.resolve() for file in files], marker.get("study")
    if not given or folder / "study.yaml" in given:
        return recorded
    original, theirs = (folder / (recorded or "")).resolve(), None
    with suppress(MlpError):
        theirs = read_study(original) if recorded and original not in given else None
    if theirs is None or theirs.name != study.name:
        return recorded if original in given else os.path.relpath(given[-1], folder)
    if theirs != study:
        raise MlpError(
            f"{files[-1]} has the name {study.name!r}, so it would replace the results of another "
            f"study, {original}. Give it a `name` of its own; or, to replace them, delete or "
            "rename that file first."
        )
    return recorded
