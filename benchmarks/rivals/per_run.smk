# The usual pipeline: a Snakemake job for each run, which logs itself to MLflow.
import sys

STEP = f"{sys.executable} -m benchmarks.rivals.per_run"
GRID = {**config["sweep"], "seed": range(config["sweep"]["seeds"])}


rule figure:
    input:
        expand("runs/{hidden}_{momentum}_{seed}.json", **GRID),
    output:
        "figure.json",
    shell:
        "{STEP} figure {output} {input}"


rule store:
    output:
        "store.json",
    shell:
        "{STEP} store {output}"


rule train:
    input:
        "store.json",
    output:
        "runs/{hidden}_{momentum}_{seed}.json",
    shell:
        "{STEP} train {output} study.yaml {wildcards.hidden} {wildcards.momentum} {wildcards.seed}"
