"""The track job, and the follower that does most of its work while the sweep still runs.

MLflow has one writer for a study: whichever of the two holds the tracker's lock. When the job
starts it asks the follower to finish, and does the work itself if no follower has done it.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from mlp.errors import MlpFailure
from mlp.files import write_text
from mlp.provenance import HIDDEN, redact, redact_address, redact_store
from mlp.workspace import Workspace


def _flag(workspace: Workspace, name: str) -> Path:
    return workspace.work / f"tracker.{name}.flag"


def _lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.work / "tracker.lock")


def follow(workspace: Workspace) -> None:
    with _lock(workspace), _reported(workspace):
        from mlp.tracking.index import Index

        index = Index(workspace)
        while not _flag(workspace, "finish").exists():
            if not index.publish_what_is_ready():
                time.sleep(0.05)
        index.publish_all()
        write_text(_flag(workspace, "done"), "")


def track(workspace: Workspace) -> None:
    write_text(_flag(workspace, "finish"), "")
    with _lock(workspace), _reported(workspace):
        if not _flag(workspace, "done").exists():
            from mlp.tracking.index import Index

            Index(workspace).publish_all()
    artifacts = workspace.artifacts / workspace.folder.name
    local = [
        workspace.store,
        *artifacts.rglob("MLmodel"),
        *artifacts.glob("*/artifacts/report.html"),
    ]
    workspace.sign("track", [] if workspace.secrets["uri"] else local)


@contextmanager
def _reported(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # MLflow passes on the errors of HTTP and database libraries.
        uri = workspace.secrets["uri"]
        runs = len(workspace.notes("plan-0")["runs"]) if workspace.receipt("plan-0").exists() else 0
        sent = _flag(workspace, "count")
        left = runs - (int(sent.read_text()) if sent.exists() else 0)
        remedy = "when it is back" if uri else "(delete it first if it is damaged)"
        place = redact_address(uri) if uri else workspace.store
        raise MlpFailure(
            f"MLflow at {place} failed: {_reason(error, uri)}\n"
            f"The results and the report are complete. Not yet tracked: up to {left} of {runs} "
            f"runs, the selection and the model. Run again {remedy} to catch up."
        ) from None


def _reason(error: Exception, uri: str | None) -> str:
    """Secrets go before the text is cut short, which could leave one unrecognisable."""
    text = str(error)
    # A server's error page may repeat the path that it was asked for.
    prefix = re.match(r"https?://[^/]*(/[^?#]*[^?#/])", uri or "")
    if prefix and prefix[1] not in redact_store(prefix[0]):
        text = text.replace(prefix[1], f"/{HIDDEN}")
    return " ".join(redact(text).split())[:300]
