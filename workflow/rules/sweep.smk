checkpoint plan:
    """Cut the runs that are not on file into stacks and jobs. A grid has one rung."""
    input:
        before_rung,
        stamp("plan-{rung}"),
    output:
        receipt("plan-{rung}"),
    log:
        log_file("plan-{rung}"),
    localrule: True
    conda:
        "../envs/mlp.yaml"
    threads: 1
    resources:
        # Not a param: other --cores must not make the plan stale.
        workers=workers,
    params:
        job=job("plan"),
    shell:
        "{params.job} {log:q} {wildcards.rung} {resources.workers}"


rule train:
    """Train a job's stacks. Run files are no outputs, or a failure would delete them."""
    input:
        receipt("plan-{rung}"),
    output:
        str(WORKSPACE.job_mark("{rung}", "{job}")),
    log:
        log_file("train-{rung}-{job}"),
    conda:
        "../envs/mlp.yaml"
    threads: workflow.cores if workflow.local_exec else 1
    resources:
        mem_mb=train_memory,
        runtime=train_minutes,
    params:
        job=job("train"),
    shell:
        "{params.job} {log:q} {wildcards.rung} {wildcards.job} {threads}"


rule select:
    """Summarize the runs and choose a setting, on validation rows alone."""
    input:
        all_trained,
        stamp("select"),
    output:
        receipt("select"),
        report(result("runs.csv"), caption="../report/runs.rst", category="Tables"),
    log:
        log_file("select"),
    localrule: True
    conda:
        "../envs/mlp.yaml"
    threads: 1
    params:
        job=job("select"),
    shell:
        "{params.job} {log:q}"


rule evaluate:
    """Open the test rows for the chosen setting and its baselines, and save the model."""
    input:
        receipt("select"),
        stamp("evaluate"),
    output:
        receipt("evaluate"),
        result("selected.json"),
        directory(result("model")),
        report(result("summary.csv"), caption="../report/summary.rst", category="Tables"),
    log:
        log_file("evaluate"),
    conda:
        "../envs/mlp.yaml"
    threads: 1
    resources:
        mem_mb=data_memory,
        runtime=data_minutes,
    params:
        job=job("evaluate"),
    shell:
        "{params.job} {log:q}"
