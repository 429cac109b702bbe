rule report:
    """Write the verdict and the figures. It needs nothing of MLflow."""
    input:
        receipt("evaluate"),
        stamp("report"),
    output:
        receipt("report"),
        report(result("report.html"), caption="../report/page.rst", category="Report"),
        report(
            directory(result("figures")),
            patterns=["{figure}.svg"],
            caption="../report/figure.rst",
            category="Figures",
        ),
    log:
        log_file("report"),
    localrule: True
    conda:
        "../envs/mlp.yaml"
    threads: 1
    params:
        job=job("report"),
    shell:
        "{params.job} {log:q}"


rule track:
    """Bring MLflow into line with the files: runs, selection, model and report."""
    input:
        receipt("report"),
    output:
        receipt("track"),
    log:
        log_file("track"),
    localrule: True
    conda:
        "../envs/mlp.yaml"
    threads: 1
    params:
        job=job("track"),
    shell:
        "{params.job} {log:q}"
