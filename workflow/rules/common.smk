import os
import shlex

from mlp.pipeline.invocation import begin

# A module is handed its study as `config`; the command line's files are its parent's.
OWN = workflow.modifier.is_main_snakefile()
INVOCATION = begin(
    config,
    files=list(workflow.overwrite_configfiles) if OWN else [],
    overrides=workflow.config_settings.config if OWN else {},
    main=workflow.is_main_process,
)
WORKSPACE = INVOCATION.workspace
LAST_RUNG = len(WORKSPACE.plan["rungs"]) - 1
RESULT_FILES = (
    "data.json split.csv runs.csv summary.csv selected.json model report.html figures"
).split()


wildcard_constraints:
    rung=r"\d+",
    job=r"\d+",


def result(name):
    return str(WORKSPACE.folder / name)


def receipt(stage):
    return str(WORKSPACE.receipt(stage))


def stamp(stage):
    return str(WORKSPACE.stamp(stage))


def log_file(name):
    return str(WORKSPACE.log(name))


def job(stage):
    """A stage's command. `script:` would not do: it fails if Python's path has a space.

    As a function of the output, Snakemake does not record it, for which it would import pandas.
    """
    return lambda wildcards, output: shlex.join(INVOCATION.command(stage))


def trained(rung):
    """A rung's plan and the marks of its jobs, which are known once it has been planned."""
    plan = checkpoints.plan.get(rung=rung).output[0]
    jobs = WORKSPACE.notes(f"plan-{rung}")["jobs"]
    return [plan, *(str(WORKSPACE.job_mark(rung, number)) for number in range(len(jobs)))]


def before_rung(wildcards):
    rung = int(wildcards.rung)
    return trained(rung - 1) if rung else receipt("normalize")


def all_trained(wildcards):
    return trained(LAST_RUNG)


def workers(wildcards):
    """How many jobs can run at once: one with all the cores here, or --jobs on a cluster."""
    return 1 if workflow.local_exec else min(workflow.nodes, 500)


def needs(wildcards):
    return WORKSPACE.notes(f"plan-{wildcards.rung}")["jobs"][int(wildcards.job)]


def train_memory(wildcards, attempt):
    return attempt * (400 + int(needs(wildcards)["bytes"] / 1e6))


def train_minutes(wildcards, attempt):
    """Five times the estimate, which is for a fast core."""
    return attempt * (5 + int(5 * needs(wildcards)["seconds"] / 60))


def data_megabytes():
    """The size of the data as floats: from the split rows, or before that from the source."""
    if WORKSPACE.receipt("split").exists():
        return WORKSPACE.notes("split")["cells"] * 8 / 1e6
    if not WORKSPACE.receipt("download").exists():
        return 0
    sources = filter(os.path.exists, WORKSPACE.notes("download")["sources"])
    return sum(os.path.getsize(s) * (10 if s.endswith(".gz") else 2) for s in sources) / 1e6


def data_memory(wildcards, attempt):
    return attempt * (1000 + int(3 * data_megabytes()))


def data_minutes(wildcards, attempt):
    """Evaluation may train the chosen setting once more, so allow for the longest job too."""
    plan = WORKSPACE.notes("plan-0") if WORKSPACE.receipt("plan-0").exists() else {}
    return attempt * (10 + int(data_megabytes() / 50 + 5 * plan.get("longest_run", 0) / 60))
