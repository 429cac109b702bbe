"""A progress bar for a running workflow, read from the files that its jobs keep."""

import sys
import time
from contextlib import suppress
from threading import Event

from tqdm import tqdm

from mlp.workspace import Workspace

DOING = {
    "download": "Fetching the data",
    "split": "Checking and splitting",
    "normalize": "Normalizing",
    "select": "Training",
    "evaluate": "Testing the chosen network",
    "report": "Writing the report",
    "track": "Logging to MLflow",
}


def show_progress(workspace: Workspace, planning: Event, finished: Event) -> None:
    """Until `finished`. Receipts can be trusted once Snakemake is `planning`."""
    terminal = sys.stderr.isatty()
    shown, shown_at = "", 0.0
    began: dict[int, tuple[float, float]] = {}
    with tqdm(total=1, bar_format="{desc}", leave=False, disable=not terminal) as bar:
        while not finished.wait(0.2):
            if not planning.is_set():
                continue
            waiting = [s for s in workspace.plan["keys"] if not workspace.receipt(s).exists()]
            if not waiting:
                continue
            stage, now = waiting[0], time.monotonic()
            text = DOING.get(stage, "Planning")
            rung = (
                sum(s.startswith("plan-") for s in workspace.plan["keys"] if s not in waiting) - 1
            )
            if rung >= 0 and "select" in waiting:
                with suppress(OSError, ValueError):
                    text = _training(workspace, rung, began)
            bar.set_description_str(text)
            # A log gets a line for each stage, and one every ten seconds within it.
            if not terminal and (stage != shown or now - shown_at > 10):
                print(text, file=sys.stderr)
                shown, shown_at = stage, now


def _training(workspace: Workspace, rung: int, began: dict[int, tuple[float, float]]) -> str:
    """`began` keeps each rung's first time and share, which may include an earlier run's work."""
    plan, done = workspace.notes(f"plan-{rung}"), 0.0
    for number, job in enumerate(plan["jobs"]):
        mark = workspace.job_mark(rung, number)
        if mark.exists():
            done += job["seconds"]
        elif mark.with_suffix(".progress").exists():
            done += float(mark.with_suffix(".progress").read_text())
    share = done / sum(job["seconds"] for job in plan["jobs"]) if plan["jobs"] else 1.0
    rounds = len(workspace.plan["rungs"])
    text = f"Training {plan['new']:,} new runs" + f" (round {rung + 1} of {rounds})" * (rounds > 1)
    text += f" {'█' * round(20 * share):░<20} {share:.0%}"
    since, first = began.setdefault(rung, (time.monotonic(), share)) if share else (0, 0)
    if share <= first:
        return text
    left = (time.monotonic() - since) * (1 - share) / (share - first)
    return f"{text}, {tqdm.format_interval(left)} left"
