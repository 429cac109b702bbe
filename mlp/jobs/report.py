"""The report and compare jobs."""

import sys
from importlib import import_module

from mlp.jobs.order import Order
from mlp.results.outcome import Outcome
from mlp.results.paths import RESULTS
from mlp.results.writing import write_json


def report(order: Order) -> None:
    _import_seaborn()
    from mlp.report.page import write_report

    verdict = write_report(Outcome(order.workspace, order.public))
    write_json(order.workspace.work("verdict.json"), verdict)


def compare(orders: list[Order]) -> None:
    _import_seaborn()
    from mlp.report.comparison import write_comparison

    write_comparison([Outcome(order.workspace, order.public) for order in orders], RESULTS)


def _import_seaborn() -> None:
    """SciPy is optional to seaborn, which would spend half its import on parts that go unused."""
    sys.modules["scipy"] = None  # type: ignore[assignment]
    import_module("seaborn")
    del sys.modules["scipy"]
