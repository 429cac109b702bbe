"""What the Snakefile calls. Until Snakemake starts its first job, all of it only reads."""
