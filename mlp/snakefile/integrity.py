"""Read-only checks of what Snakemake cannot see: the content of files, and what lies outside its
rules. Each says whether a stage's work is still whole."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from mlp.jobs.order import Order
from mlp.results.provenance import file_digest
from mlp.results.writing import read_json, signature


def holds(check: Callable[..., bool], *arguments: object) -> bool:
    """What cannot even be read is not whole."""
    try:
        return check(*arguments)
    except (OSError, ValueError, LookupError, TypeError, sqlite3.Error):
        return False


def downloads(listing: Path) -> bool:
    return all(Path(file).exists() for file in read_json(listing) if Path(file).is_absolute())


def marker(path: Path) -> bool:
    return "format" in read_json(path)


def runs(order: Order, listing: Path) -> bool:
    """A run file that has been touched at all is read again by the train job."""
    files = read_json(listing).items()
    return all(signature(order.workspace.runs / name) == known for name, known in files)


def model(order: Order) -> bool:
    folder = order.workspace.folder
    known = read_json(order.workspace.work("evaluated.json"))
    return all(file_digest(folder / name) == digest for name, digest in known.items())


def experiment(order: Order) -> bool:
    """A store elsewhere may have changed unseen, so it is always brought into line."""
    workspace = order.workspace
    known = read_json(workspace.work("tracked.json"))
    if order.uri or known["store"] != str(workspace.store):
        return False
    with closing(sqlite3.connect(f"{workspace.store.as_uri()}?mode=ro", uri=True)) as database:
        (found,) = database.execute(
            "SELECT count(*) FROM runs JOIN experiments USING (experiment_id)"
            " WHERE experiment_id = ?"
            " AND runs.lifecycle_stage = 'active' AND experiments.lifecycle_stage = 'active'"
            " AND EXISTS (SELECT 1 FROM registered_model_aliases WHERE name = ?)",
            (known["experiment"], known["model"]),
        ).fetchone()
    files = [workspace.tracked, *(workspace.artifacts / name for name in known["artifacts"])]
    return bool(found >= known["runs"]) and all(file.exists() for file in files)
