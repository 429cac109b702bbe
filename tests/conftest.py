import os

import pytest
from hypothesis import settings

import mlp.tracking  # noqa: F401 - switches MLflow's telemetry off before any test imports it

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["SCIPY_ARRAY_API"] = "1"  # or scikit-learn skips one of its estimator checks
for name in ("MLFLOW_TRACKING_URI", "MLP_MIRRORS", "MLP_OWNER"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MLP_CACHE", str(tmp_path / "cache"))
