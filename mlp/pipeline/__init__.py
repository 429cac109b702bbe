"""The workflow's side of the package: what the Snakefile and its jobs call."""
