"""The download job."""

from mlp.data.files.sources import fetch
from mlp.workspace import Workspace


def download(workspace: Workspace) -> None:
    addresses = {key: workspace.secrets[key] for key in ("source", "test_source")}
    workspace.sign("download", sources=fetch(workspace.study.data.model_copy(update=addresses)))
