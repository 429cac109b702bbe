"""What happens before Snakemake plans: read the study, lock its folder, discard what is stale."""

import json
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mlp import grid
from mlp.config.loading import is_url, locate, parse_study, read_study, require_whole
from mlp.config.study import BUILT_IN, Study
from mlp.errors import MlpFailure
from mlp.files import PARTIAL, read_json, signature, write_json, write_text
from mlp.pipeline.messages import EXPECTED, explain
from mlp.pipeline.owner import become_owner, end_with_owner
from mlp.provenance import (
    FORMAT,
    code_digest,
    digest,
    redact_address,
    redact_store,
    require_known_format,
)
from mlp.workspace import RESULTS, Workspace


class Invocation:
    """One call of Snakemake on one study."""

    def __init__(self, study: Study, main: bool) -> None:
        self.workspace = workspace = Workspace(RESULTS / study.name)
        self._follower: subprocess.Popen[bytes] | None = None
        if not main:  # A cluster job reads the Snakefile again, and must change nothing.
            return
        grid.require_size(study)
        require_whole(study.tracking.uri or "", "tracking.uri")
        marker = workspace.folder / "format.json"
        if marker.exists():
            require_known_format(read_json(marker)["format"], workspace.folder)
        workspace.work.mkdir(parents=True, exist_ok=True)
        # The system drops this lock when the process dies, so no lock is ever left behind.
        self._lock = FileLock(
            workspace.work.resolve() / "lock", is_singleton=True, thread_local=False
        )
        try:
            self._lock.acquire(timeout=1)  # A killed run may take a moment to end.
        except Timeout:
            raise MlpFailure(
                f"{workspace.folder} is in use by another run; wait for it to end, or stop it."
            ) from None
        if not marker.exists() or read_json(marker)["format"] < FORMAT:
            write_json(marker, {"format": FORMAT})
        uri = study.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or None
        addresses = {"source": study.data.source, "test_source": study.data.test_source, "uri": uri}
        os.environ[workspace.secrets_variable] = json.dumps(addresses)
        end_with_owner()
        become_owner()
        rungs = [None if until == math.inf else until for until in grid.rungs(study)]
        keys = _keys(study, len(rungs), uri, workspace)
        public = _without_secrets(study)
        write_json(workspace.work / "study.json", {"study": public, "keys": keys, "rungs": rungs})
        self._discard_stale(keys, always_track=bool(uri))

    def _discard_stale(self, keys: dict[str, str], always_track: bool) -> None:
        """Remove the receipt of the first stage that is out of date, and those after it.

        Snakemake then reruns these stages. Unlike its own records, receipts move with the folder,
        and cover the files that are no rule's outputs.
        """
        workspace, stages = self.workspace, list(keys)
        stale = (
            at for at, stage in enumerate(stages) if not workspace.is_current(stage, keys[stage])
        )
        # Nobody can tell us that a store elsewhere is unchanged.
        first = next(stale, len(stages) - always_track)
        # Selection's receipt covers the run files. Planning finds out which of them are missing.
        if first <= stages.index("select"):
            first = min(first, stages.index("plan-0"))
        for stage in stages[first:]:
            workspace.receipt(stage).unlink(missing_ok=True)
            # A missing receipt is not enough when the target is one result file.
            write_text(workspace.stamp(stage), str(time.time_ns()))
        if first < len(stages):
            leftovers = [
                *workspace.folder.rglob(f"*{PARTIAL}"),
                *workspace.work.glob("tracker.*.flag"),
            ]
            for path in leftovers:
                path.unlink(missing_ok=True)

    def command(self, stage: str) -> list[str]:
        """What starts a stage's job, up to its log file."""
        return [sys.executable, "-P", "-m", "mlp.pipeline", stage, str(self.workspace.folder)]

    def follow(self) -> None:
        """Start logging runs to MLflow as they finish, so that its cost overlaps training."""
        log = self.workspace.log("follow")
        log.parent.mkdir(exist_ok=True)
        command = [*self.command("follow"), str(log)]
        quiet = subprocess.DEVNULL
        self._follower = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)

    def close(self) -> None:
        if self._follower:
            self._follower.kill()
            self._follower.wait()
        # Snakemake leaves timers to wake its scheduler, which would hold up the exit by a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()


def begin(
    config: dict[str, Any], files: Sequence[Path], overrides: Mapping[str, Any], main: bool
) -> Invocation:
    """Start on the study that Snakemake was given, or exit with one message.

    That is `--config study=FILE`, else the last of the `files` from --configfile with the
    `overrides` from --config, else `config` itself as a module gets it, else the default study.
    Files are read again because Snakemake's YAML takes `no` for false and `1e-3` for text.
    """
    try:
        if "study" in config:
            study = read_study(Path(str(config["study"])))
        elif config and not files and "data" in config:
            study = locate(parse_study(config), Path())
        else:
            study = read_study(Path(files[-1] if files else "config/config.yaml"), overrides)
        invocation = Invocation(study, main)
    except EXPECTED as error:
        print(explain(error), file=sys.stderr, flush=True)
        # Snakemake would turn any exception, SystemExit too, into a traceback.
        os._exit(1)
    # `snakemake --report` shows the config, so it must hold no password.
    config.clear()
    config.update(invocation.workspace.plan["study"])
    return invocation


def _without_secrets(study: Study) -> dict[str, Any]:
    public = study.model_dump(mode="json", exclude_unset=True)
    for key in ("source", "test_source"):
        if source := public["data"].get(key):
            public["data"][key] = redact_address(source)
    if study.tracking.uri:
        public["tracking"]["uri"] = redact_store(study.tracking.uri)
    return public


def _keys(study: Study, rungs: int, uri: str | None, workspace: Workspace) -> dict[str, str]:
    """For each stage in order, a digest of all that it and the stages before it depend on."""
    data = study.data.model_dump()
    sources = [study.data.source, study.data.test_source]
    local = [Path(s) for s in sources if s and not is_url(s) and s not in BUILT_IN]
    # IDX images keep their labels in a file beside them.
    local += [
        other
        for path in local
        for other in (path if path.is_dir() else path.parent).glob("*-idx?-ubyte*")
        if path.is_dir() or "idx" in path.name
    ]
    local += [file for path in local if path.is_dir() for file in path.rglob("*.parquet")]
    normalize = data.pop("normalize")
    depends: dict[str, object] = {
        "download": (sources, data["sha256"], sorted(signature(path) or [] for path in local)),
        "split": (data, study.split.model_dump(), code_digest("data")),
        "normalize": (normalize, code_digest("search/scaling.py")),
        **dict.fromkeys(
            (f"plan-{rung}" for rung in range(rungs)),
            (study.sweep.model_dump(), study.search, code_digest("nn", "search", "grid.py")),
        ),
        "select": (study.select, study.metric),
        "evaluate": (study.evaluate, code_digest("pipeline")),
        "report": (study.tracking.uri, code_digest("report")),
        "track": (uri, str(workspace.store), code_digest("tracking")),
    }
    keys, key = {}, ""
    for stage, values in depends.items():
        keys[stage] = key = digest(key, values)
    return keys
