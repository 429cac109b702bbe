"""What a daily user of Snakemake expects, through the real one.

Most tests ask for a file short of MLflow, whose start takes longer than all the other stages.
"""

import json
import os
import re
import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import mlp as package
from mlp.config import limits
from tests.helpers import ROOT, loans, mlp, record, run_files, snakemake, write_study

STAGES = {"split", "normalize", "train", "select", "evaluate", "report", "track"}
RUNS, SELECTED = "results/loans/runs.csv", "results/loans/selected.json"
REPORT = "results/loans/report.html"


def make(folder, *arguments, **options):
    return snakemake(folder, *arguments, "--cores", "2", "--configfile", "loans.yaml", **options)


def rules_run(done):
    return set(re.findall(r"(?m)^(?:local)?rule (\w+):", done.stdout + done.stderr))


def state(folder):
    files = (path for path in (folder / "results").rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reported")
    write_study(folder)
    make(folder, REPORT)
    return folder


@pytest.fixture
def folder(reported, tmp_path):
    return shutil.copytree(reported, tmp_path / "study")


def test_plans_and_graphs_show_every_stage_and_write_nothing(tmp_path):
    study = write_study(tmp_path)
    assert rules_run(mlp(tmp_path, "run", study, "--", "-n")) >= STAGES
    for option in ("--dag", "--rulegraph"):
        graph = snakemake(tmp_path, "--configfile", study, option).stdout
        assert set(re.findall(r'label = "([a-z]+)', graph)) >= STAGES
    assert rules_run(snakemake(tmp_path, "-n", "--configfile", study)) >= STAGES
    assert not (tmp_path / "results").exists()


def test_a_dry_run_of_an_edited_study_changes_nothing(folder):
    before = state(folder)
    write_study(folder, sweep={"hidden": [4, 8]})
    assert "train" in rules_run(make(folder, "-n"))
    assert state(folder) == before
    assert mlp(folder, "predict", "results/loans", "loans.csv").stderr == ""


@pytest.mark.parametrize("option", [["-F"], ["-R", "train"]])
def test_forcing_trains_past_the_run_store(folder, option):
    before, expected = run_files(folder), record(folder)
    make(folder, RUNS, *option)
    after = run_files(folder)
    assert after.keys() == before.keys()
    assert sum(after[name] != before[name] for name in before) == len(pd.read_csv(folder / RUNS))
    assert record(folder) == expected


@pytest.mark.long
def test_as_a_module_it_follows_the_users_table_and_keeps_their_default(tmp_path):
    study = {"name": "loans", "data": {"source": "made.csv", "target": "status"}}
    study["sweep"] = {"hidden": 2, "momentum": 0, "seeds": 1, "epochs": 2}
    (tmp_path / "Snakefile").write_text(
        f"rule mine:\n    input: {RUNS!r}\n\n"
        "rule table:\n    input: 'raw.csv'\n    output: 'made.csv'\n"
        "    run: __import__('shutil').copy(input[0], output[0])\n\n"
        f"module mlp:\n    snakefile: {str(ROOT / 'workflow' / 'Snakefile')!r}\n"
        f"    config: {study!r}\n\nuse rule * from mlp as mlp_*\n"
    )
    ids = []
    for seed in (0, 1):
        loans(seed=seed).to_csv(tmp_path / "raw.csv", index=False)
        done = snakemake(tmp_path, "--cores", "2", snakefile="Snakefile")
        assert {"table", "mlp_train", "mine"} <= rules_run(done)
        ids.append(pd.read_csv(tmp_path / RUNS).run_id[0])
    assert ids[0] != ids[1]
    assert not (tmp_path / REPORT).exists()


@pytest.mark.parametrize(("stage", "module"), [("evaluate", "choice"), ("report", "report")])
def test_a_failed_stage_leaves_the_last_results_and_runs_again(folder, tmp_path, stage, module):
    shutil.copytree(ROOT / "mlp", tmp_path / "code" / "mlp")
    with (tmp_path / "code" / "mlp" / "jobs" / f"{module}.py").open("a") as file:
        file.write(f"\ndef {stage}(*arguments):\n    raise OSError('on purpose')\n")
    broken = os.environ | {"PYTHONPATH": str(tmp_path / "code")}
    before = record(folder), (folder / REPORT).read_bytes()
    assert "on purpose" in make(folder, REPORT, "-R", stage, status=1, env=broken).stderr
    assert (record(folder), (folder / REPORT).read_bytes()) == before
    assert len(package.load(folder / "results" / "loans").predict(loans())) == 300
    assert stage in rules_run(make(folder, REPORT, "-n"))


def test_damage_is_noticed_by_content(reported):
    expected, weights = record(reported), reported / "results/loans/model/weights.npy"
    times = weights.stat().st_atime_ns, weights.stat().st_mtime_ns
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    os.utime(weights, ns=times)
    assert (
        "no whole model" in mlp(reported, "predict", "results/loans", "loans.csv", status=2).stderr
    )
    assert rules_run(make(reported, REPORT)) == {"evaluate", "report"}
    assert record(reported) == expected


def test_a_copied_study_may_not_replace_its_originals_results(folder):
    before, copy = state(folder), write_study(folder / "copy", sweep={"hidden": 2})
    assert "a `name` of its own" in mlp(folder, "run", f"copy/{copy}", status=2).stderr
    assert state(folder) == before
    (folder / "loans.yaml").unlink()
    assert "train" in rules_run(mlp(folder, "run", f"copy/{copy}", "--", "-n"))


def test_config_files_are_merged(tmp_path):
    (tmp_path / "loans.yaml").write_text("sweep: {hidden: 3}")
    base = write_study(tmp_path, "base")
    snakemake(tmp_path, RUNS, "--cores", "2", "--configfile", base, "loans.yaml")
    table = pd.read_csv(tmp_path / RUNS)
    assert (set(table.hidden), set(table.epochs), len(table)) == ({3}, {15}, 4)
    other = write_study(tmp_path, "other", sweep={"epochs": 3})
    refused = snakemake(tmp_path, "-n", "--configfile", other, "loans.yaml", status=1)
    assert "a `name` of its own" in refused.stderr


def test_a_config_file_overrides_the_studies_that_it_lists(folder):
    (folder / "all.yaml").write_text("{studies: [loans.yaml, ./loans.yaml], sweep: {epochs: 7}}")
    snakemake(folder, RUNS, "--cores", "2", "--configfile", "all.yaml")
    assert set(pd.read_csv(folder / RUNS).epochs) == {7}
    assert "several studies" in make(folder, "results/comparison.html", status=1).stderr


def test_deleting_all_output_leaves_only_the_runs_logs_and_test_uses(folder):
    make(folder, "--delete-all-output")
    left = [path.relative_to(folder / "results").parts for path in state(folder)]
    kept = {parts[1] if parts[0] == "loans" else parts[0] for parts in left}
    assert kept == {"runs", "logs", ".test-uses"}


def test_the_conda_environment_has_what_jobs_need():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    environment = YAML().load(ROOT / "workflow" / "envs" / "mlp.yaml")["dependencies"][-1]["pip"]
    assert set(environment) == {d for d in project if not d.startswith(("snakemake", "pygments"))}


@pytest.mark.long
def test_three_data_sets_are_compared_in_an_oddly_named_folder(tmp_path):
    folder = tmp_path / "why? #1"
    (folder / "default").mkdir(parents=True)
    sweep = {"hidden": ["linear", 4], "momentum": 0.9, "seeds": 1, "epochs": 5}
    studies = [write_study(folder, sweep=sweep)]
    for source in ("noisy-moons", "curve"):
        studies.append(f"{source}.yaml")
        (folder / studies[-1]).write_text(json.dumps({"data": {"source": source}, "sweep": sweep}))
    printed = mlp(folder, "run", *studies).stdout
    assert printed.count("report.html") == 3
    assert "comparison.html" in printed
    table = pd.read_csv(folder / "results" / "comparison.csv").set_index("study")
    assert list(table.index) == ["loans", "noisy-moons", "curve"]
    for name, row in table.iterrows():
        selected = json.loads((folder / "results" / name / "selected.json").read_text())
        assert row.test_error == pytest.approx(selected["test_error"])
    assert (folder / "results" / "mlflow.db").exists()
    assert [path.name for path in tmp_path.iterdir()] == [folder.name]
    write_study(folder, sweep=sweep | {"epochs": 6})
    assert "shows an earlier run of loans" in mlp(folder, "run", "loans.yaml").stdout


def test_a_study_in_config_is_found_by_the_file_that_is_asked_for(tmp_path):
    shutil.copytree(ROOT / "config", tmp_path / "config")
    plan = snakemake(tmp_path, "-n", "results/xor/report.html")
    assert rules_run(plan) == STAGES - {"track"}
    assert "results/digits" not in plan.stdout


def test_snakemakes_own_errors_are_passed_on(tmp_path):
    error = mlp(tmp_path, "run", write_study(tmp_path), "--", "--executor", "pbs", status=1).stderr
    assert "invalid choice: 'pbs'" in error
    assert "memory" not in error


def test_the_rows_are_stored_once_whatever_the_folds_and_categories(tmp_path):
    frame = loans(6000).assign(
        shop=[f"s{n}x" for n in np.random.default_rng(0).integers(0, 90, 6000)]
    )
    write_study(tmp_path, frame=frame, split={"folds": 10})
    make(tmp_path, "results/loans/work/folds.json")
    stored = sum(path.stat().st_size for path in (tmp_path / "results/loans/work").iterdir())
    assert stored < 3 * (tmp_path / "loans.csv").stat().st_size


def test_the_memory_limit_sees_the_control_groups_above_a_job(tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/slurm/job_7/step\n")
    for group, cap in (("slurm", 9000), ("slurm/job_7", 4000), ("slurm/job_7/step", "max")):
        (tmp_path / "sys/fs/cgroup" / group).mkdir(parents=True)
        (tmp_path / "sys/fs/cgroup" / group / "memory.max").write_text(f"{cap}\n")
    assert list(limits._group_caps(tmp_path)) == [4000, 9000]
