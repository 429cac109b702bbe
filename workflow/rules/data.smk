rule download:
    """Find the source, fetching it into the cache if it is remote, and verify it."""
    output:
        receipt("download"),
    log:
        log_file("download"),
    localrule: True
    conda:
        "../envs/mlp.yaml"
    threads: 1
    params:
        job=job("download"),
    shell:
        "{params.job} {log:q}"


rule split:
    """Read and check the table, and seal its test rows in a file of their own."""
    input:
        receipt("download"),
        stamp("split"),
    output:
        receipt("split"),
        result("data.json"),
        result("split.csv"),
    log:
        log_file("split"),
    conda:
        "../envs/mlp.yaml"
    threads: 1
    resources:
        mem_mb=data_memory,
        runtime=data_minutes,
    params:
        job=job("split"),
    shell:
        "{params.job} {log:q}"


rule normalize:
    """Fit the preprocessing on each fold's training rows, and apply it."""
    input:
        receipt("split"),
    output:
        receipt("normalize"),
    log:
        log_file("normalize"),
    conda:
        "../envs/mlp.yaml"
    threads: 1
    resources:
        mem_mb=data_memory,
        runtime=data_minutes,
    params:
        job=job("normalize"),
    shell:
        "{params.job} {log:q}"
