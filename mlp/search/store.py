"""The record: a file for each run, named by its id.

`ID.npz` is a run that has ended, `ID@9.npz` one that halving paused at epoch 9, and
`ID@checkpoint.npz` one that was being trained.
"""

import json
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mlp.errors import MlpFailure
from mlp.files import writing
from mlp.grid import Run
from mlp.nn.state import CURVES, TrainingState
from mlp.search.folds import Fold
from mlp.search.result import Result

_WEIGHTS = ("weights", "best_weights", "velocity", "variance")
_SCORES = ("row_losses", "row_errors", "health")


@dataclass(frozen=True)
class RunStore:
    folder: Path

    def path(self, run_id: str, mark: object = None) -> Path:
        return self.folder / (f"{run_id}.npz" if mark is None else f"{run_id}@{mark}.npz")

    def get(self, run_id: str, until: float = math.inf) -> Result | None:
        """The run as it stands when training is cut off at epoch `until`, if that is on file."""
        ended = read_result(self.path(run_id))
        if ended and ended.epochs <= until:
            return ended
        return None if until == math.inf else read_result(self.path(run_id, int(until)))

    def require(self, run_id: str, until: float = math.inf) -> Result:
        if result := self.get(run_id, until):
            return result
        raise MlpFailure(
            f"The file of run {run_id} is missing or damaged; run again to retrain it."
        )

    def resume(self, run: Run, since: float | None, until: float) -> TrainingState | None:
        """Its checkpoint, else its pause at epoch `since`."""
        for mark in ("checkpoint", since and int(since)):
            earlier = mark and read_result(self.path(run.id, mark))
            if earlier and earlier.epochs < until:
                return earlier.state
        return None

    def checkpoint(self, result: Result) -> None:
        _write(self.path(result.run.id, "checkpoint"), result)

    def put(self, result: Result) -> None:
        _write(self.path(result.run.id, None if result.ended else result.epochs), result)
        self.path(result.run.id, "checkpoint").unlink(missing_ok=True)

    def train(
        self,
        runs: Sequence[Run],
        folds: Mapping[int, Fold],
        cores: int = 1,
        until: float = math.inf,
        since: float | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """Train and save those runs that are not on file."""
        if needed := [run for run in runs if not self.get(run.id, until)]:
            from mlp.search.runner import train_all

            resume = partial(self.resume, since=since, until=until)
            for result in train_all(needed, folds, cores, until, resume, self.checkpoint, progress):
                self.put(result)

    def furthest(self, besides: set[str]) -> Iterator[Result]:
        """Every run on file whose id is not in `besides`, as far as it was trained."""
        paths: dict[str, list[Path]] = {}
        for path in sorted(self.folder.glob("*.npz")):
            run_id, _, mark = path.stem.partition("@")
            if run_id not in besides and mark != "checkpoint":
                paths.setdefault(run_id, []).append(path)
        for same in paths.values():
            if results := [result for result in map(read_result, same) if result]:
                yield max(results, key=lambda result: result.epochs)


def _write(path: Path, result: Result) -> None:
    arrays: dict[str, Any] = {
        name: a for name, a in vars(result.state).items() if isinstance(a, np.ndarray)
    }
    counters = {name: value for name, value in vars(result.state).items() if name not in arrays}
    header = {"run": result.run.to_json(), "train_error": result.train_error, "progress": counters}
    arrays = {name: array for name, array in arrays.items() if array.size}
    arrays |= {name: getattr(result, name) for name in _SCORES}
    with writing(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_result(path: Path) -> Result | None:
    """None if the file is missing or damaged: a zip file checks each member's CRC."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {}
            for name in archive.namelist():
                with archive.open(name) as member:
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
                    member.read()
        header = json.loads(arrays.pop("header").tobytes())
        scores = {name: arrays.pop(name) for name in _SCORES}
        # Format 1 gave every array a first axis of length 1.
        curves = arrays.pop("curves").reshape(-1, len(CURVES))
        flat: dict[str, Any] = {
            name: arrays.get(name, np.empty(0, np.float32)).ravel() for name in _WEIGHTS
        }
        state = TrainingState(**flat, **header["progress"], curves=curves)
        run = Run.from_json(header["run"])
    except MemoryError:
        raise
    except Exception:  # Damage can surface as any error of the zip, array or JSON parser.
        return None
    return (
        Result(run, state, header["train_error"], **scores)
        if path.name.startswith(run.id)
        else None
    )
