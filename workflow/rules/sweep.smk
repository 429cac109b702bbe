rule train:
    """Train a share of a rung's runs; a grid has one rung. The output lists the run files, which
    are a cache outside the rules: as outputs, a failure would delete them.
    """
    input:
        rules.split.output.development,
        rules.normalize.output,
        earlier_rungs,
        whole("train", lambda order, outputs: integrity.runs(order, outputs[0])),
    output:
        "results/{study}/work/trained/{rung}-{scatteritem}.json",
    log:
        "results/{study}/logs/train-{rung}-{scatteritem}.log",
    conda:
        "../envs/mlp.yaml"
    threads: train_threads
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        job=job("train"),
        settings=settings("sweep", "search"),
        code=code_digest("nn", "search", "config/grid.py", "stages/train.py"),
        mode=train_mode,
        latency=latency,
    shell:
        "{params.job:q} {log:q} {wildcards.study:q} {wildcards.rung} {wildcards.scatteritem}"
        " {threads} {params.mode} {params.latency}"


rule select:
    """Summarize the runs and choose a setting, on validation rows alone."""
    input:
        rules.split.output.development,
        rules.normalize.output,
        all_rungs,
        whole("select"),
    output:
        selection="results/{study}/work/selection.json",
        summary="results/{study}/work/summary.csv",
        runs=report(
            update("results/{study}/runs.csv"), caption="../report/runs.rst", category="Tables"
        ),
    log:
        "results/{study}/logs/select.log",
    localrule: True
    conda:
        "../envs/mlp.yaml"
    threads: 1
    params:
        job=job("select"),
        settings=settings("select", "metric"),
        code=code_digest("search", "stages/select.py"),
        jobs=train_jobs,
        latency=latency,
    shell:
        "{params.job:q} {log:q} {wildcards.study:q} {params.jobs} {params.latency}"
