"""Runs one job: python -m mlp.pipeline STAGE FOLDER LOG [NUMBER ...]"""

import gc
import os
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from mlp.pipeline.messages import EXPECTED, FAILURE, explain
from mlp.pipeline.owner import end_with_owner
from mlp.provenance import redact
from mlp.workspace import Workspace

# A job imports only the module of its own stage.
HOMES = {
    "download": "download",
    "split": "data",
    "normalize": "data",
    "plan": "sweep",
    "train": "sweep",
    "select": "choice",
    "evaluate": "choice",
    "report": "report",
    "follow": "track",
    "track": "track",
}


def main(stage: str, folder: str, log: str, *numbers: str) -> None:
    end_with_owner()
    # Imports make many objects and no garbage; collecting rarely makes them a fifth faster.
    gc.set_threshold(200_000)
    started, status = time.monotonic(), 1
    try:
        job = getattr(import_module(f"mlp.pipeline.{HOMES[stage]}"), stage)
        job(Workspace(Path(folder)), *map(int, numbers))
        record, status = f"{stage} took {time.monotonic() - started:.2f} s", 0
    except EXPECTED as error:
        print(record := explain(error), file=sys.stderr)
    except KeyboardInterrupt:
        record = f"{stage} was interrupted"
    except Exception:
        record = redact(traceback.format_exc())
        print(f"{FAILURE}The {stage} stage has a fault; please report {log}.", file=sys.stderr)
    sys.stderr.flush()
    try:
        Path(log).write_text(record + "\n", encoding="utf-8")
    finally:
        # All is written by now, and tearing down pandas or MLflow takes longer than most jobs.
        os._exit(status)


main(*sys.argv[1:])
