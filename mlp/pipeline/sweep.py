"""The plan and train jobs."""

import math
import shutil
import time
from typing import Any

from mlp import grid
from mlp.files import read_json, write_json, write_text
from mlp.grid import Run
from mlp.nn.progress import Progress
from mlp.search import schedule
from mlp.search.folds import read_fold
from mlp.search.stacks import Stack, cost, make_jobs, make_stacks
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
    jobs = make_jobs(make_stacks(needed, shapes, workers, until - (since or 0)), workers)
    data_bytes = 4 * shapes[0].inputs * (shapes[0].training_rows + shapes[0].validation_rows)
    for number, stacks in enumerate(jobs):
        content = [{"runs": [r.to_json() for r in s.runs], "seconds": s.seconds} for s in stacks]
        write_json(workspace.job_mark(rung, number).with_suffix(".json"), content)
    workspace.sign(
        f"plan-{rung}",
        runs=[run.to_json() for run in runs],
        new=len(needed),
        longest_run=max(s.epochs * cost(s, shapes[0]).each for s in grid.by_setting(runs)),
        jobs=[_needs(stacks, data_bytes) for stacks in jobs],
    )


def _needs(stacks: list[Stack], data_bytes: int) -> dict[str, float]:
    memory = 2 * max(stack.bytes for stack in stacks) + data_bytes
    return {"seconds": sum(stack.seconds for stack in stacks), "bytes": memory}


def train(workspace: Workspace, rung: int, job: int) -> None:
    store, (since, until) = RunStore(workspace.runs), _epochs(workspace, rung)
    mark = workspace.job_mark(rung, job)
    gauge = _Gauge(workspace, rung, job)
    for stack in read_json(mark.with_suffix(".json")):
        runs = [Run.from_json(run) for run in stack["runs"]]
        gauge.start(stack, since or 0, min(until, max(run.setting.epochs for run in runs)))
        store.train(runs, read_fold(workspace.fold(runs[0].fold)), until, since, gauge.update)
    write_text(mark, "")


class _Gauge:
    """Keeps a file that says how many of a job's estimated seconds are done."""

    def __init__(self, workspace: Workspace, rung: int, job: int) -> None:
        self._path = workspace.job_mark(rung, job).with_suffix(".progress")
        self._through, self._written = 0.0, time.monotonic()

    def start(self, stack: dict[str, Any], first: float, last: float) -> None:
        self._through += stack["seconds"]
        self._last = last
        self._per_epoch = stack["seconds"] / len(stack["runs"]) / max(1, last - first)

    def update(self, progress: Progress) -> None:
        if time.monotonic() - self._written > 0.5:
            self._written = time.monotonic()
            left = (self._last - progress.epoch).sum() * self._per_epoch
            write_text(self._path, str(self._through - left))
