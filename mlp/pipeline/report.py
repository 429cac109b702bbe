"""The report job."""

import sys
from importlib import import_module

from mlp.outcome import Outcome
from mlp.workspace import Workspace


def report(workspace: Workspace) -> None:
    # SciPy is optional to seaborn, which would spend half its import on parts that we never use.
    sys.modules["scipy"] = None  # type: ignore[assignment]
    import_module("seaborn")
    del sys.modules["scipy"]
    from mlp.report.page import write_report

    verdict = write_report(Outcome(workspace))
    figures = (workspace.folder / "figures").glob("*.svg")
    workspace.sign("report", figures, ["report.html", "study.yaml"], verdict=verdict)
