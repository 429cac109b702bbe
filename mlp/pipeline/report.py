"""The report job."""

from mlp.outcome import Outcome
from mlp.report.page import write_report
from mlp.workspace import Workspace


def report(workspace: Workspace) -> None:
    verdict = write_report(Outcome(workspace))
    workspace.sign("report", outputs=["report.html", "study.yaml"], verdict=verdict)
