usage:
  mandatory-flags:
    desc: >-
      Install the mlp package into Snakemake's environment first (see README.md).
      To run a study other than config/config.yaml, add --configfile STUDY.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
