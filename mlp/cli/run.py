"""`mlp run`: the workflow from any folder, with progress in place of Snakemake's job log."""

import signal
import subprocess
import sys
import textwrap
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from mlp import grid
from mlp.cli.output import command_line, note_ages
from mlp.cli.progress import show_progress
from mlp.config.loading import read_study
from mlp.data.files.sources import fetch
from mlp.pipeline.messages import BAD_INPUT, FAILURE
from mlp.pipeline.owner import become_owner
from mlp.provenance import PACKAGE, redact
from mlp.workspace import RESULTS, Workspace

# Inside the package when installed from a wheel, and beside it in a clone.
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").exists() else PACKAGE.parent / "workflow"


def run(study: Path, cores: int | None, profile: str | None, options: list[str]) -> int:
    keys = read_study(study)
    grid.require_size(keys)
    workspace = Workspace(RESULTS / keys.name)
    note_ages(keys.data)
    if not workspace.receipt("download").exists():
        fetch(keys.data)  # Here, where a download's progress can be seen.
    command = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        "--snakefile",
        str(WORKFLOW / "Snakefile"),
        "--nocolor",
    ]
    if profile:
        command += [
            "--profile",
            str(WORKFLOW / "profiles" / "slurm") if profile == "slurm" else profile,
        ]
    if cores or not profile:
        command += ["--cores", str(cores or "all")]
    # Not --configfile: Snakemake would treat the study as a template, which can hold code.
    command += [*options, "--config", f"study={study.resolve()}"]
    log = workspace.log("snakemake")
    log.parent.mkdir(parents=True, exist_ok=True)
    messages: list[str] = []
    interrupted = threading.Event()
    become_owner()
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as snakemake:

        def interrupt(number: int, frame: object) -> None:
            interrupted.set()
            snakemake.send_signal(signal.SIGINT)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, interrupt)
        planning, finished = threading.Event(), threading.Event()
        progress = threading.Thread(target=show_progress, args=(workspace, planning, finished))
        progress.start()
        try:
            assert snakemake.stdout
            _relay(snakemake.stdout, log, messages, planning)
        finally:
            finished.set()
            progress.join()
    if interrupted.is_set():
        print("Interrupted. Finished runs are kept; the same command continues.", file=sys.stderr)
        return 130
    if planning.is_set() and workspace.receipt("report").exists():
        _summarize(workspace, complete=not snakemake.returncode)
    if not snakemake.returncode:
        return 0
    unexplained = (
        f"{FAILURE}A job ended abruptly, perhaps killed for memory or on a full disk. Finished "
        f"runs are kept; run again, with fewer --cores if memory is short. Details: {log}"
    )
    print("\n".join(dict.fromkeys(messages)) or unexplained, file=sys.stderr)
    if (workspace.folder / "report.html").exists() and not workspace.receipt("report").exists():
        print(f"The report in {workspace.folder} is from an earlier run.", file=sys.stderr)
    return 2 if any(message.startswith(BAD_INPUT) for message in messages) else 1


def _relay(output: IO[str], log: Path, messages: list[str], planning: threading.Event) -> None:
    """Append Snakemake's output to its log, and pick out the lines meant for the user."""
    with log.open("ab", buffering=0) as file:
        for line in output:
            if line.startswith((BAD_INPUT, FAILURE)):
                messages.append(line.rstrip())
            elif line.startswith("Building DAG"):
                planning.set()
            with suppress(OSError):  # On a full disk, the jobs' own messages must still arrive.
                file.write(redact(line).encode())


def _summarize(workspace: Workspace, complete: bool) -> None:
    headline, *rest = workspace.notes("report")["verdict"]
    print(textwrap.fill(headline, 100), textwrap.fill(" ".join(rest), 100), "", sep="\n")
    print(f"Report:  {workspace.folder / 'report.html'}")
    print("Predict:", command_line("predict", workspace.folder, "FILE"))
    if complete:
        print("Runs:    mlp ui")
