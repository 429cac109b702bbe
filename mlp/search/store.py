"""The record: a file for each run, named by its id.

`ID.npz` is a run that has ended, `ID@9.npz` one that halving paused at epoch 9, and
`ID@checkpoint.npz` one that was being trained.
"""

import json
import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlp.errors import MlpFailure
from mlp.files import writing
from mlp.grid import Run
from mlp.nn.progress import Progress
from mlp.search.folds import Fold
from mlp.search.runner import Result, train_stack

CHECKPOINT_SECONDS = 45.0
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

    def train(
        self,
        runs: Sequence[Run],
        fold: Fold,
        until: float = math.inf,
        since: float | None = None,
        on_epoch: Callable[[Progress], None] | None = None,
    ) -> None:
        """Train and save those of a stack's runs that are not on file, from their checkpoints or
        from their pause at epoch `since`."""
        needed = [run for run in runs if not self.get(run.id, until)]
        if not needed:
            return
        resume = {}
        for run in needed:
            for mark in (since and int(since), "checkpoint"):
                earlier = mark and read_result(self.path(run.id, mark))
                if earlier and earlier.epochs < until:
                    resume[run.id] = earlier.progress
        for result in train_stack(needed, fold, until, resume, CHECKPOINT_SECONDS, on_epoch):
            checkpoint = self.path(result.run.id, "checkpoint")
            if result.ended or result.epochs >= until:
                _write(self.path(result.run.id, None if result.ended else result.epochs), result)
                checkpoint.unlink(missing_ok=True)
            else:
                _write(checkpoint, result)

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
    progress = vars(result.progress)
    counters = {name: array.item() for name, array in progress.items() if array.ndim == 1}
    header = {"run": result.run.to_json(), "train_error": result.train_error, "progress": counters}
    arrays = {name: array for name, array in progress.items() if array.ndim > 1 and array.size}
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
        empty = dict.fromkeys(("weights", "velocity", "variance"), np.empty((1, 0), np.float32))
        counters = {name: np.array([value]) for name, value in header["progress"].items()}
        progress = Progress(**(empty | arrays | counters))
        run = Run.from_json(header["run"])
    except MemoryError:
        raise
    except Exception:  # Damage can surface as any error of the zip, array or JSON parser.
        return None
    return (
        Result(run, progress, header["train_error"], **scores)
        if path.name.startswith(run.id)
        else None
    )
