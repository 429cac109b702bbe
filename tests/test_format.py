"""Stored results of every format open whole."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import mlp as package
from mlp.results.run_store import RunFiles
from tests.helpers import ROOT, loans, mlp, tracked

FOLDERS = sorted((ROOT / "tests" / "fixtures").glob("format-*"))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "old")


def test_the_model_and_every_run_open(stored):
    results = stored / "results" / "loans"
    expected = pd.read_csv(stored / "predictions.csv")
    shares = package.load(results).predict_proba(loans()[: len(expected)])
    np.testing.assert_allclose(shares, expected.iloc[:, 1:], atol=1e-6)
    for row in pd.read_csv(results / "runs.csv").itertuples():
        result = RunFiles(results / "runs").require(row.run_id)
        assert (result.epochs, len(result.weights)) == (row.epochs_trained, row.weights)
        assert result.val_loss == pytest.approx(row.val_loss)


@pytest.mark.long
def test_a_rerun_keeps_the_stored_runs(stored):
    before = set(pd.read_csv(stored / "results/loans/runs.csv").run_id)
    loans().to_csv(stored / "loans.csv", index=False)
    mlp(stored, "run", "results/loans/study.yaml")
    assert before <= {run.data.tags["run_id"] for run in tracked(stored)}


def test_a_newer_format_is_refused_by_name(stored):
    loans().to_csv(stored / "loans.csv", index=False)
    for name in ("format.json", "model/model.json"):
        path = stored / "results" / "loans" / name
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    assert "format 99" in mlp(stored, "run", "results/loans/study.yaml", status=2).stderr
    assert "format 99" in mlp(stored, "predict", "results/loans", "loans.csv", status=2).stderr


def test_a_format_1_model_reads_every_kind_of_cell_as_it_did():
    folder = ROOT / "tests" / "fixtures" / "format-1" / "every-type"
    said = pd.read_csv(io.StringIO(mlp(folder, "predict", ".", "rows.csv").stdout))
    np.testing.assert_allclose(said, pd.read_csv(folder / "predictions.csv"), rtol=1e-6)
