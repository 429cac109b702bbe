"""Addresses of a store and of a study's page, without importing MLflow."""

import os
from pathlib import Path

VIEW = "mlp"


def local_uri(path: Path) -> str:
    """In an address `?` and `%` have a meaning, so such a path goes from the working directory."""
    return f"sqlite:///{os.path.relpath(path) if set(str(path)) & set('?%#') else path}"


def runs_page(server: str, experiment: str) -> str:
    """The UI's own first page is about traces and stays empty; this one has the runs."""
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
    return f"{server.rstrip('/')}/#/experiments/{experiment}/runs?{query}"
