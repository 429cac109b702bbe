"""Opening the MLflow store and a study's experiment in it."""

import json
import sqlite3
import time
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment

from mlp.files import replacing
from mlp.tracking.addresses import VIEW, local_uri


class Store:
    """The server or database at `uri`, else the SQLite file `path`."""

    def __init__(self, uri: str | None, path: Path, artifacts: Path) -> None:
        self.uri, self._artifacts = uri or local_uri(path), artifacts
        self._served = self.uri.startswith("http")
        # Studies take turns at a local store: SQLite has one writer, and gives up waiting.
        self.turn: AbstractContextManager[object] = (
            nullcontext() if self._served else FileLock(f"{path}.lock")
        )
        with self.turn:
            if not uri and not path.exists():
                _create(path)
            self.client = MlflowClient(self.uri, self.uri)

    def experiment(self, name: str) -> str:
        """The id of the study's experiment, which is made or restored if need be."""
        client, artifacts = self.client, None if self._served else self._artifacts / name
        found = client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "deleted":
            client.restore_experiment(found.experiment_id)
        if found and artifacts and _has_moved(found, artifacts):
            # An experiment's artifact path is absolute and cannot be changed, so start another.
            client.rename_experiment(
                found.experiment_id, f"{name} (before a move, {int(time.time())})"
            )
            client.delete_experiment(found.experiment_id)
            found = None
        if found:
            return str(found.experiment_id)
        tags = {"mlflow.experimentKind": "custom_model_development"}
        if artifacts:
            tags["mlp.artifacts"] = str(artifacts)
        return client.create_experiment(name, artifacts.as_uri() if artifacts else None, tags)

    def save_view(self, experiment: str, swept: list[str], order: str) -> None:
        """The runs table that `mlp ui` opens: today's grid, best first, with telling columns."""
        metrics = ["weights", order, "best_val_error", "best_val_loss", "train_error", "test_error"]
        state = {
            "selectedColumns": [
                *(f"params.`{key}`" for key in (*swept, "seed")),
                *(f"metrics.`{key}`" for key in metrics),
                "tags.`status`",
                "tags.`selected`",
            ],
            "orderByKey": f"metrics.`{order}`",
            "orderByAsc": True,
            "searchFilter": "tags.in_grid = 'true'",
        }
        view = json.dumps({"name": "Sweep", "createdAt": 1, "state": json.dumps(state)})
        key = f"mlflow.sharedViewState.{VIEW}"
        if self.client.get_experiment(experiment).tags.get(key) != view:
            self.client.set_experiment_tag(experiment, key, view)


def _has_moved(experiment: Experiment, artifacts: Path) -> bool:
    before = experiment.tags.get("mlp.artifacts")
    return bool(before) and before != str(artifacts)


def _create(path: Path) -> None:
    """Build the tables in memory, then move them into place whole.

    A store whose creation is interrupted cannot be opened, and building one takes dozens of
    migrations, each of which would wait for the disk.
    """
    memory = "file:mlp-new-store?mode=memory&cache=shared"
    with closing(sqlite3.connect(memory, uri=True)) as built, replacing(path) as scratch:
        MlflowClient(f"sqlite:///{memory}&uri=true").search_experiments(max_results=1)
        with closing(sqlite3.connect(scratch)) as copy:
            built.backup(copy)
