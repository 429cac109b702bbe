"""Slurm, and an MLflow server on PostgreSQL. Run by .ci/cluster, which starts the services."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import mlflow
import pytest

import mlp as package
from tests.helpers import (
    MLP,
    free_port,
    listening,
    loans,
    mlp,
    record,
    run_files,
    wait_for,
    write_study,
)

SWEEP = {"hidden": ["linear", 8, 32, "16x8"], "batch_size": 1, "epochs": 100, "patience": None}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The server's address, and a context in which it is up."""
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--workers",
        "1",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += [
        "--backend-store-uri",
        os.environ["TEST_DATABASE"],
        "--artifacts-destination",
        folder,
    ]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}

    @contextmanager
    def up():
        with subprocess.Popen(
            command, cwd=folder, env=environment, start_new_session=True
        ) as process:
            try:
                wait_for(lambda: listening(port))
                yield mlflow.MlflowClient(f"http://127.0.0.1:{port}")
            finally:
                os.killpg(process.pid, signal.SIGKILL)
        wait_for(lambda: not listening(port))

    return f"http://127.0.0.1:{port}", up


def runs_in(client, name):
    experiment = client.get_experiment_by_name(name)
    return client.search_runs([experiment.experiment_id]) if experiment else []


def test_a_study_on_slurm_equals_the_local_one(tmp_path, server):
    address, up = server
    local, cluster = tmp_path / "local", tmp_path / "cluster"
    mlp(local, "run", write_study(local, sweep=SWEEP))
    # This cluster keeps no accounts, so sacct knows nothing of its jobs.
    options = ["--slurm-status-command", "squeue", "--slurm-no-account", "--jobs", "3"]
    options += [
        "--slurm-init-seconds-before-status-checks",
        "2",
        "--seconds-between-status-checks",
        "2",
    ]
    with up() as client:
        study = write_study(cluster, sweep=SWEEP, tracking={"uri": address})
        mlp(cluster, "run", study, "--profile", "slurm", "--", *options)
        assert record(cluster) == record(local)
        trainings = len(list(cluster.glob("results/loans/logs/train-*")))
        completed = Path(os.environ["TEST_COMPLETED_JOBS"]).read_text().count("JobState=COMPLETED")
        # Besides training: split, normalize, evaluate, and the script's own first job.
        assert completed == trainings + 4 == 7
        assert not (cluster / "results" / "mlflow.db").exists()

        runs = runs_in(client, "loans")
        (chosen,) = [run for run in runs if "selected" in run.data.tags]
        assert len(runs) == 16
        assert chosen.info.artifact_uri.startswith("mlflow-artifacts:")
        mlflow.set_tracking_uri(address)
        assert "95% interval" in mlflow.artifacts.load_text(
            f"runs:/{chosen.info.run_id}/report.html"
        )
        served = mlflow.pyfunc.load_model("models:/loans@selected").predict(loans())
        assert (
            served.prediction.tolist()
            == package.load(local / "results/loans").predict(loans()).tolist()
        )


def test_a_server_that_goes_away_is_caught_up_with(tmp_path, server):
    address, up = server
    study = write_study(tmp_path, "away", sweep=SWEEP | {"epochs": [5, 8000]})
    options = {"env": os.environ | {"MLFLOW_TRACKING_URI": address}}
    with up() as client:
        run = subprocess.Popen(
            [*MLP, "run", study], cwd=tmp_path, stderr=subprocess.PIPE, text=True, **options
        )
        wait_for(lambda: runs_in(client, "away"))
        assert not (tmp_path / "results/away/runs.csv").exists(), "runs show up during the sweep"
    assert "Not yet tracked" in run.communicate()[1]
    assert run.returncode == 1
    assert (tmp_path / "results/away/report.html").exists()
    before = run_files(tmp_path, "away")
    with up() as client:
        mlp(tmp_path, "run", study, **options)
        runs = runs_in(client, "away")
    assert len({run.data.tags["run_id"] for run in runs}) == len(runs) == 32
    assert run_files(tmp_path, "away") == before
