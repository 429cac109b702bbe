"""Cutting runs into stacks that fit the cache, and stacks into jobs that keep all cores busy.

None of this can change a result. The times are estimates for one core of a current machine.
"""

import heapq
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mlp import limits
from mlp.grid import WHOLE_BATCH_SOLVERS, Run, Setting
from mlp.search.folds import Shape
from mlp.search.runner import build, stack_key

CACHE_BYTES = 2**22
LONGEST_JOB = 600.0


@dataclass(frozen=True)
class Cost:
    """Of a setting on a fold. An epoch takes `shared` seconds a stack and `each` more a run."""

    shared: float
    each: float
    hot_bytes: int
    all_bytes: int


def cost(setting: Setting, shape: Shape) -> Cost:
    network, _ = build(setting, shape.task, shape.inputs)
    weights, units, rows = network.n_weights, sum(network.sizes[1:]), shape.training_rows
    whole = setting.solver in WHOLE_BATCH_SOLVERS
    size = min(
        rows, 1024 if whole else setting.batch_size if isinstance(setting.batch_size, int) else rows
    )
    steps, width = -(-rows // size), max(size, 2)
    passes = 3 if setting.solver == "adam" else 1
    per_row = weights * 2.1e-11 + units * 0.5e-9 + shape.task.size * 1.3e-9
    step = width * per_row + weights * 2e-10 * passes + len(network.sizes) * 1e-7
    each = steps * step + (shape.validation_rows or rows) * per_row / 2
    return Cost(
        shared=steps * (5e-6 * len(network.sizes) + size * shape.inputs * 1e-9) + 2e-4,
        each=each * (10 if setting.solver == "newton" else 1),
        hot_bytes=4 * ((2 + passes) * weights + 2 * units * width),
        all_bytes=4 * ((64 if whole else 14) * weights + 4 * units * max(width, 256) + 8 * rows),
    )


@dataclass(frozen=True)
class Stack:
    runs: list[Run]
    cost: Cost
    epochs: float

    @property
    def seconds(self) -> float:
        return self.epochs * (self.cost.shared + len(self.runs) * self.cost.each)

    @property
    def bytes(self) -> int:
        return len(self.runs) * self.cost.all_bytes

    def cut(self, pieces: int) -> list["Stack"]:
        """Into at least `pieces` of about equal size, between seeds if it can: the runs of one
        seed share the work of gathering their batches."""
        runs, seeds = self.runs, len({run.seed for run in self.runs})
        together = max(1, len(runs) // seeds)
        if pieces <= seeds:
            bounds = [together * (seeds * piece // pieces) for piece in range(pieces)]
        else:
            pieces = min(len(runs), seeds * -(-pieces // seeds))
            bounds = [len(runs) * piece // pieces for piece in range(pieces)]
        ends = [*bounds[1:], len(runs)]
        return [Stack(runs[a:b], self.cost, self.epochs) for a, b in zip(bounds, ends, strict=True)]


def require_room(settings: Iterable[Setting], shape: Shape) -> None:
    for setting in settings:
        limits.require_memory(
            cost(setting, shape).all_bytes,
            f"sweep.hidden {setting.hidden} with sweep.batch_size {setting.batch_size}",
            "use smaller layers or batches.",
        )


def make_stacks(
    runs: Iterable[Run], shapes: Mapping[int, Shape], workers: int, epochs: float = math.inf
) -> list[Stack]:
    """Stacks for `workers` to share, longest first. A run trains at most `epochs` more."""
    groups: dict[object, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.seed):
        groups.setdefault(stack_key(run), []).append(run)
    stacks = []
    for same in groups.values():
        first = same[0]
        longest = min(epochs, max(run.setting.epochs for run in same))
        whole = Stack(same, cost(first.setting, shapes[first.fold]), longest)
        alone = first.setting.solver in WHOLE_BATCH_SOLVERS
        pieces = max(
            len(same) * whole.cost.hot_bytes / CACHE_BYTES,
            whole.bytes * 4 * workers / limits.memory(),
            len(same) * alone,
        )
        stacks += whole.cut(math.ceil(pieces))
    # Halving a stack repeats its shared cost, so go on only while the last core ends sooner.
    best = stacks = sorted(stacks, key=lambda stack: -stack.seconds)
    for _ in range(2 * workers if workers > 1 and len(stacks) < 8 * workers else 0):
        divisible = [stack for stack in stacks if len(stack.runs) > 1 and stack.seconds > 0.2]
        if not divisible:
            break
        rest = [stack for stack in stacks if stack is not divisible[0]]
        stacks = sorted([*rest, *divisible[0].cut(2)], key=lambda stack: -stack.seconds)
        if _finish(stacks, workers) < 0.97 * _finish(best, workers):
            best = stacks
    return best


def _finish(stacks: list[Stack], workers: int) -> float:
    return max(sum(stack.seconds for stack in job) for job in _deal(stacks, workers))


def make_jobs(stacks: list[Stack], workers: int) -> list[list[Stack]]:
    """Jobs of about equal length. Starting one takes a moment, so short stacks share a job."""
    total = sum(stack.seconds for stack in stacks)
    rounds = max(1, min(4, int(total / workers / 10)), math.ceil(total / workers / LONGEST_JOB))
    return _deal(stacks, min(len(stacks), workers * rounds, 1 + int(total / 0.3)))


def _deal(stacks: list[Stack], count: int) -> list[list[Stack]]:
    """Each stack in turn to the job that has least."""
    jobs: list[list[Stack]] = [[] for _ in range(count)]
    loads = [(0.0, index) for index in range(count)]
    for stack in stacks:
        load, index = heapq.heappop(loads)
        jobs[index].append(stack)
        heapq.heappush(loads, (load + stack.seconds, index))
    return jobs
