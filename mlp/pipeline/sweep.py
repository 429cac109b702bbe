"""The plan and train jobs."""

import math
import shutil
import time

from mlp import grid
from mlp.files import read_json, write_json, write_text
from mlp.grid import Run
from mlp.search import schedule
from mlp.search.cost import epoch_seconds, run_bytes
from mlp.search.folds import read_fold
from mlp.search.store import RunStore
from mlp.workspace import Workspace


def _epochs(workspace: Workspace, rung: int) -> tuple[int | None, float]:
    """The epoch at which a rung's runs were paused, if they were, and that at which it ends."""
    rungs = workspace.plan["rungs"]
    return rungs[rung - 1] if rung else None, rungs[rung] or math.inf


def plan(workspace: Workspace, rung: int, workers: int) -> None:
    """List a rung's runs, and cut those that are not on file into jobs."""
    store, (since, until) = RunStore(workspace.runs), _epochs(workspace, rung)
    shapes = workspace.shapes
    if since is None:
        shutil.rmtree(workspace.job_mark(0, 0).parent, ignore_errors=True)
        settings = grid.settings(workspace.study, shapes[0].task)
        runs = schedule.all_runs(settings, workspace.study.sweep.seeds, shapes)
    else:
        earlier = workspace.notes(f"plan-{rung - 1}")["runs"]
        runs = schedule.survivors(store.require(run["id"], since) for run in earlier)
    needed = [run for run in runs if not store.get(run.id, until)]
    seconds = {
        r.id: min(until, r.setting.epochs) * epoch_seconds(r.setting, shapes[r.fold])
        for r in needed
    }
    needed.sort(key=lambda run: -seconds[run.id])
    jobs = [needed[number::workers] for number in range(min(workers, len(needed)))]
    data_bytes = 4 * shapes[0].inputs * (shapes[0].training_rows + shapes[0].validation_rows)
    for number, job in enumerate(jobs):
        write_json(
            workspace.job_mark(rung, number).with_suffix(".json"), [r.to_json() for r in job]
        )
    workspace.sign(
        f"plan-{rung}",
        runs=[run.to_json() for run in runs],
        new=len(needed),
        longest_run=max(s.epochs * epoch_seconds(s, shapes[0]) for s in grid.by_setting(runs)),
        jobs=[
            {
                "seconds": sum(seconds[run.id] for run in job),
                "bytes": data_bytes + max(run_bytes(run.setting, shapes[0]) for run in job),
            }
            for job in jobs
        ],
    )


def train(workspace: Workspace, rung: int, job: int, cores: int) -> None:
    store, (since, until) = RunStore(workspace.runs), _epochs(workspace, rung)
    mark, written = workspace.job_mark(rung, job), time.monotonic()
    runs = [Run.from_json(run) for run in read_json(mark.with_suffix(".json"))]
    seconds = workspace.notes(f"plan-{rung}")["jobs"][job]["seconds"]

    def progress(share: float) -> None:
        nonlocal written
        if time.monotonic() - written > 0.5:
            written = time.monotonic()
            write_text(mark.with_suffix(".progress"), str(share * seconds))

    folds = {number: read_fold(workspace.fold(number)) for number in {run.fold for run in runs}}
    store.train(runs, folds, cores, until, since, progress)
    write_text(mark, "")
