"""Where everything lies in a study's results folder."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlp.files import read_json, signature, write_json
from mlp.provenance import digest

if TYPE_CHECKING:
    from mlp.config.study import Study
    from mlp.search.folds import Shape

RESULTS = Path("results")


@dataclass(frozen=True)
class Workspace:
    """`work/` holds what stages pass to each other. It can be deleted without losing a run."""

    folder: Path

    @property
    def work(self) -> Path:
        return self.folder / "work"

    @property
    def runs(self) -> Path:
        return self.folder / "runs"

    @property
    def extra_runs(self) -> Path:
        """The linear baseline and the final fit, which are no part of the sweep."""
        return self.runs / "extra"

    @property
    def store(self) -> Path:
        return self.folder.resolve().parent / "mlflow.db"

    def fold(self, number: int) -> Path:
        return self.work / "folds" / str(number)

    def part(self, name: str) -> Path:
        return self.work / f"{name}.arrow"

    def log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    def job_mark(self, rung: object, job: object) -> Path:
        return self.work / "jobs" / f"{rung}-{job}.done"

    def receipt(self, stage: str) -> Path:
        """A stage's last output: the key of its settings, the state of its files, its notes."""
        return self.work / f"{stage}.json"

    def stamp(self, stage: str) -> Path:
        """An input of a stage that is renewed whenever the stage is out of date."""
        return self.work / f"{stage}.stamp"

    @cached_property
    def plan(self) -> dict[str, Any]:
        """The `study` being run, without its secrets, with its stages' `keys` and its `rungs`."""
        content: dict[str, Any] = read_json(self.work / "study.json")
        return content

    @cached_property
    def study(self) -> "Study":
        from mlp.config.study import Study

        return Study.model_validate(self.plan["study"])

    @cached_property
    def shapes(self) -> dict[int, "Shape"]:
        from mlp.search.folds import read_shape

        return {n: read_shape(self.fold(n)) for n in self.notes("normalize")["folds"]}

    @property
    def secrets_variable(self) -> str:
        return f"MLP_ADDRESSES_{digest(self.folder.name)}"

    @property
    def secrets(self) -> dict[str, Any]:
        """The study's addresses in full. They pass between processes in memory only."""
        found: dict[str, Any] = json.loads(os.environ[self.secrets_variable])
        return found

    @property
    def tracked(self) -> Path:
        """Holds the `uri`, without its secrets, and the `experiment` that has the runs."""
        return self.folder / "mlflow.json"

    @property
    def artifacts(self) -> Path:
        return self.store.with_name("mlartifacts")

    def notes(self, stage: str) -> dict[str, Any]:
        content: dict[str, Any] = read_json(self.receipt(stage))
        return content

    def sign(
        self, stage: str, files: Iterable[Path] = (), outputs: Iterable[str] = (), **notes: object
    ) -> None:
        """Write a stage's receipt. Snakemake touches `outputs`, so only their size counts."""
        state = {os.path.relpath(path, self.folder): signature(path) for path in files}
        state |= {name: [(self.folder / name).stat().st_size] for name in outputs}
        write_json(self.receipt(stage), {"key": self.plan["keys"][stage], "files": state, **notes})

    def is_current(self, stage: str, key: str) -> bool:
        try:
            receipt = self.notes(stage)
        except (OSError, ValueError):
            return False
        return (
            self.stamp(stage).exists()
            and receipt["key"] == key
            and all(
                (signature(self.folder / name) or [])[: len(state)] == state
                for name, state in receipt["files"].items()
            )
        )
